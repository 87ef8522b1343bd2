package revert

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/capture"
	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/exclude"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/snap"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// A rig is a running session, with a snapshot before each step.
type rig struct {
	*testing.T
	env   *env.Env
	work  string
	trees []treecmp.Tree
}

func newRig(t *testing.T) *rig {
	top := testenv.Dir(t)
	testenv.MakeRoot(t, top+"/work")
	e, err := env.Open(env.Env{Config: config.Default(), AppState: exclude.NewAppState("", os.Getenv, nil)}, top+"/store", "")
	testenv.Must(t, err)
	return &rig{T: t, env: e, work: top + "/work"}
}

func (r *rig) sh(script string) string {
	r.Helper()
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir, cmd.Stderr = r.work, os.Stderr
	out, err := cmd.Output()
	testenv.Must(r, err)
	return strings.Join(strings.Fields(string(out)), " ")
}

func (r *rig) snapshot() {
	_, err := capture.Snapshot(r.Context(), r.env, capture.Request{
		Targets: []env.Target{{Path: r.work, Role: snap.Workspace}}, Trigger: snap.Checkpoint,
		Session: snap.Session{ID: "test", Workspace: r.work}, Step: snap.Step{Tool: "test", Number: len(r.trees)},
	})
	testenv.Must(r, err)
	r.trees = append(r.trees, treecmp.Read(r, r.work))
}

// carryOut plans and applies, and returns what was skipped.
func (r *rig) carryOut(plan func(*history.History, history.Scope) (*Plan, error)) (skipped string) {
	h, err := history.Open(r.Context(), r.env)
	testenv.Must(r, err)
	defer h.Close()
	p, err := plan(h, history.Location{Dir: r.work, Workspace: r.work}.Scope())
	testenv.Must(r, err)
	defer p.Close()
	testenv.Must(r, p.Apply(r.Context()))
	for _, item := range p.Report().Skipped {
		skipped += fmt.Sprintf("%s %s;", item.Reason, strings.TrimPrefix(item.Path, r.work+"/"))
	}
	return skipped
}

// picks holds, for steps counted from 1, the names that are picked in them, or "" for all.
type picks map[int]string

func (r *rig) undo(picked picks) (skipped string) {
	return r.carryOut(func(h *history.History, scope history.Scope) (*Plan, error) {
		req := UndoRequest{Scope: scope}
		session := h.Session("test")
		for n, names := range picked {
			step := session.AllSteps()[n-1]
			pick := Pick{Work: history.Work{Span: step.Span, Session: session, Step: &step}}
			for name := range strings.FieldsSeq(names) {
				pick.Paths = append(pick.Paths, r.work+"/"+name)
			}
			req.Picks = append(req.Picks, pick)
		}
		return PlanUndo(r.Context(), h, req)
	})
}

