package store

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/snapguard/snapguard/internal/sys/durable"
	"github.com/snapguard/snapguard/internal/sys/flock"
	"github.com/snapguard/snapguard/snap"
)

const sessionDir = "sessions"

// HoldSession marks a session as live, until release is called or the process
// dies. The caller holds the shared lock.
func (s Store) HoldSession(ctx context.Context, id snap.ID) (release func(), err error) {
	if err := durable.MkdirAll(s.Path(sessionDir)); err != nil {
		return nil, err
	}
	path := s.Path(sessionDir, string(id))
	lock, err := flock.Patiently(ctx, path, flock.Exclusive)
	if err != nil {
		return nil, err
	}
	return func() {
		_ = os.Remove(path) // SweepSessions takes what stays.
		lock.Release()
	}, nil
}

// ReadSessions returns the sessions that a process is holding. With an error,
// there may be more than it returns.
func (s Store) ReadSessions() (map[snap.ID]bool, error) {
	live := map[snap.ID]bool{}
	files, failure := s.list(sessionDir)
	for _, f := range files {
		held, err := flock.Probe(s.Path(sessionDir, f.Name()))
		failure = errors.Join(failure, err)
		if held {
			live[snap.ID(f.Name())] = true
		}
	}
	return live, failure
}

// LiveSessions is ReadSessions for callers that delete nothing on the answer.
func (s Store) LiveSessions() map[snap.ID]bool {
	live, _ := s.ReadSessions() // Those that were found are still worth showing.
	return live
}

// SweepSessions removes the files of sessions that are known to have died. The
// caller holds the exclusive lock.
func (s Store) SweepSessions() {
	files, _ := s.list(sessionDir) // What is not listed is not removed.
	for _, f := range files {
		path := s.Path(sessionDir, f.Name())
		held, err := flock.Probe(path)
		if err == nil && !held {
			_ = os.Remove(path) // The next collection tries again.
		}
	}
}

// list reads one of the store's directories. One that was never made is empty.
func (s Store) list(dir string) ([]fs.DirEntry, error) {
	files, err := os.ReadDir(s.Path(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return files, err
}
