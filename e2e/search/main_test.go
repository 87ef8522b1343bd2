// Package search tests, from outside, the commands that look through all of history.
package search

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestMain(m *testing.M) { world.Main(m) }

func begin(t *testing.T, script string) *world.World {
	t.Helper()
	t.Parallel()
	w := world.New(t)
	w.Sh(script)
	return w
}

// after runs a script, and returns the id of the snapshot that it takes then.
func after(w *world.World, script string) string {
	w.T.Helper()
	w.Sh(script)
	return w.Snapshot().ID
}

// A row is an item in the list of any of the four commands.
type row struct {
	world.Path
	ID, Name, Kind, Target string
	Line                   string `json:"text"`
	Number                 int    `json:"line"`
	Size                   int64
	Stored                 int64 `json:"bytes"`
	Files                  int
	Deleted, Gone, Secret  bool
}

type answer struct {
	Matches, Entries, Paths []row
	Uncovered, Damaged      world.Paths
}

func ask(w *world.World, args ...string) answer {
	w.T.Helper()
	return world.Decode[answer](w.Run(append([]string{"--json"}, args...)...))
}

func short(w *world.World, r row) string {
	return strings.Replace(strings.TrimPrefix(r.String(), w.Work+"/"), w.Home, "~", 1)
}

func check(w *world.World, rows []row, word func(row) string, want []string) {
	w.T.Helper()
	var got []string
	for _, r := range rows {
		got = append(got, word(r))
	}
	if !slices.Equal(got, want) {
		w.T.Fatalf("got  %q\nwant %q", got, want)
	}
}

// finds requires these matches, each as "PATH ID DELETED".
func finds(w *world.World, args []string, want ...string) {
	w.T.Helper()
	check(w, ask(w, append([]string{"find"}, args...)...).Matches, func(r row) string { return fmt.Sprint(short(w, r), " ", r.ID, " ", r.Deleted) }, want)
}

// greps requires these matches, each as "PATH:LINE:TEXT ID GONE".
func greps(w *world.World, args []string, want ...string) {
	w.T.Helper()
	check(w, ask(w, append([]string{"grep"}, args...)...).Matches, func(r row) string {
		return fmt.Sprintf("%s:%d:%s %s %v", short(w, r), r.Number, r.Line, r.ID, r.Gone)
	}, want)
}

func words(args ...string) []string { return args }

// paste runs the command that a page ends with.
func paste(w *world.World, page world.Result) {
	w.T.Helper()
	lines := strings.Split(strings.TrimSpace(page.Stdout), "\n")
	_, command, found := strings.Cut(lines[len(lines)-1], ": snapguard restore ")
	if !found {
		w.T.Fatalf("want a restore at the end, but %s", page)
	}
	w.Sh("snapguard restore " + command + " --yes")
}
