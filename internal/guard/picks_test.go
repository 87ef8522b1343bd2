package guard

import (
	"fmt"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/snap"
)

// pick picks from a step, counted from 1. The step after the last snapshot goes on to now.
func (r *rig) pick(step int, names ...string) Pick {
	p := Pick{Span: Span{From: r.ends[step-1]}}
	if step < len(r.ends) {
		p.To = r.ends[step]
	}
	for _, name := range names {
		p.Paths = append(p.Paths, r.work+"/"+name)
	}
	return p
}

func (r *rig) apply(plan *Restoration, err error) (safety snap.ID, skipped string) {
	testenv.Must(r, err)
	defer plan.Close()
	testenv.Must(r, plan.Apply(r.Context()))
	for _, item := range plan.Report().Skipped {
		skipped += fmt.Sprintf("%s %s;", item.Reason, strings.TrimPrefix(item.Path, r.work+"/"))
	}
	return plan.Safety, skipped
}

func TestPicks(t *testing.T) {
	type picks map[int]string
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
		{"a directory with another's file", []string{"", "mkdir d; echo 1 >d/a", "echo 2 >d/b", "echo 3 >c", ""}, picks{1: "", 3: ""}, "d/ d/b:2", "conflict d;"},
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
			var chosen []Pick
			for step, names := range c.picks {
				chosen = append(chosen, r.pick(step, strings.Fields(names)...))
			}
			_, skipped := r.apply(r.g.PlanPicks(t.Context(), chosen, false, false))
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
			var chosen []Pick
			for step := first; step <= steps; step++ {
				chosen = append(chosen, r.pick(step))
			}
			safety, skipped := r.apply(r.g.PlanPicks(t.Context(), chosen, false, false))
			if left := treecmp.Changes(r.trees[first-1], treecmp.Read(t, r.work)); len(left) > 0 || skipped != "" {
				t.Fatalf("skipped %q, and still different: %q", skipped, left)
			}
			r.apply(r.g.PlanRestore(t.Context(), RestoreRequest{When: string(safety)}))
			treecmp.Check(t, r.trees[steps], r.work)
		})
	}
}
