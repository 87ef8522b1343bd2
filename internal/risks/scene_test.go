package risks

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

func TestMain(m *testing.M) {
	for _, name := range []string{"CLAUDE_CONFIG_DIR", "CODEX_HOME", "ZDOTDIR"} {
		_ = os.Unsetenv(name)
	}
	testenv.Main(m)
}

// prelude gives scripts `put FILE [TEXT]`, `prog FILE`, `repo` and `commit [FILE]`.
const prelude = `umask 022
put() { mkdir -p "$(dirname "$1")"; printf '%b\n' "${2-text of $1}" >"$1"; }
prog() { put "$1" "#!/bin/sh\n# $1"; chmod +x "$1"; }
commit() { [ $# = 0 ] || put "$1"; git add -A; git commit -qm "${1-all}"; }
repo() { git init -q -b main "$@"; commit first; }
`

// A scene is a home, with the workspace ~/proj, before and after a script.
type scene struct {
	*Result
	home  string
	input Input
}

func play(t *testing.T, setup, script string) scene {
	t.Helper()
	top := testenv.Dir(t)
	home := top + "/home"
	cmd := exec.Command("bash", "-ec", prelude+"mkdir -p ~/proj; cd ~/proj\n"+setup+"\ncp -a ~ ~/../before; cd ~/proj\n"+script)
	cmd.Dir = top
	cmd.Env = []string{
		"HOME=" + home, "PATH=" + os.Getenv("PATH"), "TMPDIR=" + top, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.com", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.com",
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	in := Input{Before: view(t, top+"/before", home), After: view(t, home, home), Workspace: home + "/proj", Home: home}
	var err error
	if in.Diff, err = snap.Compare(t.Context(), in.Before, in.After, []string{home}); err != nil {
		t.Fatal(err)
	}
	if len(in.Diff.Changes) == 0 {
		t.Fatal("the script changed nothing")
	}
	return scene{Check(t.Context(), in, agents.Footprints()), home, in}
}

func view(t *testing.T, dir, as string) snap.View {
	t.Helper()
	n, err := dirtree.Open(dirtree.Options{Path: dir, As: as})
	if err != nil {
		t.Fatal(err)
	}
	return snap.View{as: n}
}

func (s scene) short(path string) string {
	if rest, ok := strings.CutPrefix(path, s.home+"/proj/"); ok {
		return rest
	}
	return "~" + strings.TrimPrefix(path, s.home)
}

func (s scene) flagged(rule Rule) string {
	var paths []string
	for _, change := range s.input.Diff.Changes {
		if slices.ContainsFunc(s.Of(change.Path), func(f Flag) bool { return f.Rule == rule }) {
			paths = append(paths, s.short(change.Path))
		}
	}
	return sorted(strings.Join(paths, " "))
}

func (s scene) lines() string {
	var text []string
	for _, l := range s.Lines {
		text = append(text, fmt.Sprintf("%s %s %s%s: %s", l.Rule, l.Change, s.short(l.Path), when(l.Files > 1, fmt.Sprintf(" (%d)", l.Files)), l.Message))
	}
	return strings.Join(text, "\n")
}

func sorted(words string) string {
	return strings.Join(slices.Sorted(strings.FieldsSeq(words)), " ")
}

// An example lists every path that its rule must flag; none, for a near miss.
type example struct{ name, setup, script, want string }

func checkRule(t *testing.T, rule Rule, examples []example) {
	testenv.NeedPrograms(t, "git")
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			s := play(t, e.setup, e.script)
			if got := s.flagged(rule); got != sorted(e.want) {
				t.Errorf("flagged %q, want %q\n%s", got, sorted(e.want), s.lines())
			}
		})
	}
}
