package inode

import (
	"errors"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestTruncationInFlightIsSeen(t *testing.T) {
	path := t.TempDir() + "/f"
	for range 30 {
		var before, during unix.Stat_t
		if err := os.WriteFile(path, make([]byte, 5000), 0o600); err != nil || unix.Stat(path, &before) != nil {
			t.Fatal("cannot write the file: ", err)
		}
		time.Sleep(Tick)
		done := make(chan error, 1)
		go func() { done <- os.Truncate(path, 0) }()
		for during = before; during.Size > 0 && len(done) == 0; {
			_ = unix.Stat(path, &during)
		}
		f, err := At{Dir: unix.AT_FDCWD, Name: path}.OpenFile(false)
		if err != nil {
			t.Fatal(err)
		}
		if f.AwaitTruncate(); f.stat.Ctim == before.Ctim && !f.Changed() {
			t.Error("an emptied file passes as it was before")
		}
		if err := errors.Join(<-done, f.Close()); err != nil {
			t.Fatal(err)
		}
	}
}
