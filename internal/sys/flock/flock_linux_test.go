package flock

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/testing/testenv"
)

// NFS turns flock into a lock on the file's bytes, which asks more of the descriptor.
func TestDescriptorsServeForByteLocks(t *testing.T) {
	for mode, kind := range map[Mode]int16{Shared: unix.F_RDLCK, Exclusive: unix.F_WRLCK} {
		lock, err := Try(filepath.Join(t.TempDir(), "lock"), mode)
		testenv.Must(t, err)
		if err := unix.FcntlFlock(lock.file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: kind}); err != nil {
			t.Errorf("mode %d: %v", mode, err)
		}
		lock.Release()
	}
}

func TestOnlyHoldersInTheWayAreNamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	lock, err := Try(path, Shared)
	testenv.Must(t, err)
	defer lock.Release()
	if found := holders(path, Shared); len(found) != 0 {
		t.Errorf("in the way of a shared lock: %v", found)
	}
	_, err = waitFor(t.Context(), 0, path, Exclusive)
	busy, ok := errors.AsType[*BusyError](err)
	if !ok || len(busy.Holders) != 1 || busy.Holders[0].PID != os.Getpid() || HolderStopped(err) || !errors.Is(err, ErrBusy) {
		t.Errorf("got %#v", err)
	}
}
