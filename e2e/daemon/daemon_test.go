// Package daemon tests the daemon from outside, in real time.
package daemon

import (
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestMain(m *testing.M) { world.Main(m) }

const everySecond = "[schedule]\nworkspace = '@every 1s'\nhome = '@every 1s'\n"

type daemon struct {
	*world.World
	*world.Process
	logFile string
}

// start returns a daemon that is ready. It listens on a free port, unless flags say otherwise.
func start(w *world.World, flags ...string) *daemon {
	log, err := os.CreateTemp(w.Top, "log")
	if err != nil {
		w.T.Fatal(err)
	}
	defer log.Close()
	cmd := w.Command("snapguard", append([]string{"daemon", "--listen", "127.0.0.1:0"}, flags...)...)
	cmd.Stderr = log
	d := &daemon{w, w.Start(cmd), log.Name()}
	w.T.Cleanup(func() {
		if w.T.Failed() || strings.Contains(d.log(), "DATA RACE") {
			w.T.Error(d.log())
		}
	})
	d.await("msg=ready")
	return d
}

func (d *daemon) log() string { return d.Read(d.logFile) }

// await returns the last group of the first match of a pattern in the log.
func (d *daemon) await(pattern string) string {
	d.T.Helper()
	var match []string
	testenv.Eventually(d.T, "the log has "+pattern, func() bool {
		match = regexp.MustCompile(pattern).FindStringSubmatch(d.log())
		return match != nil
	})
	return match[len(match)-1]
}

func (d *daemon) signal(s syscall.Signal) {
	if err := d.Cmd.Process.Signal(s); err != nil {
		d.T.Fatal(err)
	}
}

func (d *daemon) address() string { return d.await(`"serving metrics" address=(\S+)`) }

// get returns the body, or "" after any failure.
func get(url string) string {
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get(url)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return ""
	}
	return string(body)
}

func (d *daemon) awaitMetric(series string, atLeast float64) {
	d.T.Helper()
	pattern := regexp.MustCompile(`(?m)^snapguard_` + regexp.QuoteMeta(series) + ` (\S+)$`)
	testenv.Eventually(d.T, series+" is reached", func() bool {
		match := pattern.FindStringSubmatch(get("http://" + d.address() + "/metrics"))
		if match == nil {
			return false
		}
		value, _ := strconv.ParseFloat(match[1], 64)
		return value >= atLeast
	})
}

// awaitCapture returns a time by which root had been captured as it is now.
func (d *daemon) awaitCapture(root string) string {
	d.T.Helper()
	d.awaitMetric(`last_success_timestamp_seconds{root="`+root+`"}`, float64(time.Now().UnixMilli()+1)/1000)
	// A snapshot that begins after this time is not the one that it names.
	return time.Now().Format(time.RFC3339Nano)
}

func TestDamageWithNoWrapIsTakenBack(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Configure(everySecond)
	d := start(w)
	w.Snapshot() // The daemon has not seen this workspace before.
	treecmp.Populate(t, w.Work, 1, 60)
	w.Sh("mkdir many; touch many/{1..2100}") // Enough for the journal to be used.
	d.awaitCapture(w.Work)
	for seed := range uint64(2) {
		treecmp.Damage(t, w.Work, seed, 10)
		want := w.Tree()
		d.awaitCapture(w.Home)
		when := d.awaitCapture(w.Work)
		treecmp.Damage(t, w.Work, seed+10, 20)
		d.awaitCapture(w.Work)
		w.Restore(when)
		w.Check(want)
	}
	d.awaitMetric(`restores_total{result="ok"}`, 2)
	d.awaitMetric(`snapshots_total{result="ok",trigger="manual"}`, 1)
	d.awaitMetric("journal_watches", 3)
}

