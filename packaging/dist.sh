#!/bin/bash
# Builds into dist/ a static snapguard with btrfs support, as an archive, a .deb and
# a .rpm, and their checksums.
#
#   dist.sh [ARCH…]    amd64 or arm64; this machine's, unless named
#
# The version is that of the tag vX.Y.Z on this commit. Any other build is marked
# as one before a release, with its commit's date and id.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022
top=$PWD nfpm=v2.48.0

if VERSION=$(git describe --tags --exact-match --match 'v[0-9]*' --dirty=-dirty 2>/dev/null); then
	VERSION=${VERSION#v}
else
	VERSION=0.0.0-dev.$(git log -1 --format=%cd --date=format:%Y%m%d).g$(git describe --always --exclude='*' --dirty=.dirty)
fi
SOURCE_DATE_EPOCH=$(git log -1 --format=%ct)
export VERSION SOURCE_DATE_EPOCH ARCH

native=$(go env GOHOSTARCH)
[ $# -gt 0 ] || set -- "$native"
declare -A compiler=([amd64]=x86_64-linux-gnu-gcc [arm64]=aarch64-linux-gnu-gcc)
compiler[$native]=${CC:-gcc}
for ARCH; do
	cc=${compiler[$ARCH]:?is no architecture that snapguard is built for; name amd64 or arm64}
	command -v "$cc" >/dev/null && continue
	echo "dist.sh: $cc is missing, which builds for $ARCH. Debian has gcc and, for the other architecture, crossbuild-essential-$ARCH" >&2
	exit 1
done
[ -x "bin/tools/nfpm-$nfpm" ] || {
	GOBIN=$top/bin/tools go install "github.com/goreleaser/nfpm/v2/cmd/nfpm@$nfpm"
	mv bin/tools/nfpm "bin/tools/nfpm-$nfpm"
}

rm -rf dist
stage=$top/dist/snapguard-$VERSION
mkdir -p "$stage"/{man,completions,systemd,monitoring}
go run ./packaging/man "$stage/man"
gzip -9n "$stage"/man/*
for shell in bash zsh fish; do
	go run ./cmd/snapguard completion "$shell" >"$stage/completions/snapguard.$shell"
done
cp internal/daemon/service/*.{service,socket} "$stage/systemd/"
install -D -m 644 internal/agents/skill/SKILL.md "$stage/skills/snapguard/SKILL.md"
cp metrics/{alerts.yml,dashboard.json} "$stage/monitoring/"
cp -r README.md CONTRIBUTING.md docs "$stage/"

for ARCH; do
	CGO_ENABLED=1 GOARCH=$ARCH CC=${compiler[$ARCH]} go build -trimpath -buildvcs=true -tags netgo,osusergo \
		-ldflags "-s -w -linkmode external -extldflags -static -X github.com/snapguard/snapguard/internal/version.release=v$VERSION" \
		-o "$stage/snapguard" ./cmd/snapguard
	tar -czf "dist/snapguard_${VERSION}_linux_$ARCH.tar.gz" --sort=name --owner=0 --group=0 --numeric-owner \
		--mtime="@$SOURCE_DATE_EPOCH" -C dist "$(basename "$stage")"
	for format in deb rpm; do
		(cd "$stage" && "$top/bin/tools/nfpm-$nfpm" package --config "$top/packaging/nfpm.yaml" --packager "$format" --target "$top/dist/")
	done
done
rm -r "$stage"
(cd dist && sha256sum -- * >../SHA256SUMS && mv ../SHA256SUMS .)
