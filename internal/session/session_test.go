package session

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/capture"
	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/session/hook"
	"github.com/snapguard/snapguard/internal/sys/socket"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/snap"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// newSetup has an empty home, a workspace and a store, side by side.
func newSetup(t *testing.T, toml string) Setup {
	t.Helper()
	top := testenv.Dir(t)
	home, work, store := top+"/home", top+"/work", top+"/store"
	testenv.Must(t, os.Mkdir(home, 0o700))
	testenv.Must(t, os.Mkdir(work, 0o700))
	c, err := config.Parse("config.toml", []byte(toml), home)
	testenv.Must(t, err)
	e, err := env.Open(env.Env{Home: home, Config: c}, store, snap.Copy)
	testenv.Must(t, err)
	return Setup{Env: e, Dir: work, Hook: agents.Hook{Binary: e.Repo.Binary(), Store: store}}
}

// newPair connects a wrapper and a helper as their processes are. hangUp is wrap's death.
func newPair(t *testing.T) (w *wrapper, h *helper, hangUp func()) {
	t.Helper()
	ours, theirs, err := socket.Pair()
	testenv.Must(t, err)
	stderr, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	testenv.Must(t, err)
	t.Cleanup(func() { stderr.Close() })
	setup := newSetup(t, "")
	w = &wrapper{link: newLink[order, reply](ours), stderr: stderr}
	h = &helper{link: newLink[reply, order](theirs), setup: setup, env: setup.Env}
	return w, h, func() { testenv.Must(t, syscall.Shutdown(int(ours.Fd()), syscall.SHUT_RDWR)) }
}

func triggers(t *testing.T, e *env.Env) []snap.Trigger {
	t.Helper()
	snapshots, err := e.Repo.Snapshots()
	testenv.Must(t, err)
	var triggers []snap.Trigger
	for _, s := range snapshots {
		triggers = append(triggers, s.Trigger)
	}
	return triggers
}

func TestTheLinkKeepsEveryByteOfACommand(t *testing.T) {
	w, h, _ := newPair(t)
	command := []string{"rm", "\xff\n", ""}
	w.send(order{Request: Request{Command: command}})
	if got := (<-h.in).Request.Command; !slices.Equal(got, command) {
		t.Errorf("the helper got %q", got)
	}
}

func TestMessagesWaitOnceTheCommandOwnsTheTerminal(t *testing.T) {
	w, h, _ := newPair(t)
	h.tell("early")
	h.release(&begun{Argv: []string{"true"}})
	h.tell("late")
	h.tell("late")
	got, err := w.await(t.Context(), "")
	testenv.Must(t, err)
	shown, err := os.ReadFile(w.stderr.Name())
	testenv.Must(t, err)
	if got.Begun == nil || !strings.Contains(string(shown), "early") || !slices.Equal(h.notes, []string{"late"}) {
		t.Errorf("wrap got %+v and showed %q, and the helper holds %q", got, shown, h.notes)
	}
}

func TestWrapLearnsOfAFailureAndOfADeath(t *testing.T) {
	w, h, hangUp := newPair(t)
	h.send(reply{Failure: "no room"})
	if _, err := w.await(t.Context(), ""); err == nil || err.Error() != "no room" {
		t.Errorf("a failure gave %v", err)
	}
	hangUp()
	if _, err := w.await(t.Context(), ""); err == nil || !strings.Contains(err.Error(), "died") {
		t.Errorf("a death gave %v", err)
	}
}

func TestTheHelperFollowsOrdersUntilWrapHasGone(t *testing.T) {
	w, h, hangUp := newPair(t)
	hurried, abandoned := make(chan struct{}), make(chan struct{})
	ended := make(chan *term.Style, 1)
	go h.listen(func() { close(hurried) }, func() { close(abandoned) }, ended)

	h.env.Progress.Files.Store(7)
	w.send(order{Poll: true})
	if got := <-w.in; got.Work == nil || got.Work.Files != 7 {
		t.Errorf("a poll gave %+v", got)
	}
	w.send(order{Hurry: true})
	<-hurried
	hangUp()
	<-abandoned
	if style := <-ended; style != nil {
		t.Errorf("there is no one to summarise for, but the style is %+v", style)
	}
}

func TestOnlyAKnownAgentIsGivenTheHook(t *testing.T) {
	t.Setenv(Variable, "outer")
	t.Setenv("CLAUDE_CODE_PLUGIN_DIRS", "")
	for _, c := range []struct {
		req                Request
		expected, attached bool
	}{
		{Request{Command: []string{"make"}}, false, false},
		{Request{Command: []string{"claude"}}, true, true},
		{Request{Command: []string{"claude"}, NoHooks: true}, false, false},
		{Request{Command: []string{"gemini"}}, true, false},
	} {
		_, h, _ := newPair(t)
		testenv.Must(t, h.env.Repo.Create(t.Context()))
		h.req = c.req
		environ := h.command("inner", false).Env
		hasPlugin := !slices.Contains(environ, "CLAUDE_CODE_PLUGIN_DIRS=")
		if (h.agent != nil) != c.expected || h.attached != c.attached || hasPlugin != c.attached {
			t.Errorf("%+v: expected %v, attached %v, with a plugin %v", c.req, h.agent != nil, h.attached, hasPlugin)
		}
		if !slices.Contains(environ, Variable+"=inner") || slices.Contains(environ, Variable+"=outer") {
			t.Errorf("%+v: the command is not told of just its own session", c.req)
		}
	}
}

func TestARunnerKeepsTheScheduleWhileItsSessionIsLive(t *testing.T) {
	setup := newSetup(t, "schedule.workspace = '@every 1s'")
	at, err := setup.locate()
	testenv.Must(t, err)
	runner, err := startSession(t.Context(), setup.Env, capture.BeginRequest{At: at, NoHome: true})
	testenv.Must(t, err)
	isLive := func() bool {
		live, err := setup.Env.Repo.LiveSessions()
		testenv.Must(t, err)
		return live[runner.ID]
	}
	testenv.Must(t, os.Mkdir(setup.Dir+"/new", 0o700))
	testenv.Eventually(t, "a timed checkpoint", func() bool { return len(triggers(t, setup.Env)) > 1 })
	wasLive := isLive()

	_, err = runner.end(t.Context())
	testenv.Must(t, err)
	runner.finish(t.Context())
	got := triggers(t, setup.Env)
	if !wasLive || isLive() || !slices.Equal(got, []snap.Trigger{snap.SessionStart, snap.Checkpoint, snap.SessionEnd}) {
		t.Errorf("live before its end %v, and after it %v, with %v", wasLive, isLive(), got)
	}
}

func TestAnAgentHasOneHostInAWorkspace(t *testing.T) {
	setup := newSetup(t, "")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	// host returns once the status pipe has been closed.
	host := func() <-chan error {
		ours, theirs := io.Pipe()
		result := make(chan error, 1)
		go func() {
			result <- Host(ctx, setup, agents.All[0], setup.Dir, theirs)
			_ = theirs.Close() // Closing a pipe never fails.
		}()
		if status, err := io.ReadAll(ours); err != nil || string(status) != hook.Ready {
			t.Fatalf("the host said %q, %v", status, err)
		}
		return result
	}
	first := host()
	testenv.Must(t, <-host())
	cancel()
	testenv.Must(t, <-first)
	if got := triggers(t, setup.Env); !slices.Equal(got, []snap.Trigger{snap.SessionStart, snap.SessionEnd}) {
		t.Errorf("the snapshots are %v", got)
	}
}
