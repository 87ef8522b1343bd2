#!/bin/bash
# A Debian guest for the tests that need OpenZFS, an NFS server or systemd.
#
#   vm.sh build          build the guest, unless the cache holds this recipe's
#   vm.sh run DIR CMD…   boot it, run CMD as root in a copy of DIR, end as CMD did
#
# The guest is emulated in software and has no network. It has a user "tester"
# and an empty disk, /dev/disk/by-id/virtio-scratch. Building takes root on a
# Debian amd64 host with: debootstrap qemu-system-x86 e2fsprogs kmod gcc make.
set -euo pipefail

cache=${XDG_CACHE_HOME:-$HOME/.cache}/snapguard-vm
suite=$(. /etc/os-release && echo "$VERSION_CODENAME")

die() {
	echo "vm.sh: $*" >&2
	exit 125
}

# mirror is where this machine gets its own Debian packages.
mirror() {
	# shellcheck disable=SC2016 # apt expands these
	apt-get indextargets --no-release-info --format '$(RELEASE) $(COMPONENT) $(REPO_URI)' |
		awk -v suite="$suite" '$1 == suite && $2 == "main" && !seen++ { print $3 }'
}

# Each make_ function fills the current directory.

# Debian ships ZFS as source only, so it is compiled here against the guest's
# kernel, with a private apt that leaves the host's alone.
make_kernel() {
	mkdir -p build/{lists,cache/archives}/partial
	cd build
	echo "deb $(mirror) $suite main contrib" >sources.list
	local apt=(-qq -oDir::Etc::SourceList="$PWD/sources.list" -oDir::Etc::SourceParts=-
		-oDir::State::Lists="$PWD/lists" -oDir::Cache="$PWD/cache" -oAPT::Sandbox::User=root)
	apt-get "${apt[@]}" update
	needs() { apt-cache "${apt[@]}" depends "$1" | grep -o "$2[^ ]*" | grep -vx "$1" | sed -n 1p; }
	local image version headers common
	image=$(needs linux-image-cloud-amd64 'linux-image-[0-9]')
	version=${image#linux-image-}
	headers=linux-headers-$version
	common=$(needs "$headers" linux-headers-)
	apt-get "${apt[@]}" download "$image" "$headers" "$common" "$(needs "$headers" linux-kbuild-)" zfs-dkms
	for deb in *.deb; do dpkg-deb --extract "$deb" tree; done

	local src=$PWD/tree/usr/src modules
	modules=$(find "$PWD/tree" -type d -path "*/lib/modules/$version")
	sed -i "s|/usr/src/|$src/|g" "$src/$headers/Makefile"
	(
		cd "$src"/zfs-*/
		./configure --with-config=kernel --with-linux="$src/$common" --with-linux-obj="$src/$headers" \
			--disable-debuginfo --disable-dependency-tracking
		make -C module -j"$(nproc)" KCFLAGS=-g0 CONFIG_DEBUG_INFO_BTF_MODULES=
		find module -name '*.ko' -exec install -D -t "$modules/extra" {} +
		strip --strip-debug "$modules"/extra/*.ko
	)
	cd ..
	mkdir modules
	mv "$modules" modules/
	mv "build/tree/boot/vmlinuz-$version" vmlinuz
	rm -rf build
}

make_system() {
	local packages=(systemd systemd-sysv libpam-systemd dbus dbus-user-session udev kmod procps sudo
		zfsutils-linux nfs-kernel-server btrfs-progs xfsprogs git sqlite3 acl attr rsync)
	# What debootstrap mounts ends with this namespace, even if it is killed.
	unshare --mount debootstrap --variant=minbase --components=main,contrib \
		--include="$(IFS=, && echo "${packages[*]}")" "$suite" root "$(mirror)"
	rm -rf root/var/cache/apt/archives/*.deb root/usr/share/{doc,man,locale}
	chroot root useradd --create-home --uid 1000 --shell /bin/bash tester
	echo guest >root/etc/hostname
	echo '127.0.0.1 localhost guest' >root/etc/hosts
}

make_disk() {
	cp -a "$system/root" root
	cp -a "$kernel/modules" root/usr/lib/
	chroot root depmod "$(ls "$kernel/modules")"
	install -m 755 /dev/stdin root/usr/local/sbin/payload <<-'END'
		#!/bin/bash
		mkdir /payload && cd /payload && tar -xf /dev/disk/by-id/virtio-payload && modprobe zfs &&
			bash ./command </dev/null 2>&1 | cat >/dev/virtio-ports/output
		echo "${PIPESTATUS[0]}" >/dev/virtio-ports/status
		echo o >/proc/sysrq-trigger
		sleep infinity
	END
	cat >root/etc/systemd/system/payload.service <<-'END'
		[Unit]
		Wants=systemd-udev-settle.service dbus.service systemd-logind.service systemd-user-sessions.service
		After=systemd-udev-settle.service dbus.service systemd-logind.service systemd-user-sessions.service
		[Service]
		Environment=HOME=/root
		TasksMax=infinity
		ExecStart=/usr/local/sbin/payload
	END
	# Spares every boot the jobs that follow an update of /usr.
	touch root/{etc,var}/.updated
	mkfs.ext4 -q -d root root.img 4G
	rm -rf root
}

# place NAME [INPUT…] is where a stage is kept. A new recipe or input moves it.
place() {
	echo "$cache/$1-$({ declare -f "make_$1" && echo "$suite $*"; } | sha256sum | cut -c-12)"
}

kernel=$(place kernel)
system=$(place system)
disk=$(place disk "$kernel" "$system")

# stage NAME DIR runs make_NAME unless DIR exists. Call it in a subshell.
stage() {
	[ -d "$2" ] && return
	echo "vm.sh: building the guest's $1" >&2
	rm -rf --one-file-system "${cache:?}/$1"-*
	mkdir "$2.new"
	# shellcheck disable=SC2064 # the arguments are gone by then
	trap "tail -n 30 $(printf %q "$cache/$1.log") >&2" EXIT
	(cd "$2.new" && "make_$1") >"$cache/$1.log" 2>&1
	trap - EXIT
	mv "$2.new" "$2"
}

build() {
	[ -d "$disk" ] && return
	[ "$(id -u)" = 0 ] || die "building the guest takes root"
	[ -n "$(mirror)" ] || die "apt has no Debian mirror for $suite"
	mkdir -p "$cache"
	exec 9>"$cache/lock"
	flock 9
	stage kernel "$kernel" &
	local first=$! failed=
	stage system "$system" &
	wait $! || failed=system
	wait $first || failed=kernel
	[ -z "$failed" ] || die "could not build the guest's $failed; see $cache/$failed.log"
	(stage disk "$disk")
	exec 9>&-
}

run() {
	local dir=$1
	shift
	build
	tmp=$(mktemp -d "${TMPDIR:-/var/tmp}/snapguard-vm.XXXXXX")
	trap 'rm -rf "$tmp"' EXIT
	printf '%q ' "$@" >"$tmp/command"
	tar -cf "$tmp/payload" --owner=0 --group=0 --mode=a+rX -C "$dir" . -C "$tmp" command
	truncate -s 4G "$tmp/scratch"

	local name args=(-accel tcg -cpu qemu64 -smp "${VM_CPUS:-2}" -m 3072 -nodefaults -nic none -display none -no-reboot
		-serial "file:$tmp/console" -kernel "$kernel/vmlinuz"
		-append 'root=/dev/nvme0n1 rw console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests systemd.unit=payload.service'
		# NVMe is the one disk driver that this kernel has without an initrd.
		-drive "id=root,file=$disk/root.img,format=raw,if=none,snapshot=on" -device "nvme,drive=root,serial=root"
		-device virtio-rng-pci -device virtio-serial-pci
		-chardev "file,id=output,path=/dev/stdout,append=on" -device "virtserialport,chardev=output,name=output"
		-chardev "file,id=status,path=$tmp/status" -device "virtserialport,chardev=status,name=status")
	for name in payload scratch; do
		args+=(-drive "id=$name,file=$tmp/$name,format=raw,if=none,cache=unsafe" -device "virtio-blk-pci,drive=$name,serial=$name")
	done
	timeout --foreground "${VM_TIMEOUT:-3000}" qemu-system-x86_64 "${args[@]}" </dev/null | cat || true
	if [ ! -s "$tmp/status" ]; then
		tail -n 30 "$tmp/console" >&2
		die "the guest ended without a status"
	fi
	exit "$(<"$tmp/status")"
}

case ${1:-}/$# in
build/1) build ;;
run/[12]) die "run takes a directory and a command" ;;
run/*) run "${@:2}" ;;
*) sed -n '2,/^set/s/^# \?//p' "$0" >&2 && exit 2 ;;
esac
