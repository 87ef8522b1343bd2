#!/bin/bash
# Runs the tests that need OpenZFS or systemd, in one boot of the guest of vm.sh.
set -euo pipefail
cd "$(dirname "$0")"
. ./suites.sh

zfs_suites=(backends/zfs internal/frozen e2e e2e/mounts e2e/native)
systemd_suites=(e2e/service)

if [ "${1:-}" != guest ]; then
	cd ..
	scripts/vm.sh build
	tmp=$(mktemp -d "${TMPDIR:-/var/tmp}/snapguard-suites.XXXXXX")
	trap 'rm -rf "$tmp"' EXIT
	build_suites "$tmp" "${zfs_suites[@]}" "${systemd_suites[@]}"
	cp scripts/{suites,test-vm}.sh "$tmp"
	scripts/vm.sh run "$tmp" env CI=true SUITES="${SUITES:-}" TESTFLAGS="${TESTFLAGS:-}" ./test-vm.sh guest
	exit
fi

for suite in "${systemd_suites[@]}"; do run_suite systemd user "$suite"; done

# The rights are on one dataset only, so that tests can make others without them.
zpool create -O acltype=posix -m /tank tank /dev/disk/by-id/virtio-scratch
export SNAPGUARD_TEST_BACKEND=zfs SNAPGUARD_TEST_DIR
for user in user root; do
	[ $user = user ] || zfs set xattr=sa tank # The other way that ZFS keeps xattrs.
	for suite in "${zfs_suites[@]}"; do
		dataset=tank/$user-${suite//\//-} SNAPGUARD_TEST_DIR=/$dataset
		zfs create "$dataset"
		zfs allow -e snapshot,destroy,mount "$dataset"
		chmod 1777 "$SNAPGUARD_TEST_DIR"
		run_suite zfs "$user" "$suite" -test.short
		zfs destroy -r "$dataset" || true # A test leaves one that ZFS cannot unmount.
	done
done
finish
