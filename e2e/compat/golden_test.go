package compat

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
)

var record = flag.Bool("record", false, "add new facts to the golden files")

// facts maps the name of a thing to what it is, such as a field to its type.
type facts map[string]string

// present is the value of a fact that only says that something exists.
const present = "present"

// add notes a fact. A name that is seen with several values gets all of them,
// so a field that is now sometimes null counts as changed.
func (f facts) add(name, value string) {
	values := []string{value}
	if earlier, seen := f[name]; seen {
		values = append(values, strings.Split(earlier, " or ")...)
	}
	slices.Sort(values)
	f[name] = strings.Join(slices.Compact(values), " or ")
}

// breaks describes each released fact that no longer holds.
func breaks(released, today facts) []string {
	var found []string
	for _, name := range slices.Sorted(maps.Keys(released)) {
		value, exists := today[name]
		switch {
		case !exists:
			found = append(found, name+" is gone")
		case value != released[name]:
			found = append(found, fmt.Sprintf("%s was %s, and is now %s", name, released[name], value))
		}
	}
	return found
}

// readGolden reads a file that has a name, a tab and a value on each line.
func readGolden(t *testing.T, file string) facts {
	t.Helper()
	data, err := os.ReadFile("testdata/" + file)
	testenv.Must(t, err)
	released := facts{}
	for line := range strings.Lines(string(data)) {
		name, value, whole := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		if !whole {
			t.Fatalf("%s has a line with no tab: %q", file, line)
		}
		released[name] = value
	}
	return released
}

// checkGolden requires every fact in a golden file. Recording only ever adds.
func checkGolden(t *testing.T, file string, today facts) {
	t.Helper()
	released := readGolden(t, file)
	if len(released) == 0 && !*record {
		t.Fatalf("%s is empty", file)
	}
	for _, broken := range breaks(released, today) {
		t.Errorf("%s: %s", file, broken)
	}
	if !*record || t.Failed() {
		return
	}
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(today)) {
		fmt.Fprintf(&text, "%s\t%s\n", name, today[name])
	}
	testenv.Must(t, os.WriteFile("testdata/"+file, []byte(text.String()), 0o644))
}

func TestOnlyAdditionsPass(t *testing.T) {
	const released = `{"id": "a", "roots": [{"role": "home", "size": 1}]}`
	tests := []struct{ today, want string }{
		{released, ""},
		{`{"id": "b", "new": 1, "roots": [{"role": "home", "size": 2}, {"role": "new"}]}`, ""},
		{`{"roots": [{"role": "home", "size": 1}]}`, "list .id is gone"},
		{`{"id": 1, "roots": [{"role": "home", "size": 1}]}`, "list .id was string, and is now number"},
		{`{"id": "a", "roots": [{"role": "house", "size": 1}]}`, "list .roots[].role=home is gone"},
		{`{"id": "a", "roots": [{"role": "home", "size": 1}, {"size": null}]}`, "list .roots[].size was number, and is now null or number"},
	}
	for _, test := range tests {
		before, after := facts{}, facts{}
		testenv.Must(t, before.addJSON("list", released))
		testenv.Must(t, after.addJSON("list", test.today))
		if got := strings.Join(breaks(before, after), "; "); got != test.want {
			t.Errorf("%s: got %q, want %q", test.today, got, test.want)
		}
	}
}
