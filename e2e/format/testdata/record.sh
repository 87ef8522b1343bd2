#!/bin/bash
# Records the fixture for a new format with the snapguard on PATH, as root:
#   unshare --mount ./record.sh format-N.tar.gz
set -euo pipefail
mount -t tmpfs tmpfs /home
install -d -o 65534 /home/user /home/user/project
cp tree.sh /home/
setpriv --reuid=65534 --regid=65534 --clear-groups env -i HOME=/home/user PATH="$PATH" bash -ec '
	cd ~/project
	bash /home/tree.sh first
	snapguard snapshot -m first
	snapguard pin @first
	snapguard wrap --no-home bash /home/tree.sh second
	snapguard restore --yes @first'
# The copy of the program and the reserve are large, and are made again.
tar -czf "$1" --owner=0 --group=0 --numeric-owner --exclude=bin --exclude=reserve -C /home/user/.local/share snapguard
