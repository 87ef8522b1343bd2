package report

import (
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/exclude"
	"github.com/snapguard/snapguard/internal/risks"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	home      = "/home/u"
	workspace = home + "/proj"
)

// A scene is a home before and after some changes, as two real directories.
type scene struct {
	t             *testing.T
	before, after string
	from, to      snap.View
	*Changes
}

func run(t *testing.T, dir, script, stdin string) string {
	t.Helper()
	cmd := exec.Command("bash", "-ec", "git() { command git -c user.name=t -c user.email=t@example.com \"$@\"; }\n"+script)
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(stdin)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir + "/..", "GIT_CEILING_DIRECTORIES=" + dir + "/.."}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s\n%.3000s", script, err, out, stdin)
	}
	return string(out)
}

// play runs both scripts in the workspace, and compares the home between them.
func play(t *testing.T, setUp, change string) *scene {
	t.Helper()
	s := newScene(t)
	run(t, s.before+"/proj", setUp, "")
	s.copy()
	run(t, s.after+"/proj", change, "")
	return s.compare()
}

func newScene(t *testing.T) *scene {
	dir := testenv.Dir(t)
	run(t, dir, "mkdir -p before/proj", "")
	return &scene{t: t, before: dir + "/before", after: dir + "/after"}
}

func (s *scene) copy() { run(s.t, s.before, "cp -a . ../after", "") }

func (s *scene) compare() *scene {
	s.t.Helper()
	view := func(dir string) snap.View {
		top, err := dirtree.Open(dirtree.Options{Path: dir, As: home, Rules: snap.Rules{Root: home, Exclude: []string{"*.left-out"}}})
		if err != nil {
			s.t.Fatal(err)
		}
		return snap.View{home: top}
	}
	s.from, s.to = view(s.before), view(s.after)
	diff, err := snap.Compare(s.t.Context(), s.from, s.to, slices.Collect(maps.Keys(s.from)))
	if err != nil {
		s.t.Fatal(err)
	}
	s.Changes = &Changes{
		Diff: diff, Roots: []string{home, workspace}, Workspace: workspace, Home: home,
		Flags: risks.Check(s.t.Context(), risks.Input{Diff: diff, Before: s.from, After: s.to, Workspace: workspace, Home: home}, agents.Footprints()),
		State: exclude.NewAppState(home, func(string) string { return "" }, agents.Footprints()),
	}
	return s
}

// says requires each text, with any run of spaces counting as one.
func says(t *testing.T, output string, texts ...string) {
	t.Helper()
	squeezed := strings.Join(strings.Fields(output), " ")
	for _, text := range texts {
		if absent, ok := strings.CutPrefix(text, "not "); ok == strings.Contains(squeezed, absent) {
			t.Errorf("want %q in:\n%s", text, output)
		}
	}
	if testing.Verbose() {
		t.Log("\n" + output)
	}
}
