package store

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/snapguard/snapguard/internal/storage/wire"
	"github.com/snapguard/snapguard/internal/sys/durable"
	"github.com/snapguard/snapguard/snap"
)

const intentDir = "restores"

// An Intent is a restore that has begun and not ended.
type Intent struct {
	// Command is what was asked for, in a form that is the same when it is asked again.
	Command string
	Source  snap.ID
	Paths   []string
	Began   time.Time
}

func (i *Intent) file() string {
	sum := sha256.Sum256([]byte(i.Command))
	return filepath.Join(intentDir, hex.EncodeToString(sum[:12]))
}

func (i *Intent) encode() []byte {
	var w wire.Writer
	w.String(i.Command)
	w.String(string(i.Source))
	w.Int(i.Began.UnixNano())
	w.Count(len(i.Paths))
	for _, path := range i.Paths {
		w.String(path)
	}
	return wire.AppendCRC(w, 0)
}

func decodeIntent(sealed []byte) (Intent, bool) {
	data, ok := wire.CheckCRC(sealed)
	r := wire.NewReader(string(data))
	i := Intent{Command: r.String(), Source: snap.ID(r.String()), Began: time.Unix(0, r.Int())}
	for range r.Count(1) {
		i.Paths = append(i.Paths, r.String())
	}
	return i, ok && r.Err() == nil
}

// Intend records an intent, durably.
func (s Store) Intend(i Intent) error {
	if err := durable.MkdirAll(s.Path(intentDir)); err != nil {
		return err
	}
	return s.Write(i.file(), i.encode())
}

// ReadIntents returns the recorded intents. With an error, there may be more
// than it returns. A damaged file counts as an error only if it was written
// after since, because no later command can mend it.
func (s Store) ReadIntents(since time.Time) (intents []Intent, failures error) {
	files, failures := s.list(intentDir)
	for _, f := range files {
		path := s.Path(intentDir, f.Name())
		sealed, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue // The restore has just finished.
		}
		if err != nil {
			failures = errors.Join(failures, err)
			continue
		}
		intent, sound := decodeIntent(sealed)
		if sound {
			intents = append(intents, intent)
			continue
		}
		info, err := f.Info()
		if err != nil || info.ModTime().After(since) {
			failures = errors.Join(failures, fmt.Errorf("%s is damaged; remove it if no restore is left to finish", path))
		}
	}
	return intents, failures
}

// Intents is ReadIntents for callers that delete nothing on the answer.
func (s Store) Intents() []Intent {
	intents, _ := s.ReadIntents(time.Time{}) // Those that were found can still be resumed.
	return intents
}

// Forget removes an intent, durably.
func (s Store) Forget(i Intent) error {
	if err := durable.Remove(s.Path(i.file())); err != nil {
		return err
	}
	return durable.SyncDir(s.Path(intentDir))
}
