#!/bin/bash
# Runs the main job in a scratch home, with the snapguard on PATH. With
# --no-wrap it takes the snapshot itself, for an emulated program, which cannot
# start a copy of itself.
set -euo pipefail
HOME=$(mktemp -d)
trap 'chmod -R u+rwx "$HOME"; rm -rf "$HOME"' EXIT
export HOME SNAPGUARD_STORE=$HOME/store
mkdir -p "$HOME/project/src"
cd "$HOME/project"
head -c 3000000 /dev/urandom >src/data
echo secret >.env
state() { tar -c --sort=name . | sha256sum; }
before=$(state)

damage='rm -rf src .env; mkdir -p public/blog'
if [ "${1:-}" = --no-wrap ]; then
	snapguard snapshot
	bash -c "$damage"
	when=0s-ago
else
	snapguard wrap bash -c "$damage"
	when=5m-ago
fi
[ "$(state)" != "$before" ]
changes=$(snapguard diff)
echo "$changes"
[[ $changes == *public/blog* ]]
snapguard restore --yes "$when"
[ "$(state)" = "$before" ]
