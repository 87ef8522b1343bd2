package capture

import (
	"os"
	"testing"
	"time"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestANamedFileThatThereWasNoTimeForIsRescued(t *testing.T) {
	ctx, top := t.Context(), testenv.Dir(t)
	home, work, disk := top+"/home", top+"/work", top+"/disk"
	for _, dir := range []string{home, work, disk} {
		testenv.Must(t, os.Mkdir(dir, 0o700))
	}
	testenv.Must(t, os.WriteFile(disk+"/data", []byte("the only copy"), 0o600))
	settings, err := config.Parse("config.toml", nil, home)
	testenv.Must(t, err)
	e, err := env.Open(env.Env{Home: home, Config: settings}, top+"/store", snap.Copy)
	testenv.Must(t, err)
	s, err := Begin(ctx, e, BeginRequest{At: history.Location{Dir: work, Workspace: work}})
	testenv.Must(t, err)
	defer s.Close()

	c, err := openCapturer(ctx, e, "")
	testenv.Must(t, err)
	late := &reach{session: s, stopAt: time.Now().Add(-time.Second), abortAt: time.Now().Add(time.Hour)}
	target := env.Target{Path: disk, Role: snap.Named}
	root, _ := late.captureRoot(ctx, c, c.rootRequest(backends.Request{}, target, nil), target, true)
	if pending := root.Totals().Pending; pending != 1 {
		t.Fatalf("%d paths are pending, want the file", pending)
	}
	late.forStart = []snap.Root{root}
	testenv.Must(t, late.settle(ctx, c))
	c.reader.Close()

	testenv.Must(t, os.RemoveAll(disk))
	_, err = s.Recorder().End(ctx)
	testenv.Must(t, err)
	reader, err := e.Repo.Peek()
	testenv.Must(t, err)
	view, err := reader.View(&reader.Snapshots[0])
	testenv.Must(t, err)
	entry, err := repo.EntryIn(view, disk+"/data")
	if err != nil || !entry.Present() || s.Rescue().Files != 1 {
		t.Errorf("the start has %+v (%v), after %+v", entry, err, s.Rescue())
	}
}
