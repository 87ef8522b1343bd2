package repo

import (
	"encoding/json"
	"os"
	"time"

	"github.com/snapguard/snapguard/internal/storage/wire"
	"github.com/snapguard/snapguard/internal/sys/durable"
)

// A Note is the name of a small file in the store that holds a T, as JSON with a
// checksum. It may be lost or damaged at any time.
type Note[T any] string

// Read returns the zero value for a note that is missing or damaged.
func (n Note[T]) Read(r *Repo) T {
	var value, zero T
	sealed, err := os.ReadFile(r.store.Path(string(n)))
	data, sound := wire.CheckCRC(sealed)
	if err != nil || !sound || json.Unmarshal(data, &value) != nil {
		return zero
	}
	return value
}

// Write replaces the note, durably.
func (n Note[T]) Write(r *Repo, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return writeError(r.store.Write(string(n), wire.AppendCRC(data, 0)))
}

// Cache is Write for a note that is not worth a sync. It does not make a store that has gone.
func (n Note[T]) Cache(r *Repo, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return durable.WriteCache(r.store.Path("tmp"), r.store.Path(string(n)), wire.AppendCRC(data, 0))
}

// Remove removes the note, durably.
func (n Note[T]) Remove(r *Repo) error { return writeError(durable.Remove(r.store.Path(string(n)))) }

// sweptFile's mtime is when space was last given back.
const sweptFile = "swept"

// LastSweep returns the time that was last given to SetLastSweep, if there is one and
// no scrub is owed.
func (r *Repo) LastSweep() (at time.Time, known bool) {
	info, err := os.Stat(r.store.Path(sweptFile))
	if err != nil || r.owesScrub() {
		return time.Time{}, false
	}
	return info.ModTime(), true
}

// SetLastSweep notes when space was given back. If it fails, the next sweep comes early.
func (r *Repo) SetLastSweep(at time.Time) {
	path := r.store.Path(sweptFile)
	if os.WriteFile(path, nil, 0o600) == nil {
		_ = os.Chtimes(path, at, at)
	}
}
