#!/bin/bash
# Runs go test with these arguments, and ends in a verdict. It builds snapguard
# once for all the packages that drive it, with the race detector if -race is given.
set -euo pipefail
cd "$(dirname "$0")/.."

race=false
if [[ " $* " == *" -race "* ]]; then race=true; fi

# Not in the checkout: run as root, the tests drop to a user who may not reach it.
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
if [ -z "${SNAPGUARD_TEST_BINARY:-}" ]; then
	export SNAPGUARD_TEST_BINARY=$tmp/snapguard
	go build -race=$race -buildvcs=false -ldflags=-w -o "$SNAPGUARD_TEST_BINARY" ./cmd/snapguard
	chmod 755 "$tmp" "$SNAPGUARD_TEST_BINARY"
fi
go build -buildvcs=false -o "$tmp/verdict" ./internal/testing/verdict

# Many tests wait for a process or a timer, so more run at once than there are cores.
# make lint runs vet.
go test -json -vet=off -timeout 45m -parallel $((2 * $(nproc))) "$@" | "$tmp/verdict"
