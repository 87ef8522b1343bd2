// Verdict reads the output of go test -json. It prints each package's result and
// the output of what failed, and ends by counting the tests and subtests that
// passed, failed and were skipped. It exits 1 if any failed, or if none passed.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

func main() {
	if !judge(os.Stdin, os.Stdout) {
		os.Exit(1)
	}
}

// An event is one line of go test -json; go doc test2json describes it.
type event struct {
	Action, Package, Test, Output string
	Elapsed                       float64
}

// A testID names a test or, with no name, a package.
type testID struct{ pkg, name string }

func (id testID) String() string { return strings.TrimSpace(id.pkg + " " + id.name) }

type tally struct {
	out     io.Writer
	passed  int
	failed  []testID
	skipped map[string][]testID // By reason.
	// running holds the output so far of whatever has begun and not ended.
	running map[testID][]string
}

// judge reports whether the run that it reads succeeded.
func judge(in io.Reader, out io.Writer) bool {
	t := tally{out: out, skipped: map[string][]testID{}, running: map[testID][]string{}}
	decoder := json.NewDecoder(in)
	for {
		var e event
		err := decoder.Decode(&e)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			fmt.Fprintln(out, "cannot read the output of go test:", err)
			return false
		}
		t.add(e)
	}
	// A panic, a timeout or a kill leaves tests with no result.
	byName := func(a, b testID) int { return strings.Compare(a.String(), b.String()) }
	for _, id := range slices.SortedFunc(maps.Keys(t.running), byName) {
		t.fail(id)
	}
	t.summarize()
	return len(t.failed) == 0 && t.passed > 0
}

func (t *tally) add(e event) {
	id := testID{e.Package, e.Test}
	switch e.Action {
	case "build-output":
		fmt.Fprint(t.out, e.Output)
	case "start", "run":
		t.running[id] = nil
	case "output":
		lines, isRunning := t.running[id]
		if isRunning && !strings.HasPrefix(e.Output, "=== ") {
			t.running[id] = append(lines, e.Output)
		}
	case "pass":
		if id.name == "" {
			fmt.Fprintf(t.out, "ok   %s (%.0fs)\n", id.pkg, e.Elapsed)
		} else {
			t.passed++
		}
		delete(t.running, id)
	case "skip":
		if id.name != "" { // A package is "skipped" when it has no tests.
			reason := skipReason(t.running[id])
			t.skipped[reason] = append(t.skipped[reason], id)
		}
		delete(t.running, id)
	case "fail":
		t.fail(id)
	}
}

// fail counts a package only if none of its tests explains the failure.
func (t *tally) fail(id testID) {
	fmt.Fprint(t.out, strings.Join(t.running[id], ""))
	delete(t.running, id)
	explained := slices.ContainsFunc(t.failed, func(other testID) bool { return other.pkg == id.pkg })
	if id.name != "" || !explained {
		t.failed = append(t.failed, id)
	}
}

var logLine = regexp.MustCompile(`^\s+\S+\.go:\d+: (.+)`)

// skipReason returns the last thing that a test logged, which Skip's message is.
func skipReason(output []string) string {
	for _, line := range slices.Backward(output) {
		match := logLine.FindStringSubmatch(line)
		if match != nil {
			return match[1]
		}
	}
	return "no reason was given"
}

func (t *tally) summarize() {
	fmt.Fprintln(t.out)
	skipped := 0
	for _, reason := range slices.Sorted(maps.Keys(t.skipped)) {
		tests := t.skipped[reason]
		skipped += len(tests)
		fmt.Fprintf(t.out, "skipped %d: %s\n    such as %s\n", len(tests), reason, tests[0])
	}
	for _, id := range t.failed {
		fmt.Fprintln(t.out, "failed:", id)
	}
	fmt.Fprintf(t.out, "%d passed, %d failed, %d skipped\n", t.passed, len(t.failed), skipped)
}
