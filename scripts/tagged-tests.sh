#!/bin/bash
# Prints a pattern for go test -run that matches the tests in DIR whose files have
# TAG in their build constraint, and no others.
#
#   tagged-tests.sh TAG DIR
set -euo pipefail
names=$(grep --files-with-matches --extended-regexp "^//go:build (.* )?$1( |\$)" "$2"/*_test.go |
	xargs sed -nE 's/^func (Test\w+)\(t .*/\1/p' | paste -sd '|') || true
if [ -z "$names" ]; then
	echo "no test in $2 has the build constraint $1" >&2
	exit 1
fi
echo "^($names)\$"
