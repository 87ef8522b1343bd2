package repo

// Sessions and the daemon show that they are alive by locks, which die with them.

import (
	"context"
	"os"
	"strconv"
	"time"

	"github.com/snapguard/snapguard/internal/sys/durable"
	"github.com/snapguard/snapguard/internal/sys/flock"
	"github.com/snapguard/snapguard/snap"
)

// LiveSessions returns the sessions that are running. With an error there may be
// more than it returns, so an error never means that there are none.
func (r *Repo) LiveSessions() (map[snap.ID]bool, error) { return r.store.ReadSessions() }

// HoldSession gives a new session its id, and marks it as live until release is
// called or the process dies.
func (r *Reader) HoldSession(ctx context.Context) (id snap.ID, release func(), err error) {
	if err := r.checkLocked(); err != nil {
		return "", nil, err
	}
	if id, err = r.repo.catalog.NewID(); err != nil {
		return "", nil, err
	}
	release, err = r.repo.store.HoldSession(ctx, id)
	return id, release, writeError(err)
}

// DaemonDir returns the directory that holds the daemon's socket, cookies and lock.
func (r *Repo) DaemonDir() string { return r.store.Path("daemon") }

// daemonLock is the file that the daemon locks, and writes its process id to.
func (r *Repo) daemonLock() string { return r.store.Path("daemon", "lock") }

// Daemon reports whether a daemon is running on the store. The pid is zero if
// that cannot be told.
func (r *Repo) Daemon() (pid int, running bool) {
	if !flock.Held(r.daemonLock()) {
		return 0, false
	}
	text, _ := os.ReadFile(r.daemonLock())
	pid, _ = strconv.Atoi(string(text))
	return pid, true
}

// A Claim makes its process the store's one daemon, until Release.
type Claim struct {
	lock *flock.Lock
	path string
	file os.FileInfo
}

// ClaimDaemon makes the store if need be, and fails if it has a daemon already.
func (r *Repo) ClaimDaemon(ctx context.Context) (*Claim, error) {
	if err := r.Create(ctx); err != nil {
		return nil, err
	}
	if err := durable.MkdirAll(r.DaemonDir()); err != nil {
		return nil, writeError(err)
	}
	// Whoever asks whether there is a daemon holds the lock for a moment.
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	path := r.daemonLock()
	lock, err := flock.Wait(ctx, path, flock.Exclusive)
	if IsBusy(err) {
		pid, _ := r.Daemon()
		return nil, &DaemonRunningError{PID: pid}
	}
	if err != nil {
		return nil, writeError(err)
	}
	_ = os.WriteFile(path, []byte(strconv.Itoa(os.Getpid())), 0o600) // A full disk must not stop the daemon.
	file, err := os.Stat(path)
	if err != nil {
		lock.Release()
		return nil, err
	}
	return &Claim{lock: lock, path: path, file: file}, nil
}

// Holds reports whether the store that was claimed is still there.
func (c *Claim) Holds() bool {
	file, err := os.Stat(c.path)
	return err == nil && os.SameFile(file, c.file)
}

// Release lets another daemon start.
func (c *Claim) Release() { c.lock.Release() }

// UnfinishedSources returns the sources of the restores that have begun since a
// time and not ended. With an error there may be more than it returns.
func (r *Repo) UnfinishedSources(since time.Time) ([]snap.ID, error) {
	intents, err := r.store.ReadIntents(since)
	var sources []snap.ID
	for _, intent := range intents {
		if !intent.Began.Before(since) {
			sources = append(sources, intent.Source)
		}
	}
	return sources, err
}
