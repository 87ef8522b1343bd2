#!/bin/sh
# Installs a git that is new enough for reftable, from conda-forge and beside the
# system's, and prints its path. The tests take that as SNAPGUARD_TEST_NEW_GIT.
set -eu
version=2.56.0

# Not under $HOME: run as root, the tests drop to a user who cannot read it.
cache=${SNAPGUARD_GIT_CACHE:-/var/tmp/snapguard-git-$(id -u)}
umask 022
mkdir -p "$cache"
if [ ! -O "$cache" ]; then
	echo "$cache belongs to another user; set SNAPGUARD_GIT_CACHE" >&2
	exit 1
fi

prefix=$cache/$version
if [ ! -e "$prefix/installed" ]; then
	rm -rf "$prefix"
	micromamba create --yes --quiet --always-copy --prefix "$prefix" \
		--override-channels --channel conda-forge "git=$version" >&2
	touch "$prefix/installed"
fi
echo "$prefix/bin/git"
