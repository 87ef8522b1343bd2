package history

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

func versionIDs(versions []Version) (ids []string) {
	for _, v := range versions {
		ids = append(ids, fmt.Sprint(v.Snapshot.ID, " ", v.Entry.Kind, " ", len(v.Changes)))
	}
	return ids
}

// snapshotAtRest waits until stamps are old enough to be kept. A log passes over
// nothing without them.
func (r *rig) snapshotAtRest() {
	time.Sleep(inode.Tick)
	r.snapshot()
}

// checkLogs compares each log with a look at every snapshot.
func (r *rig) checkLogs(names ...string) {
	r.Helper()
	h, err := Open(r.Context(), r.env)
	testenv.Must(r, err)
	defer h.Close()
	every := slices.Clone(r.ends)
	slices.Reverse(every)
	for _, name := range names {
		path := filepath.Join(r.work, name)
		l, err := h.collect(r.Context(), every, path)
		testenv.Must(r, err)
		for _, most := range []int{0, 1, 3} {
			log, err := h.Log(r.Context(), Scope{Paths: []string{path}, Named: true}, most)
			testenv.Must(r, err)
			want := versionIDs(l.versions)
			cut := most > 0 && len(want) > most
			if cut {
				want = want[len(want)-most:]
			}
			if got := versionIDs(log.Versions); !slices.Equal(got, want) || log.Cut != cut {
				r.Errorf("the last %d versions of %s are %q (cut: %v), want %q (%v)", most, name, got, log.Cut, want, cut)
			}
		}
	}
}

func TestLogMissesNoVersion(t *testing.T) {
	// Each of these spans two snapshots, and most leave the file as they found it.
	changes := [][2]string{
		{`echo $RANDOM >>a/b/f`, `:`},
		{`touch a/b/f`, `chmod 600 a/b/f`},
		{`cp a/b/f keep; echo other >a/b/f`, `cat keep >a/b/f`},
		{`mv a/b/f keep`, `mv keep a/b/f`},
		{`mv a/b away; mkdir a/b; echo other >a/b/f`, `rm -r a/b; mv away a/b`},
		{`mv a away`, `mv away a`},
		{`echo brief >a/b/brief`, `rm a/b/brief`},
	}
	for seed := range uint64(4) {
		r, random := newRig(t), rand.New(rand.NewPCG(seed, 0))
		r.sh(`mkdir -p a/b; echo first >a/b/f; echo brief >a/b/brief; : >busy`)
		for range 5 {
			for range 1 + random.IntN(4) {
				r.sh(`echo more >>busy`)
				r.snapshotAtRest()
			}
			for _, script := range changes[random.IntN(len(changes))] {
				r.sh(script)
				r.snapshotAtRest()
			}
		}
		r.checkLogs("a/b/f", "a/b/brief", "a/b", "busy", ".")
	}
}

func TestLogSeesARootThatStoodInForAWhile(t *testing.T) {
	r := newRig(t)
	above := r.work + "/above"
	r.work = above + "/root"
	fill := func(content string) {
		testenv.Must(r, os.MkdirAll(r.work, 0o755))
		r.sh(`echo ` + content + ` >f`)
	}
	fill("own")
	r.snapshotAtRest()
	testenv.Must(r, os.Rename(above, above+".old"))
	fill("stand-in")
	r.snapshotAtRest()
	testenv.Must(r, os.RemoveAll(above))
	testenv.Must(r, os.Rename(above+".old", above))
	r.snapshotAtRest()
	r.checkLogs("f")
}

func TestLogLooksOnlyAroundChanges(t *testing.T) {
	r := newRig(t)
	r.sh(`echo first >calm; : >busy`)
	for i := range 20 {
		r.sh(`echo more >>busy`)
		if i == 12 {
			r.sh(`echo second >calm`)
		}
		r.snapshotAtRest()
	}
	h, err := Open(r.Context(), r.env)
	testenv.Must(t, err)
	defer h.Close()
	got := slices.Collect(h.changePoints(r.Context(), r.ends, r.work+"/calm"))
	if want := []*snap.Snapshot{r.ends[19], r.ends[12], r.ends[11], r.ends[0]}; !slices.Equal(got, want) {
		t.Errorf("%d snapshots were picked, want the first, the last and the two around the edit", len(got))
	}
}
