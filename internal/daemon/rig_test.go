package daemon

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/snapguard/snapguard/internal/capture"
	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/metrics"
	"github.com/snapguard/snapguard/snap"
)

func TestMain(m *testing.M) {
	// No notification may reach the desktop of whoever runs the tests.
	for _, name := range []string{"DBUS_SESSION_BUS_ADDRESS", "WAYLAND_DISPLAY", "DISPLAY", "NOTIFY_SOCKET"} {
		_ = os.Unsetenv(name) // The names are valid.
	}
	testenv.Main(m)
}

// A rig is a daemon whose clock the test sets and whose loop the test turns.
type rig struct {
	*testing.T
	*daemon
	top, home, work string
	clock           atomic.Pointer[time.Time]
	ctx             context.Context
	stop            func()
}

var noon = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)

// newRig has a home and, outside it, a workspace with one snapshot. In the
// configuration, TOP stands for the directory that holds both.
func newRig(t *testing.T, at time.Time, toml string) *rig {
	r := &rig{T: t, top: testenv.Dir(t)}
	r.home, r.work = r.top+"/home", r.top+"/work"
	r.clock.Store(&at)
	r.sh("mkdir home work; echo 1 >home/f; echo 1 >work/f")
	r.start(toml)
	t.Cleanup(func() { r.stop() })
	_, err := capture.Snapshot(r.ctx, r.env, capture.Request{Targets: []env.Target{{Path: r.work, Role: snap.Workspace}}, Trigger: snap.Manual})
	testenv.Must(r.T, err)
	r.pass(0)
	return r
}

func (r *rig) start(toml string) {
	c, err := config.Parse("config.toml", []byte(strings.ReplaceAll(toml, "TOP", r.top)), r.home)
	testenv.Must(r.T, err)
	c.Metrics.Listen = ""
	log, err := os.OpenFile(r.top+"/log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	testenv.Must(r.T, err)
	ctx, cancel := context.WithCancel(context.Background())
	e, err := env.Open(env.Env{Home: r.home, Config: c, Now: func() time.Time { return *r.clock.Load() }}, r.top+"/store", snap.Copy)
	testenv.Must(r.T, err)
	d, stop, err := start(ctx, Options{Env: e, Log: slog.New(slog.NewTextHandler(log, nil))})
	testenv.Must(r.T, err)
	r.daemon, r.ctx, r.stop = d, ctx, func() { cancel(); stop(); log.Close() }
}

func (r *rig) sh(script string) string {
	r.Helper()
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir = r.top
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// pass moves the clock, and turns the loop until nothing is due.
func (r *rig) pass(d time.Duration) {
	now := r.clock.Load().Add(d)
	r.clock.Store(&now)
	for r.step(r.ctx); len(r.running) > 0; r.step(r.ctx) {
		(<-r.finished)()
	}
}

// edit changes a file in the workspace.
func (r *rig) edit() {
	testenv.Must(r.T, os.WriteFile(r.work+"/f", []byte(time.Now().String()), 0o644))
}

// scheduled returns the scheduled snapshots of a root.
func (r *rig) scheduled(root string) (found []snap.Snapshot) {
	snapshots, err := r.env.Repo.Snapshots()
	testenv.Must(r.T, err)
	for _, s := range snapshots {
		if s.Trigger == snap.Schedule && s.Roots[0].Path == root {
			found = append(found, s)
		}
	}
	return found
}

// metric returns the value of a series, or -1 if there is none.
func (r *rig) metric(series string) float64 {
	response := httptest.NewRecorder()
	metrics.Handler(r.env.Repo.Dir(), r.state, r.health).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for line := range strings.Lines(response.Body.String()) {
		if text, ok := strings.CutPrefix(line, "snapguard_"+series+" "); ok {
			value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
			testenv.Must(r.T, err)
			return value
		}
	}
	return -1
}

// successes counts the scheduled snapshots that succeeded, recorded or not.
func (r *rig) successes() float64 {
	return r.metric(`snapshots_total{result="ok",trigger="schedule"}`) + r.metric(`snapshots_total{result="unchanged",trigger="schedule"}`)
}

// age returns how long ago the metrics say that a root last succeeded.
func (r *rig) age(root string) time.Duration {
	last := r.metric(`last_success_timestamp_seconds{root="` + root + `"}`)
	return r.now().Sub(time.Unix(int64(last), 0)).Truncate(time.Minute)
}

func (r *rig) logged(text string) int { return strings.Count(r.sh("cat log"), text) }

func equal[T comparable](r *rig, what string, got, want T) {
	r.Helper()
	if got != want {
		r.Errorf("%s: %v, want %v\n%s", what, got, want, r.sh("tail -20 log"))
	}
}
