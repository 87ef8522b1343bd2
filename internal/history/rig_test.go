package history

import (
	"os"
	"os/exec"
	"testing"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

// A rig is a workspace, and the snapshots that have been taken of it.
type rig struct {
	*testing.T
	env  *env.Env
	work string
	ends []*snap.Snapshot
}

func newRig(t *testing.T) *rig {
	top := testenv.Dir(t)
	testenv.MakeRoot(t, top+"/work")
	e, err := env.Open(env.Env{Config: config.Default()}, top+"/store", "")
	testenv.Must(t, err)
	testenv.Must(t, e.Repo.Create(t.Context()))
	return &rig{T: t, env: e, work: top + "/work"}
}

func (r *rig) sh(script string) {
	r.Helper()
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir, cmd.Stderr = r.work, os.Stderr
	testenv.Must(r, cmd.Run())
}

func (r *rig) snapshot() {
	h, err := Open(r.Context(), r.env)
	testenv.Must(r, err)
	defer h.Close()
	req := backends.Request{Path: r.work, Rules: r.env.Rules(env.Target{Path: r.work, Role: snap.Workspace}, nil)}
	if last := h.LastRoot(r.work); last != nil {
		req.Previous = last.Parts
	}
	parts, err := h.Reader.Capture(r.Context(), req)
	testenv.Must(r, err)
	s := &snap.Snapshot{
		Time: r.env.Now(), Trigger: snap.Checkpoint, Session: snap.Session{ID: "test", Workspace: r.work},
		Roots: []snap.Root{{Path: r.work, Role: snap.Workspace, Parts: parts}},
	}
	testenv.Must(r, h.Reader.Add(r.Context(), s))
	r.ends = append(r.ends, s)
}
