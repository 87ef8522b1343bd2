#!/bin/bash
# Runs the conformance suite and the incident tests on images of real
# filesystems, unprivileged and as root.
#
#   test-filesystems.sh [ext4|xfs|btrfs…]
#
# Mounting takes root. What cannot run is named, and with CI=true it fails.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/suites.sh
PATH=$PATH:/usr/sbin:/sbin
[ $# -gt 0 ] || set -- ext4 xfs btrfs

# The tests in e2e whose outcome can depend on the filesystem: on what it stores, on
# its timestamps and inodes, or on how its backend captures and loses data.
filesystem_tests=(
	TheMainJob RestoreIsExact HoleFilled SocketIn DirectoriesCome WriteThroughMmap Random
	HomeWiped StoreOutlives SizeLimit StoreInside RestoreFromADeleted WorkspaceWithAnOddName
	RestoreOfOnePath RestoreTouch RestoreTo RestoreOfACommit RepositoryCloned UndoKeepsLaterWork
	ExcludedPathStays DamagedStore KilledRestore KilledTakeBack RestoreFollowsNoSymlink
	RestoreWritesThroughNoHardLink PartialRestoreAndHardLinks TakingBackAPartialRestore
	FileOpenForWriting RunningProgram UnreadablePaths LockedOut Database FileMovedIn
)
# Those whose outcome can depend on being root, who ignores modes and has another store.
root_tests=(
	TheMainJob RestoreIsExact RandomRoundTrip HomeWiped WipedHome HomeThatCannot StoreThatCannot
	StoreLost StoreIsPrivate UnreadablePaths LockedOut RestoreIgnoresTheUmask FileOpenForWriting
	CopyIsWrittenFrom
)

cannot() {
	echo "could not run the tests on $1: needs $2" >&2
	[ "${CI:-}" != true ] || failed+=("$1")
}

if [ "$(id -u)" != 0 ] || ! unshare --mount true; then
	cannot "$*" "root, to mount images"
	finish
fi
# The mounts end with this namespace, however the script does.
[ -n "${OWN_MOUNTS:-}" ] || OWN_MOUNTS=1 exec unshare --mount scripts/test-filesystems.sh "$@"

tmp=$(mktemp -d "${TMPDIR:-/var/tmp}/snapguard-fs.XXXXXX")
trap 'umount --quiet --recursive --lazy "$tmp/mnt" || true; rm -rf --one-file-system "$tmp"' EXIT
mkdir "$tmp/mnt"
build_suites "$tmp" backends/backendtest backends/btrfs backends/internal/nativefs e2e e2e/format e2e/live e2e/mounts e2e/native e2e/search
if wanted e2e/native; then
	CGO_ENABLED=0 go build -o "$tmp/snapguard-nocgo" ./cmd/snapguard
fi
cd "$tmp"

export SNAPGUARD_TEST_DIR=$tmp/mnt SNAPGUARD_TEST_BACKEND SNAPGUARD_TEST_MKDIR
for fs; do
	SNAPGUARD_TEST_MKDIR='mkdir'
	case $fs in
	ext4) SNAPGUARD_TEST_BACKEND=copy suites=(backends/backendtest e2e/mounts) ;;
	xfs) SNAPGUARD_TEST_BACKEND=reflink suites=(backends/backendtest e2e/mounts e2e/native) ;;
	btrfs)
		SNAPGUARD_TEST_BACKEND=btrfs suites=(backends/backendtest backends/btrfs backends/internal/nativefs e2e/mounts e2e/native)
		SNAPGUARD_TEST_MKDIR='btrfs subvolume create'
		;;
	*) echo "unknown filesystem: $fs" >&2 && exit 2 ;;
	esac
	truncate -s 2G image
	if ! "mkfs.$fs" -q image >/dev/null || ! mount -o loop image mnt; then
		cannot "$fs" "mkfs.$fs, a loop device and a kernel with $fs"
		rm image
		continue
	fi
	chmod 1777 mnt
	for user in user root; do
		for suite in "${suites[@]}"; do run_suite "$fs" "$user" "$suite"; done
	done
	if [ "$fs" = btrfs ]; then
		# A native snapshot is read by other code than a copy or a clone, so all run here.
		run_suite "$fs" user e2e
		run_suite "$fs" user e2e/format FullFormat1IsWholeOnBtrfs
	else
		run_suite "$fs" user e2e "${filesystem_tests[@]}"
	fi
	[ "$fs" != xfs ] || run_suite "$fs" user e2e/live
	[ "$fs" = ext4 ] || run_suite "$fs" user e2e/search
	run_suite "$fs" root e2e "${root_tests[@]}"
	umount --recursive --lazy mnt
	rm image
done
finish
