//go:build native

package zfs

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/backends/backendtest"
	"github.com/snapguard/snapguard/internal/storage/native"
	"github.com/snapguard/snapguard/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestConformance(t *testing.T) {
	backendtest.Run(t, func(_ *testing.T, store string) backends.Backend { return New(store, nil) })
}

func TestAHangingZFSTimesOutAndIsKilled(t *testing.T) {
	root, bin := testenv.Dir(t), testenv.Dir(t)
	program, err := exec.LookPath("zfs")
	testenv.Must(t, err)
	// The real program, stopped before it can do anything.
	script := "#!/bin/sh\necho $$ >" + bin + "/pid\nkill -STOP $$\nexec " + program + " \"$@\"\n"
	testenv.Must(t, os.WriteFile(bin+"/zfs", []byte(script), 0o755))
	t.Setenv("PATH", bin)
	_, _, err = newBackend(testenv.Dir(t), nil, 5*time.Second).Capture(t.Context(), backends.Request{Path: root})
	if !errors.Is(err, backends.ErrUnsupported) || !strings.Contains(err.Error(), "does not answer") {
		t.Fatalf("got %v", err)
	}
	text, err := os.ReadFile(bin + "/pid")
	testenv.Must(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	testenv.Must(t, err)
	testenv.Eventually(t, "zfs to end", func() bool { return unix.Kill(pid, 0) != nil })
}

func TestWithoutTheProgramTheNextBackendIsTried(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, _, err := New(testenv.Dir(t), nil).Capture(t.Context(), backends.Request{Path: testenv.Dir(t)})
	if refusal, ok := errors.AsType[*native.Refusal](err); !ok || refusal.Cause != native.NoProgram {
		t.Fatalf("got %v", err)
	}
}

func TestDestroyRefusesNamesThatMeanMore(t *testing.T) {
	d := &driver{timeout: time.Minute}
	v, err := d.Volume(backends.Request{Path: testenv.Dir(t)})
	testenv.Must(t, err)
	testenv.Must(t, d.Take(t.Context(), v, "daily"))
	for _, name := range []string{"%", "daily", "x,daily"} {
		if d.Destroy(t.Context(), v.SnapshotDir, name) == nil {
			t.Errorf("destroying %q was accepted", name)
		}
	}
	testenv.Must(t, exec.Command("zfs", "destroy", v.SnapshotDir.Dataset+"@daily").Run())
}
