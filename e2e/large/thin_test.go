package large

import (
	"slices"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/world"
	"github.com/snapguard/snapguard/snap"
)

// churn is an agent that fills a store of 2 MiB one and a half times, each time it is called.
const churn = agent + `churn() { for i in {1..12}; do call 'head -c 250K /dev/urandom >data'; done; }
touch file{1..30}; `

// hasThesis reports whether some checkpoint has the thesis as it was written.
func hasThesis(w *world.World) bool {
	want := w.Read(w.Top + "/tmp/thesis")
	return slices.ContainsFunc(taken(w, snap.Checkpoint), func(id string) bool { return w.Try("show", id, "thesis").Stdout == want })
}

func TestALongSessionThinsItselfBeforeItLeavesAnythingOut(t *testing.T) {
	for name, c := range map[string]struct{ size, script string }{
		"removed at the end":     {"300K", `churn; call "cp $TMPDIR/thesis ."; call 'rm thesis'`},
		"removed early":          {"300K", `call "cp $TMPDIR/thesis ."; call 'rm thesis'; churn`},
		"small, and overwritten": {"10K", `call "cp $TMPDIR/thesis ."; call ': >thesis'; churn`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "store.max_size = '2MiB'")
			w.Sh(`head -c $1 /dev/urandom >$TMPDIR/thesis`, c.size)
			want := w.Tree()
			w.Wrap(churn+c.script).Says("Space was short", "merged").Omits("no-space", "Nothing changed", "missed")
			if !hasThesis(w) {
				t.Errorf("no checkpoint has the thesis:\n%s", w.Run("list"))
			}
			if list := w.Run("list", "--json").Stdout; strings.Contains(list, "no-space") {
				t.Errorf("something was left out:\n%s", list)
			}
			w.Undo()
			w.Check(want)
		})
	}
}

func TestThinningSparesAPinAndTheLastSession(t *testing.T) {
	w := newWorld(t, "store.max_size = '2MiB'")
	w.Wrap(`head -c 100K /dev/urandom >data`)
	w.Wrap(churn + `call "echo text >thesis"; snapguard pin latest; churn`).Says("merged")
	snapshots, err := open(w).Snapshots()
	if err != nil || !slices.ContainsFunc(snapshots, func(s snap.Snapshot) bool { return s.Pinned && s.Trigger == snap.Checkpoint }) {
		t.Errorf("the pinned checkpoint is gone (%v)", err)
	}
	if starts, ends := taken(w, snap.SessionStart), taken(w, snap.SessionEnd); len(starts) != 2 || len(ends) != 2 {
		t.Errorf("the starts %v and the ends %v are left", starts, ends)
	}
}
