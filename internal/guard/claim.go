package guard

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/snapguard/snapguard/internal/sys/durable"
	"github.com/snapguard/snapguard/internal/sys/flock"
)

// The daemon's directory holds its socket, its cookies, and its lock, in which
// is its process id.
const daemonDir, daemonLock = "daemon", "lock"

// Daemon reports whether a daemon is running on the store. The pid is zero if
// that cannot be told.
func (g *Guard) Daemon() (pid int, running bool) {
	path := g.store.Path(daemonDir, daemonLock)
	if !flock.Held(path) {
		return 0, false
	}
	text, _ := os.ReadFile(path)
	pid, _ = strconv.Atoi(string(text))
	return pid, true
}

// A Claim makes its process the store's one daemon, until Release.
type Claim struct {
	*flock.Lock
	// Dir is the daemon's directory in the store.
	Dir  string
	file os.FileInfo
}

// Claim makes the store if need be, and fails if it has a daemon already.
func (g *Guard) Claim(ctx context.Context) (*Claim, error) {
	if err := g.Create(ctx); err != nil {
		return nil, err
	}
	c := &Claim{Dir: g.store.Path(daemonDir)}
	err := durable.MkdirAll(c.Dir)
	if err != nil {
		return nil, g.storeError(err)
	}
	// Whoever asks whether there is a daemon holds the lock for a moment.
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	path := filepath.Join(c.Dir, daemonLock)
	if c.Lock, err = flock.Wait(ctx, path, flock.Exclusive); errors.Is(err, flock.ErrBusy) {
		pid, _ := g.Daemon()
		return nil, fail(Busy, "a daemon is already running on the store %s (process %d); one is enough, so stop that one first if you want another", g.show(g.Store), pid)
	} else if err != nil {
		return nil, g.storeError(err)
	}
	_ = os.WriteFile(path, []byte(strconv.Itoa(os.Getpid())), 0o600) // A full disk must not stop the daemon.
	if c.file, err = os.Stat(path); err != nil {
		c.Release()
		return nil, err
	}
	return c, nil
}

// Holds reports whether the store that was claimed is still there.
func (c *Claim) Holds() bool {
	file, err := os.Stat(filepath.Join(c.Dir, daemonLock))
	return err == nil && os.SameFile(file, c.file)
}

// KeepCopies puts this program and its configuration into the store, where the
// service finds them after the loss of home.
func (g *Guard) KeepCopies() error {
	space, err := g.Space()
	if err != nil {
		return err
	}
	return errors.Join(g.store.KeepBinary(space.Floor, false), g.store.KeepConfig(g.Config.Source))
}
