#!/bin/bash
# Compares the exported Go API with the baselines in api/. An addition passes.
#
#   api.sh APIDIFF           fail if anything in a baseline is gone or has changed
#   api.sh APIDIFF record    check, and then make today's API the baseline
#
# Each baseline is apidiff's export data for one top directory and all below it.
set -euo pipefail
cd "$(dirname "$0")/.."
apidiff=$1
module=$(go list -m)

# A few signatures hold a type from internal/. No importer can name that type, so
# its package may move. This drops the changes that are only such a move.
without_internal_moves() {
	sed -E "s|$module/internal/[a-z0-9/]+\\.|internal.|g; /: changed from (.*) to \\1\$/d"
}

broken=
for baseline in api/*.export; do
	directory=$(basename "$baseline" .export)
	# apidiff exits 0 whatever it finds.
	changes=$("$apidiff" -m -incompatible "$baseline" "$module/$directory" | without_internal_moves)
	if [ -n "$changes" ]; then
		printf 'The released API of %s is broken:\n%s\n' "$directory" "$changes" >&2
		broken=yes
	fi
done
[ -z "$broken" ] || exit 1

if [ "${2:-}" = record ]; then
	public=$(go list -f '{{if ne .Name "main"}}{{.ImportPath}}{{end}}' ./... |
		sed "s|^$module/||; s|/.*||" | grep -vx -e internal -e e2e | sort -u)
	for directory in $public; do
		"$apidiff" -m -w "api/$directory.export" "$module/$directory"
	done
fi
