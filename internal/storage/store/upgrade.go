package store

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/snapguard/snapguard/internal/sys/durable"
	"github.com/snapguard/snapguard/internal/sys/flock"
)

// Upgrade gives the store the latest format, durably, and reports whether it has it.
//
// An earlier release looks at the format only when it starts, and would take the new data
// for damage. And the store's copy of snapguard, which hooks and the service run, must go on
// working. So the format stays while another build is that copy, or holds a lock: one of the
// store's own, or one of those named.
func (s Store) Upgrade(locks ...string) bool {
	text, err := os.ReadFile(s.Path(formatFile))
	if err == nil && string(text) == fmt.Sprintf(formatText, Format) {
		return durable.SyncDir(s.Dir) == nil // Another process may have only just written it.
	}
	if err != nil || string(text) != fmt.Sprintf(formatText, FirstFormat) {
		return false
	}
	if _, err := os.Lstat(s.Binary()); !os.IsNotExist(err) && !isThisBuild(s.Binary()) {
		return false
	}
	sessions, err := s.list(sessionDir)
	for _, session := range sessions {
		locks = append(locks, s.Path(sessionDir, session.Name()))
	}
	if err != nil || slices.ContainsFunc(append(locks, s.Path(useLock)), heldByAnotherBuild) {
		return false
	}
	return s.Mark(Format) == nil
}

func heldByAnotherBuild(lock string) bool {
	holders := flock.Holders(lock)
	if len(holders) == 0 {
		// Those of other containers and machines cannot be seen.
		held, err := flock.Probe(lock)
		return held || err != nil
	}
	return slices.ContainsFunc(holders, func(h flock.Holder) bool {
		return !isThisBuild(filepath.Join("/proc", strconv.Itoa(h.PID), "exe"))
	})
}

// isThisBuild goes by size and mtime, as KeepBinary does.
func isThisBuild(program string) bool {
	self, selfErr := os.Stat("/proc/self/exe")
	other, err := os.Stat(program)
	return selfErr == nil && err == nil && other.Size() == self.Size() && other.ModTime().Equal(self.ModTime())
}
