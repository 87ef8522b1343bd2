#!/bin/bash
# Records a fixture with what record.sh's lacks: an index, step labels, a pin, a
# safety snapshot, gaps, a clone and a native reference. It takes the snapguard on
# PATH, root and btrfs-progs:
#   unshare --mount ./record-full.sh format-N-full.tar.gz
set -euo pipefail
image=$(mktemp)
trap 'rm "$image"' EXIT
truncate -s 1G "$image"
mkfs.btrfs -q "$image"
mount -o loop,user_subvol_rm_allowed "$image" /home
install -d -o 65534 -g 65534 /home/user
cp full-tree.sh /home/

cat >/home/agent.sh <<'END'
event() {
	printf '{"hook_event_name":"%s","session_id":"1","cwd":"%s","prompt":"%s","tool_name":"Bash","tool_use_id":"%s","tool_input":{"command":"%s"}}' \
		"$1" "$PWD" "$2" "$2" "$2" | snapguard hook claude --deadline 2m
}
event UserPromptSubmit 'grow the tree'
for state in second third; do
	event PreToolUse "make $state"
	bash /home/full-tree.sh $state
	event PostToolUse "make $state"
done
END

setpriv --reuid=65534 --regid=65534 --clear-groups env -i HOME=/home/user PATH="$PATH" bash -e <<'END'
mkdir -p ~/.config/snapguard ~/.cache
printf '%s\n' 'exclude = ["*.iso"]' 'home.max_file_size = 1000' >~/.config/snapguard/config.toml
btrfs subvolume create ~/project
cd ~/project

bash /home/full-tree.sh first
snapguard snapshot --backend copy -m first
snapguard pin @first
snapguard wrap --backend copy --no-home bash -e /home/agent.sh </dev/null
snapguard snapshot --backend reflink -m cloned
echo 'left out' >left-out.iso
bash /home/full-tree.sh none
snapguard snapshot --backend btrfs -m native

echo 'saved before the restore' >file
snapguard restore --backend copy --yes @cloned file

cd ~
echo kept >note
head -c 2000 /dev/zero >too-large
install -m 0 /dev/null unreadable
snapguard snapshot --backend copy -m gaps ~ || [ $? = 3 ]
snapguard verify # It writes the index.
END
# The copy of the program and the reserve are large, and are made again. The btrfs
# snapshot becomes a plain directory.
tar -czf "$1" --owner=0 --group=0 --numeric-owner --format=posix --pax-option=delete=atime,delete=ctime \
	--exclude=bin --exclude=reserve -C /home/user/.local/share snapguard
