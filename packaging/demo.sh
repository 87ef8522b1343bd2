#!/bin/bash
# Shows the main job with the snapguard on PATH: damage, and its undo. It works in a
# scratch home, and touches nothing of yours.
set -euo pipefail
scratch=$(mktemp -d)
trap 'chmod -R u+rwx "$scratch"; rm -rf "$scratch"' EXIT
unset "${!SNAPGUARD_@}" "${!XDG_@}"
export HOME=$scratch SNAPGUARD_STORE=$scratch/.local/share/snapguard
# A vault of yours would keep the demonstration for weeks.
export SNAPGUARD_VAULT=off

mkdir -p ~/project/src
cd ~/project
for name in app billing login; do seq 100 >src/$name.js; done
echo API_KEY=not-a-real-key >.env
echo 'Ship on Friday.' >notes.txt
state() { tar -c --sort=name . | sha256sum; }
before=$(state)

show() {
	printf '\n$ %s\n' "$1"
	eval "$1" 2>&1
}
echo 'A shell command plays the agent, in a scratch project.'
show 'ls -A'
show "snapguard wrap sh -c 'rm -rf src .env; echo oops >notes.txt'"
show 'ls -A'
damaged=$(state)
show 'snapguard undo --yes'
show 'ls -A'

echo
if [ "$damaged" = "$before" ] || [ "$(state)" != "$before" ]; then
	echo 'The demonstration FAILED: the project was not damaged and then brought back.'
	exit 1
fi
echo 'Every byte is back, with its mode and time: the checksum of the project is as it was.'
