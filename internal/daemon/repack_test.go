package daemon

import (
	"testing"

	"github.com/snapguard/snapguard/internal/capture"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

func TestItRepacksOnceNoSessionIsRunning(t *testing.T) {
	r := newRig(t, noon, "")
	reader, err := r.env.Repo.Read(r.ctx)
	testenv.Must(t, err)
	_, endSession, err := reader.HoldSession(r.ctx)
	testenv.Must(t, err)
	reader.Close()
	r.sh("{ yes | head -c 8M; seq -f 'this is line %g of a text' 20000; } >work/large")
	_, err = capture.Snapshot(r.ctx, r.env, capture.Request{Targets: []env.Target{{Path: r.work, Role: snap.Workspace}}, Trigger: snap.Manual})
	testenv.Must(t, err)

	r.pass(repackEvery)
	equal(r, "loose packs during a session", r.env.Repo.CanRepack(), true)
	endSession()
	r.pass(repackEvery)
	equal(r, "loose packs after it", r.env.Repo.CanRepack(), false)
}
