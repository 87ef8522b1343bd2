#!/bin/bash
# Fuzzes every target for FUZZTIME: a number of inputs such as 2000x, or a time
# such as 5m. A failing input is saved in its package's testdata/fuzz.
#
#   fuzz.sh FUZZTIME
set -euo pipefail
cd "$(dirname "$0")/.."
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
corpus=$(go env GOCACHE)/fuzz/$(go list -m)
directories=$(grep -rl --include='*_test.go' '^func Fuzz' . | xargs dirname | sort -u)

for directory in $directories; do
	go test -c -vet=off -fuzz . -o "$tmp/test" "$directory"
	targets=$(cd "$directory" && "$tmp/test" -test.list '^Fuzz')
	for target in $targets; do
		# Minimizing uses up inputs, so it has a small limit of its own.
		if (cd "$directory" && "$tmp/test" -test.run '^$' -test.fuzz "^$target\$" -test.fuzztime "$1" \
			-test.fuzzminimizetime 20x -test.fuzzcachedir "$corpus/$directory") >"$tmp/log" 2>&1; then
			echo "ok   $directory $target"
		else
			cat "$tmp/log"
			echo "FAIL $directory $target"
			exit 1
		fi
	done
done