func TestPicks(t *testing.T) {
	for _, c := range []struct {
		name          string
		scripts       []string // The first sets the scene, and the last is not followed by a snapshot.
		picks         picks
		want, skipped string
	}{
		{"steps apart", []string{"echo 0 >a; echo 0 >b", "echo 1 >a", "echo 2 >b", "echo 3 >c", ""}, picks{1: "", 3: ""}, "a:0 b:2", ""},
		{"one file in two steps", []string{"echo 0 >a", "echo 1 >a", "echo 2 >b", "echo 3 >a", ""}, picks{1: "a", 3: "a"}, "a:0 b:2", ""},
		{"changed in between", []string{"echo 0 >a", "echo 1 >a", "echo 2 >a", "echo 3 >a", ""}, picks{1: "", 3: ""}, "a:3", "conflict a;"},
		{"changed since", []string{"echo 0 >a", "echo 1 >a; echo 1 >b", "echo 2 >a"}, picks{1: ""}, "a:2", "conflict a;"},
		{"a directory and its later file", []string{"", "mkdir d", "echo 2 >b", "echo 3 >d/a", ""}, picks{1: "", 3: ""}, "b:2", ""},
		{"a directory with another's file", []string{"", "mkdir d; echo 1 >d/a", "echo 2 >d/b", "echo 3 >c", ""}, picks{1: "", 3: ""}, "d/ d/b:2", ""},
		{"one file of a deleted directory", []string{"mkdir -p d/e; echo 0 >d/e/a; echo 0 >d/b", "rm -r d", ""}, picks{1: "d/e/a"}, "d/ d/e/ d/e/a:0", ""},
		{"a directory without its files", []string{"mkdir d; echo 0 >d/a; echo 0 >d/b", "rm -r d", ""}, picks{1: "d d/b"}, "d/ d/b:0", ""},
		{"a directory's mode alone", []string{"mkdir d; echo 0 >d/a", "chmod 700 d; echo 1 >d/a", ""}, picks{1: "d"}, "d/ d/a:1", ""},
		{"up to now", []string{"echo 0 >a; echo 0 >b", "echo 1 >a; echo 1 >b; mkdir d; echo 1 >d/c"}, picks{1: "a d/c"}, "a:0 b:1 d/", ""},
		{"a database with its log", []string{`printf 'SQLite format 3\0' >db; echo 0 >db-wal`, "echo 1 >db; echo 1 >db-wal", ""}, picks{1: "db"}, "db:SQLite format 3 db-wal:0", ""},
		{"files that are only named so", []string{"echo 0 >a; echo 0 >a-journal", "echo 1 >a; echo 1 >a-journal", ""}, picks{1: "a"}, "a:0 a-journal:1", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			for i, script := range c.scripts {
				if r.sh(script); i < len(c.scripts)-1 {
					r.snapshot()
				}
			}
			skipped := r.undo(c.picks)
			got := r.sh(`for f in $(find * | LC_ALL=C sort); do if [ -d $f ]; then echo $f/; else echo $f:$(tr -d '\0' <$f); fi; done`)
			if got != c.want || skipped != c.skipped {
				t.Errorf("left %q and skipped %q, want %q and %q", got, skipped, c.want, c.skipped)
			}
		})
	}
}

// Picking the last steps one by one goes back to before them, under one safety snapshot.
func TestPicksOfRandomSteps(t *testing.T) {
	const steps = 4
	for seed := range uint64(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			treecmp.Populate(t, r.work, seed, 40)
			for step := range uint64(steps) {
				r.snapshot()
				treecmp.Damage(t, r.work, seed*steps+step, 5)
			}
			r.snapshot()
			first := 1 + int(seed%(steps-1))
			chosen := picks{}
			for step := first; step <= steps; step++ {
				chosen[step] = ""
			}
			skipped := r.undo(chosen)
			if left := treecmp.Changes(r.trees[first-1], treecmp.Read(t, r.work)); len(left) > 0 || skipped != "" {
				t.Fatalf("skipped %q, and still different: %q", skipped, left)
			}
			r.carryOut(func(h *history.History, scope history.Scope) (*Plan, error) {
				return PlanRedo(t.Context(), h, scope, Options{})
			})
			treecmp.Check(t, r.trees[steps], r.work)
		})
	}
}

// A file that an undo brought back with an mtime in the future is not taken for later work, unless its bytes say so.
func TestRedoOfAFileFromTheFuture(t *testing.T) {
	r := newRig(t)
	r.sh("echo 0 | tee a >b; touch -d 2100-01-01 a b")
	r.snapshot()
	r.sh("rm a b")
	r.snapshot()
	r.undo(picks{1: ""})
	r.sh("sleep 0.05; echo 1 >b; touch -d 2100-01-01 a b")
	skipped := r.carryOut(func(h *history.History, scope history.Scope) (*Plan, error) {
		return PlanRedo(t.Context(), h, scope, Options{})
	})
	if left := r.sh("ls; cat b"); left != "b 1" || skipped != "conflict b;" {
		t.Errorf("left %q and skipped %q, want only b, as a conflict", left, skipped)
	}
}
