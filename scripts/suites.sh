# shellcheck shell=bash
# What test-filesystems.sh and test-vm.sh share: they build the test programs
# once, then run them unchanged on each filesystem. TESTFLAGS is passed to every
# test program, and SUITES, if set, narrows them to the packages that it lists.

wanted() { [[ " ${SUITES:-$1} " == *" $1 "* ]]; }

# build_suites DIR PACKAGE… fills DIR with snapguard, and with each package's
# test program and test data.
build_suites() {
	local out=$1 package
	shift
	go build -o "$out/snapguard" ./cmd/snapguard
	for package; do
		wanted "$package" || continue
		go test -c -vet=off -tags native,vm -o "$out/$package/test" "./$package"
		[ ! -d "$package/testdata" ] || cp -r "$package/testdata" "$out/$package/"
	done
	chmod -R a+rX "$out"
}

failed=()

# run_tests user|root PACKAGE FLAG… runs a test program that build_suites made.
run_tests() (
	export SNAPGUARD_TEST_BINARY=$PWD/snapguard SNAPGUARD_TEST_AS_ROOT=
	if [ "$1" = root ]; then SNAPGUARD_TEST_AS_ROOT=1; fi
	cd "$2" && ./test "${@:3}"
)

# all_match PACKAGE [PREFIX…] fails if a prefix begins the name of no test, so that
# a test cannot drop out of a run by being renamed.
all_match() {
	local package=$1 names prefix
	shift
	[ $# -gt 0 ] || return 0
	names=$(run_tests root "$package" -test.list '^Test') || return 1
	for prefix; do
		if ! grep --quiet "^Test$prefix" <<<"$names"; then
			echo "no test in $package has a name that begins with Test$prefix" >&2
			return 1
		fi
	done
}

# run_suite WHERE user|root PACKAGE [PREFIX…], in the directory that build_suites
# filled, runs the tests whose names begin so, or all, and notes a failure.
run_suite() {
	local title="$1, as $2: $3" began=$SECONDS pattern
	wanted "$3" || return 0
	pattern="^Test($(IFS='|' && echo "${*:4}"))"
	# shellcheck disable=SC2086 # TESTFLAGS holds several words
	if all_match "${@:3}" && run_tests "$2" "$3" -test.timeout=30m -test.short -test.run "$pattern" ${TESTFLAGS:-}; then
		echo "ok   $title ($((SECONDS - began))s)"
	else
		echo "FAIL $title ($((SECONDS - began))s)"
		failed+=("$title")
	fi
}

finish() {
	[ ${#failed[@]} = 0 ] && exit 0
	printf 'failed: %s\n' "${failed[@]}" >&2
	exit 1
}
