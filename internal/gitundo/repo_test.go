package gitundo

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// A flavor is one git, and one way for it to keep a repository.
type flavor struct {
	name    string
	current bool
	init    string
}

var (
	systemGit = flavor{"system git", false, "git init -q -b main"}
	files     = flavor{"files", true, "git init -q -b main --ref-format=files; git config index.version 4"}
	reftable  = flavor{"reftable", true, "git init -q -b main --ref-format=reftable"}
	split     = flavor{"split index, SHA-256", false, "git init -q -b main --object-format=sha256; git config core.splitIndex true"}
	newest    = flavor{"reftable, split index, SHA-256", true, "git init -q -b main --ref-format=reftable --object-format=sha256; git config core.splitIndex true"}
)

// A lab is a real repository, in the directory r, and the spans of an agent in it.
type lab struct {
	*testing.T
	top, dir string
	env      []string
	spans    []Span
	force    bool
	keep     func(Item) bool
	// afterEdit runs after each edit of an undo.
	afterEdit func()
}

// prelude defines "c NAME", which commits a change to the file NAME with that subject.
const prelude = `c() { echo "$1 $RANDOM" >>"$1"; git add "$1"; git commit -qm "$1"; }; `

func newLab(t *testing.T, f flavor) *lab {
	t.Parallel()
	testenv.NeedPrograms(t, "git", "bash")
	top := testenv.Dir(t)
	l := &lab{T: t, top: top, dir: top + "/r/.git"}
	l.env = append(os.Environ(), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_COUNT=2",
		"GIT_CONFIG_KEY_0=maintenance.auto", "GIT_CONFIG_VALUE_0=false", "GIT_CONFIG_KEY_1=core.fsync", "GIT_CONFIG_VALUE_1=none",
		"GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.com", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.com")
	if f.current {
		l.env = append(l.env, "PATH="+filepath.Dir(testenv.NewGit(t))+":"+os.Getenv("PATH"))
	}
	testenv.Must(t, os.Mkdir(top+"/r", 0o755))
	l.sh(f.init)
	return l
}

func (l *lab) sh(script string) string {
	l.Helper()
	cmd := exec.Command("bash", "-ec", prelude+script)
	cmd.Dir, cmd.Env = l.top+"/r", l.env
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		l.Fatalf("%s: %v\n%s%s", script, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// viewOf shows the directory from as the repository's.
func (l *lab) viewOf(from string) snap.View {
	n, err := dirtree.Open(dirtree.Options{Path: from})
	testenv.Must(l, err)
	return snap.View{l.dir: n}
}

func (l *lab) snapshot() snap.View {
	return l.viewOf(l.sh(`to=$(mktemp -d -p ` + l.top + `); cp -a .git/. $to; echo $to`))
}

// agent runs a script as one span.
func (l *lab) agent(script string) {
	l.Helper()
	before := l.snapshot()
	l.sh(script)
	l.spans = append(l.spans, Span{before, l.snapshot()})
}

func (l *lab) request() Request {
	return Request{Dir: l.dir, Spans: l.spans, Live: l.viewOf(l.dir), Force: l.force, Keep: l.keep, Now: time.Now()}
}

func (l *lab) plan() *Plan {
	l.Helper()
	plan, err := Decide(l.request())
	testenv.Must(l, err)
	return plan
}

// inEachWorktree runs a script in every work tree that git knows.
func inEachWorktree(script string) string {
	return `for w in $(git worktree list --porcelain | sed -n 's/^worktree //p'); do if [ -d $w ]; then (cd $w; ` + script + `); fi; done`
}

// undo applies the plan, and checks that git is sound and that nothing is left to do.
func (l *lab) undo() *Plan {
	l.Helper()
	plan := l.plan()
	for _, edit := range plan.Edits {
		l.apply(edit)
		if l.afterEdit != nil {
			l.afterEdit()
		}
	}
	out := l.sh("git fsck --no-dangling 2>&1; " + inEachWorktree("git status 2>&1 >/dev/null"))
	if strings.Contains(out, "error") || strings.Contains(out, "warning") {
		l.Errorf("git complains: %s", out)
	}
	if again := l.plan(); len(again.Edits) > 0 {
		l.Errorf("a second undo changes %s:\n%s", again.Edits[0].Path, summary(again))
	}
	return plan
}

func (l *lab) apply(edit Edit) {
	testenv.Must(l, os.RemoveAll(edit.Path))
	if edit.Action == Remove {
		return
	}
	testenv.Must(l, os.MkdirAll(filepath.Dir(edit.Path), 0o755))
	if edit.Action == Write {
		testenv.Must(l, os.WriteFile(edit.Path, edit.Data, os.FileMode(edit.Mode)))
		return
	}
	c := edit.From.Cursor()
	defer c.Close()
	top, err := c.Find(edit.Path)
	testenv.Must(l, err)
	testenv.Must(l, snap.Walk(edit.Path, top, nil, func(path string, n snap.Node) error {
		if n.IsDir() {
			return os.Mkdir(path, 0o755)
		}
		content, err := n.Open()
		testenv.Must(l, err)
		defer content.Close()
		data, err := io.ReadAll(io.NewSectionReader(content, 0, n.Size))
		testenv.Must(l, err)
		return os.WriteFile(path, data, os.FileMode(n.Mode))
	}))
}

// state is all that goes by value, as git tells it.
func (l *lab) state() string {
	return l.sh(`git show-ref -d || true; git stash list --format='%H %gs'; ` +
		inEachWorktree(`pwd; git symbolic-ref -q HEAD || git rev-parse HEAD; git ls-files -stv`))
}

var reasonNames = map[Reason]string{
	MovedAgain: "moved again", NotOurs: "not ours", Committed: "committed", CheckedOut: "checked out", TargetGone: "target gone",
	TargetMoved: "target moved", NameTaken: "name taken", ObjectsMissing: "objects missing", Unreadable: "unreadable", Migrated: "migrated",
}

func summary(plan *Plan) string {
	var facts []string
	for _, f := range plan.Facts {
		name := map[Kind]string{Worktree: "worktree", Ref: f.Name, Head: "HEAD", Stash: "stash", Index: "index", Reflog: "log " + f.Name, RefFormat: "format"}[f.Kind]
		words := append([]string{name, f.Worktree}, f.Paths...)
		if f.Changes {
			words = append(words, "back")
		}
		if f.Forced {
			words = append(words, "by force")
		}
		words = append(words, reasonNames[f.Kept])
		for _, commit := range f.OnTop.Newest {
			words = append(words, fmt.Sprintf("(%s)", commit.Subject))
		}
		facts = append(facts, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
	}
	return strings.Join(facts, "; ")
}

func (l *lab) equal(what, got, want string) {
	l.Helper()
	if got != want {
		l.Errorf("%s:\n%s\nwant\n%s", what, got, want)
	}
}
