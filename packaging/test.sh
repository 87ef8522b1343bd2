#!/bin/bash
# Tests what dist.sh built, and go install, as a user meets them. It takes root
# on Debian amd64, with qemu-user, rpm, zsh, fish, and what scripts/vm.sh takes.
set -Eeuo pipefail
cd "$(dirname "$0")/.."
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
chmod 755 "$tmp"
cp packaging/main-job.sh "$tmp"
trap 'echo "FAIL $check (line $LINENO)" >&2' ERR

# as_user DIR CMD… runs CMD unprivileged, with DIR first on PATH.
as_user() { (cd "$tmp" && setpriv --reuid=65534 --regid=65534 --clear-groups env -i PATH="$1:/usr/bin:/bin" "${@:2}"); }
has() { grep -- "$1" >/dev/null; }

check='checksums'
(cd dist && sha256sum --quiet --check SHA256SUMS)
echo "ok   $check"

for arch in amd64 arm64; do
	check="the $arch archive"
	mkdir "$tmp/$arch"
	tar -xzf dist/*_linux_$arch.tar.gz -C "$tmp/$arch" --strip-components=1
	if readelf --program-headers "$tmp/$arch/snapguard" | has INTERP; then false; fi
	flag=()
	if [ $arch = arm64 ]; then
		mv "$tmp"/arm64/snapguard{,.real}
		printf '#!/bin/sh\nexec qemu-aarch64 %s "$@"\n' "$tmp/arm64/snapguard.real" | install /dev/stdin "$tmp/arm64/snapguard"
		flag=(--no-wrap)
	fi
	as_user "$tmp/$arch" snapguard version | has "linux/$arch, with btrfs"
	as_user "$tmp/$arch" snapguard version | has "commit $(git rev-parse HEAD)"
	as_user "$tmp/$arch" ./main-job.sh "${flag[@]}"
	echo "ok   $check"
done

check='what the packages carry'
for path in bin/snapguard snapguard/SKILL.md user/snapguard.service system/snapguard@.service man1/snapguard-restore.1.gz man5/snapguard.toml.5.gz \
	system/snapguard-vault@.service system/snapguard-vault@.socket snapguard/alerts.yml completions/snapguard _snapguard snapguard.fish; do
	for deb in dist/*.deb; do dpkg-deb --contents "$deb" | has "/$path\$"; done
	for rpm in dist/*.rpm; do rpm --query --list --package "$rpm" | has "/$path\$"; done
done
echo "ok   $check"

check='links in the packaged manual'
dpkg-deb --extract dist/*_amd64.deb "$tmp/deb"
for top in "$tmp/amd64" "$tmp/deb/usr/share/doc/snapguard"; do
	while IFS=: read -r page link; do
		[ -e "$(dirname "$page")/${link#](}" ] || { echo "$page links to ${link#](}" && false; }
	done < <(grep -r --include='*.md' -oP '\]\((?!https?:)[^)#]+' "$top")
done
echo "ok   $check"

check='the man pages'
for section in FILES ENVIRONMENT CONFIGURATION WHEN; do zcat "$tmp/amd64/man/snapguard.1.gz" | has "^.SH $section"; done
zcat "$tmp/amd64/man/snapguard.toml.5.gz" | has max_file_size
for page in $(zcat "$tmp"/amd64/man/* | grep -oP 'snapguard[-.a-z]*\(\d\)' | sort -u | tr '(' . | tr -d ')'); do
	[ -e "$tmp/amd64/man/$page.gz" ]
done
echo "ok   $check"

check='completions'
bash -n "$tmp/amd64/completions/snapguard.bash"
zsh -n "$tmp/amd64/completions/snapguard.zsh"
install -d -o 65534 "$tmp/home" "$tmp/home/project"
as_user "$tmp/amd64" HOME="$tmp/home" fish -c 'cd ~/project; snapguard snapshot -m before-upgrade >/dev/null
	source ../../amd64/completions/snapguard.fish; complete -C "snapguard restore @b"' | has '^@before-upgrade'
echo "ok   $check"

git clone --quiet . "$tmp/clone"
for cc in gcc none; do
	check="go install, C compiler: $cc"
	# Go turns cgo off by itself only if it finds no compiler and none is named.
	path=$PATH want='with btrfs'
	if [ $cc != gcc ]; then
		mkdir "$tmp/bare" && ln -s "$(command -v go)" "$(command -v git)" "$tmp/bare/"
		path=$tmp/bare want='without cgo'
	fi
	(cd "$tmp/clone" && PATH=$path GOBIN=$tmp/$cc go install ./cmd/snapguard)
	as_user "$tmp/$cc" snapguard version | has "$want"
	as_user "$tmp/$cc" ./main-job.sh
	echo "ok   $check"
done

check='make install and make demo'
(cd "$tmp/clone" && make --silent install PREFIX="$tmp/prefix") | has 'is not on your PATH'
as_user "$tmp/prefix/bin" "$tmp/clone/packaging/demo.sh" | has 'Every byte is back'
echo "ok   $check"

check='the .deb, installed in the guest'
mkdir "$tmp/guest"
cp dist/*_amd64.deb packaging/main-job.sh "$tmp/guest/"
scripts/vm.sh run "$tmp/guest" bash -ec 'dpkg --install ./*.deb
	systemd-analyze verify --recursive-errors=no snapguard@tester.service
	runuser -u tester -- ./main-job.sh
	dpkg --purge snapguard'
echo "ok   $check"
