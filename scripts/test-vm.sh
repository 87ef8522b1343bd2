#!/bin/bash
# Runs the tests that need OpenZFS, an NFS server or systemd, in one boot of the guest of vm.sh.
set -euo pipefail
cd "$(dirname "$0")"
. ./suites.sh

zfs_suites=(backends/zfs backends/internal/nativefs e2e e2e/mounts e2e/native)

if [ "${1:-}" != guest ]; then
	cd ..
	scripts/vm.sh build
	tmp=$(mktemp -d "${TMPDIR:-/var/tmp}/snapguard-suites.XXXXXX")
	trap 'rm -rf "$tmp"' EXIT
	build_suites "$tmp" "${zfs_suites[@]}" e2e/service e2e/nfs
	cp scripts/{suites,test-vm}.sh "$tmp"
	scripts/vm.sh run "$tmp" env CI=true SUITES="${SUITES:-}" TESTFLAGS="${TESTFLAGS:-}" ./test-vm.sh guest
	exit
fi

run_suite systemd user e2e/service
# Root starts e2e/nfs, to serve the share. It runs snapguard unprivileged.
run_suite nfs user e2e/nfs

# The rights are on one dataset only, so that tests can make others without them.
zpool create -O acltype=posix -m /tank tank /dev/disk/by-id/virtio-scratch
export SNAPGUARD_TEST_BACKEND=zfs SNAPGUARD_TEST_DIR

# on_zfs user|root PACKAGE [TEST…] runs the tests whose names begin so, or all.
on_zfs() {
	wanted "$2" || return 0
	local dataset=tank/$1-${2//\//-}
	SNAPGUARD_TEST_DIR=/$dataset
	zfs create "$dataset"
	zfs allow -e snapshot,destroy,mount "$dataset"
	chmod 1777 "$SNAPGUARD_TEST_DIR"
	run_suite zfs "$@"
	zfs destroy -r "$dataset" || true # It only gives the next suite more room.
}

# Under emulation each black-box test takes about half a minute, so of those only the ones
# that depend on what ZFS stores run here. All run on btrfs, which shares the code that
# reads a native snapshot. TESTFLAGS=-test.run=. runs them all here too.
on_zfs user backends/zfs
on_zfs user backends/internal/nativefs
on_zfs user e2e/native
on_zfs user e2e/mounts NewMount
on_zfs user e2e TheMainJob RestoreIsExact HoleFilled SocketIn DirectoriesCome HomeWipedWith \
	RestoreFromADeleted DatabaseDeleted DamagedStore
zfs set xattr=sa tank # The other way that ZFS keeps xattrs.
on_zfs root backends/zfs Conformance
on_zfs root e2e TheMainJob HomeWipedWith RandomRoundTrip
finish
