package guard

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/snap"
)

// A rig is a workspace with a snapshot before and after each step.
type rig struct {
	*testing.T
	g     *Guard
	work  string
	ends  []*snap.Snapshot
	trees []treecmp.Tree
}

func newRig(t *testing.T) *rig {
	top := testenv.Dir(t)
	r := &rig{T: t, work: top + "/work"}
	testenv.MakeRoot(t, r.work)
	var err error
	r.g, err = Open(Options{Store: top + "/store", Dir: r.work, Config: config.Default()})
	testenv.Must(r, err)
	return r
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
	taken, err := r.g.Snapshot(r.Context(), SnapshotRequest{
		Targets: []Target{{r.work, snap.Workspace}}, Trigger: snap.Checkpoint, Session: snap.Session{ID: "test", Workspace: r.work},
	})
	testenv.Must(r, err)
	r.ends, r.trees = append(r.ends, &taken.Snapshot), append(r.trees, treecmp.Read(r, r.work))
}
