package daemon

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/sys/flock"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
	"github.com/snapguard/snapguard/snap"
)

func (d *daemon) repo() *repo.Repo {
	r, err := repo.Open(repo.Options{Path: d.Store})
	testenv.Must(d.T, err)
	return r
}

// halt stops the daemon at a moment when it has no lock that others would wait for.
func (d *daemon) halt() {
	d.T.Helper()
	testenv.Eventually(d.T, "the daemon to be stopped between two locks", func() bool {
		d.signal(syscall.SIGSTOP)
		testenv.Eventually(d.T, "all its threads to stop", func() bool {
			threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", d.Cmd.Process.Pid))
			return !slices.ContainsFunc(threads, func(path string) bool {
				stat, _ := os.ReadFile(path)
				return !strings.Contains(string(stat), ") T ")
			})
		})
		locks, _ := filepath.Glob(d.repo().Dir() + "/*.lock")
		if !slices.ContainsFunc(locks, flock.Held) {
			return true
		}
		d.signal(syscall.SIGCONT)
		return false
	})
}

func (d *daemon) state() string {
	d.T.Helper()
	return world.Decode[struct {
		State string `json:"daemon_state"`
	}](d.Run("status", "--json")).State
}

func TestAStoppedDaemonIsNoticed(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Snapshot()
	d := start(w)
	d.await("msg=verified")
	d.halt()
	mend := fmt.Sprint("kill -CONT ", d.Cmd.Process.Pid)
	w.Run("status").Says("NOT working", "is stopped", mend).Omits("takes snapshots on schedule")
	if f := w.Doctor().Want(w, "daemon", "problem"); f.Fix != mend || d.state() != "stopped" {
		t.Errorf("the state is %s, and doctor says %+v", d.state(), f)
	}

	// As if it had been stopped while it deleted data.
	lock, err := flock.Try(d.repo().Dir()+"/use.lock", flock.Exclusive)
	testenv.Must(t, err)
	w.Run("status").Says("is stopped")
	w.Doctor().Want(w, "daemon", "problem")
	lock.Release()

	d.signal(syscall.SIGCONT)
	testenv.Eventually(t, "the daemon to be found working", func() bool { return d.state() == "working" })
}

func TestAFailingDaemonIsNoticed(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Configure("roots = ['~/disk']\n" + everySecond)
	d := start(w)
	testenv.Eventually(t, "the daemon to be found failing", func() bool { return d.state() == "failing" })
	w.Run("status").Says("is failing at its snapshots of ~/disk").Omits("takes snapshots on schedule")
	w.Doctor().Want(w, "daemon", "problem")
	w.Sh("mkdir ~/disk")
	testenv.Eventually(t, "the daemon to be found working", func() bool { return d.state() == "working" })
}

// beginSession returns once the command runs.
func beginSession(w *world.World) (end func()) {
	process := w.Start(w.Command("snapguard", "wrap", "bash", "-c", `cd $TMPDIR; echo $SNAPGUARD_SESSION >id; mv id session
		until [ -e end ]; do sleep 0.05; done`))
	testenv.Eventually(w.T, "the command to start", func() bool { return w.Exists(w.Top + "/tmp/session") })
	return func() {
		w.Sh(`touch $TMPDIR/end`)
		process.Wait().Exits(0)
	}
}

func TestASessionTakesOverFromADaemonThatStops(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Configure(everySecond)
	d := start(w)
	defer beginSession(w)()
	d.halt()
	w.Write("new", "in the workspace")
	w.Write("~/new", "in home")
	for _, path := range []string{w.Path("new"), w.Path("~/new")} {
		testenv.Eventually(t, "a timed snapshot of "+path, func() bool {
			reader, err := d.repo().Peek()
			testenv.Must(t, err)
			return slices.ContainsFunc(reader.Snapshots, func(s snap.Snapshot) bool {
				entry, err := reader.Entry(&s, path)
				return err == nil && entry.Present()
			})
		})
	}
}

func TestASessionKeepsItsOwnJournalOnceTheDaemonStops(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Sh("mkdir many; touch many/{1..2100}")
	d := start(w)
	d.await("msg=verified")
	defer beginSession(w)()
	id := strings.TrimSpace(w.Read(w.Top + "/tmp/session"))
	hasJournalAfterCall := func() bool {
		w.With("SNAPGUARD_SESSION=" + id).Sh(`printf '{"hook_event_name":"PreToolUse","session_id":"s","cwd":"%s",
			"tool_name":"Bash","tool_input":{"command":"make"}}' "$PWD" | snapguard hook claude`)
		info, err := os.Stat(d.repo().Dir() + "/hooks/" + id)
		return err == nil && info.IsDir()
	}
	if hasJournalAfterCall() {
		t.Error("the session watches beside a daemon that works")
	}
	d.halt()
	testenv.Eventually(t, "the session to watch", hasJournalAfterCall)
}
