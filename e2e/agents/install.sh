#!/bin/sh
# Installs the agents' command lines for `make test-agents`, and prints the
# directory that holds them. They need Node.js 20 or newer, and 1.2 GB.
set -eu
packages='@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0 opencode-ai@1.19.5'

# Not under $HOME: run as root, the tests drop to a user who cannot read it.
dir=${SNAPGUARD_AGENTS_CACHE:-/var/tmp/snapguard-agents-$(id -u)}
umask 022
mkdir -p "$dir"
[ -O "$dir" ] || { echo "$dir belongs to another user; set SNAPGUARD_AGENTS_CACHE" >&2; exit 1; }
if [ "$(cat "$dir/installed" 2>/dev/null)" != "$packages" ]; then
	# shellcheck disable=SC2086 # one word for each package
	npm install --prefix "$dir" --no-audit --no-fund --no-package-lock --save-exact $packages >&2
	echo "$packages" >"$dir/installed"
fi
echo "$dir/node_modules/.bin"
