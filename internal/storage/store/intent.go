package store

import (
	"crypto/sha256"
	"encoding/hex"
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

// Intents returns the recorded intents. A damaged one is as good as none.
func (s Store) Intents() (intents []Intent) {
	files, _ := os.ReadDir(s.Path(intentDir)) // With no directory there are none.
	for _, f := range files {
		sealed, _ := os.ReadFile(s.Path(intentDir, f.Name())) // Decoding fails then.
		if i, ok := decodeIntent(sealed); ok {
			intents = append(intents, i)
		}
	}
	return intents
}

// Forget removes an intent, durably.
func (s Store) Forget(i Intent) error {
	if err := durable.Remove(s.Path(i.file())); err != nil {
		return err
	}
	return durable.SyncDir(s.Path(intentDir))
}
