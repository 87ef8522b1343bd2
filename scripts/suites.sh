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
		go test -c -tags native,vm -o "$out/$package/test" "./$package"
		[ ! -d "$package/testdata" ] || cp -r "$package/testdata" "$out/$package/"
	done
	chmod -R a+rX "$out"
}

failed=()

# run_suite WHERE user|root PACKAGE [FLAG…], in the directory that build_suites
# filled, runs one test program and notes a failure.
run_suite() {
	local title="$1, as $2: $3" as_root='' began=$SECONDS
	wanted "$3" || return 0
	[ "$2" = root ] && as_root=1
	# shellcheck disable=SC2086 # TESTFLAGS holds several words
	if (export SNAPGUARD_TEST_BINARY=$PWD/snapguard SNAPGUARD_TEST_AS_ROOT=$as_root &&
		cd "$3" && ./test -test.timeout=30m "${@:4}" ${TESTFLAGS:-}); then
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