func TestLossOfHome(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	extra, bin := w.Top+"/extra", w.Top+"/desktop"
	w.Write(extra+"/f", "1")
	w.Configure("roots = ['" + extra + "']\n" + everySecond)
	w.Write(bin+"/notify-send", "#!/bin/sh\necho \"$@\" >>"+w.Top+"/shown\n")
	w.Sh(`chmod +x "$1"/*; touch ~/note{1..30}`, bin)
	d := start(w.With("DISPLAY=:none", "PATH="+bin+":/usr/bin:/bin"))
	d.awaitCapture(w.Home)
	want := treecmp.Read(t, w.Home).Without(".local").WithoutDirTimes()

	w = w.In(w.Top)
	w.TrySh("rm -rf ~")
	command := d.await(`msg="mass deletion".* restore="(.*)"`)
	d.awaitMetric("mass_deletions_total", 1)
	testenv.Eventually(t, "the desktop shows the command", func() bool {
		return w.Exists("shown") && strings.Contains(w.Read("shown"), command)
	})

	// Neither a reload nor a restart may forget the root that the lost file named.
	d.signal(syscall.SIGHUP)
	d.await("configuration reloaded")
	d.awaitCapture(extra)
	d.signal(syscall.SIGKILL)
	d.Wait()
	start(w).awaitCapture(extra)

	w.With("PATH=/usr/bin:/bin").Sh(command + " --yes")
	treecmp.Equal(t, want, treecmp.Read(t, w.Home).Without(".local").WithoutDirTimes())
}

func TestOneDaemonAtLowPriorityUntilSIGTERM(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	d := start(w)
	pid := strconv.Itoa(d.Cmd.Process.Pid)
	w.Try("daemon", "--listen", "").Exits(1).Says("already running", pid)
	if got := get("http://" + d.address() + "/healthz"); got != "ok\n" {
		t.Errorf("/healthz: %q", got)
	}
	threads := w.Sh(`cd /proc/$1/task; for id in *; do echo $(($(cut -d' ' -f19 $id/stat) >= 10)) $(ionice -p $id); done | sort -u`, pid)
	if threads != "1 best-effort: prio 7" {
		t.Errorf("the threads' priorities: %s", threads)
	}
	d.signal(syscall.SIGTERM)
	d.Wait().Exits(0)
	start(w)
}

func TestReload(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Configure(everySecond)
	d := start(w)
	w.Configure("rots = []\n")
	d.signal(syscall.SIGHUP)
	d.await(`keeping the old one.*rots`)
	d.awaitMetric("config_broken", 1)
	d.awaitCapture(w.Home)
	w.Try("daemon").Exits(1).Says("rots")

	w.Write(w.Top+"/extra/f", "1")
	w.Configure("roots = ['" + w.Top + "/extra']\n" + everySecond)
	d.signal(syscall.SIGHUP)
	d.awaitCapture(w.Top + "/extra")
}

func TestPortInUseStopsNoSnapshot(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	w := world.New(t)
	w.Try("daemon", "--listen", "9847").Exits(2).Says("a host and a port")
	d := start(w, "--listen", taken.Addr().String())
	d.await("address already in use")
	d.await("msg=snapshot ")
}

func TestStoppedDaemonHoldsUpNoSnapshot(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Sh("mkdir many; touch many/{1..2100}")
	w.Snapshot()
	d := start(w)
	d.await("msg=verified") // It holds no lock now.
	w.Snapshot()
	d.signal(syscall.SIGSTOP)
	w.Write("many/1", "changed")
	want, id := w.Tree(), w.Snapshot().ID
	d.signal(syscall.SIGCONT)
	w.Sh("rm -r many")
	w.Restore(id)
	w.Check(want)
}

func TestDaemonEndsWithItsStore(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	d := start(w)
	d.await("msg=verified")
	// In one step, since the daemon may write a note in the middle of a removal.
	if err := os.Rename(w.Store, w.Store+".gone"); err != nil {
		t.Fatal(err)
	}
	d.Wait().Exits(1)
	d.await("the store was removed")
}

func TestServiceWithoutSystemdChangesNothing(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Try("service").Exits(2).Says("install or uninstall")
	w.With("PATH="+w.Top).Try("service", "install").Exits(1).Says("systemd cannot be reached", "snapguard daemon")
	if slices.ContainsFunc([]string{w.Store, "~/.config/systemd"}, w.Exists) {
		t.Error("it left files behind")
	}
}
