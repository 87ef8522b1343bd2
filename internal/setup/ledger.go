package setup

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/sys/durable"
)

// A ledger is what setup has installed, and what was there before. It is not in the
// store, so that a removal works after a purge too.
type ledger struct {
	Entries []*entry `json:"entries"`
	// Dirs are the directories that were not there before.
	Dirs []string `json:"dirs"`

	path string
}

// A key names a part, and the directory that it was installed in.
type key struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
	Dir  string `json:"dir"`
}

type entry struct {
	key
	// Earlier says that the user had the hook already, and setup only brought it up to date.
	Earlier bool `json:"earlier,omitempty"`
	// Originals and Written go by path. Written is the text that setup put there.
	Originals map[string]original `json:"originals"`
	Written   map[string]string   `json:"written"`
}

// An original tells what a file was before setup, by how that differs from the file with
// snapguard's part cut out of it, the bare file. Mostly that is in nothing, or in a last
// newline. So the ledger has no copy of the keys that settings can hold.
type original struct {
	// BareSum is the checksum of the bare file. With another, the user has edited it since.
	BareSum string `json:"bare_sha256"`
	Existed bool   `json:"existed"`
	// Middle was between the first Head and the last Tail bytes of the bare file.
	Head   uint   `json:"head"`
	Tail   uint   `json:"tail"`
	Middle []byte `json:"middle,omitempty"`
}

func checksum(text []byte) string { return fmt.Sprintf("%x", sha256.Sum256(text)) }

func newOriginal(old, bare []byte) original {
	shorter := min(len(old), len(bare))
	head, tail := 0, 0
	for head < shorter && old[head] == bare[head] {
		head++
	}
	for head+tail < shorter && old[len(old)-1-tail] == bare[len(bare)-1-tail] {
		tail++
	}
	return original{BareSum: checksum(bare), Existed: old != nil, Head: uint(head), Tail: uint(tail), Middle: old[head : len(old)-tail]}
}

// from returns the file as it was, which is nil if there was none, unless the user has edited it.
func (o original) from(bare []byte) (old []byte, ok bool) {
	size := uint(len(bare))
	switch {
	case o.BareSum != checksum(bare) || o.Head > size || o.Tail > size:
		return nil, false
	case !o.Existed:
		return nil, true
	}
	return bytes.Join([][]byte{bare[:o.Head], o.Middle, bare[size-o.Tail:]}, nil), true
}

func readLedger(home string) (*ledger, error) {
	if home == "" {
		return nil, errors.New("HOME is not set to an absolute path, so there is nothing to set up or to remove; set it")
	}
	// Not by XDG_STATE_HOME: the ledger is what finds the rest when variables have changed.
	l := &ledger{path: filepath.Join(home, ".local/state/snapguard-setup.json")}
	data, err := os.ReadFile(l.path)
	if errors.Is(err, fs.ErrNotExist) {
		return l, nil
	}
	if err == nil {
		err = l.decode(data)
	}
	if err != nil {
		return nil, fmt.Errorf("%s, which says what setup has changed, cannot be read: %w.\n  Restore it, or delete it; hooks and a service that are there then count as your own", l.path, err)
	}
	return l, nil
}

func (l *ledger) decode(data []byte) error {
	if err := json.Unmarshal(data, l); err != nil {
		return err
	}
	for _, e := range l.Entries {
		if e == nil || e.Originals == nil || e.Written == nil || !filepath.IsAbs(e.Dir) {
			return errors.New("an entry is incomplete")
		}
	}
	return nil
}

// find returns nil if setup has not installed that part.
func (l *ledger) find(k key) *entry {
	for _, e := range l.Entries {
		if e.key == k {
			return e
		}
	}
	return nil
}

// claim returns the entry of a part, which it adds if need be.
func (l *ledger) claim(k key) *entry {
	e := l.find(k)
	if e == nil {
		e = &entry{key: k, Originals: map[string]original{}, Written: map[string]string{}}
		l.Entries = append(l.Entries, e)
	}
	return e
}

// written returns what setup put into a file, or "".
func (l *ledger) written(k key, path string) string {
	if e := l.find(k); e != nil {
		return e.Written[path]
	}
	return ""
}

// save writes the ledger, with the directories that are about to be made for some files.
func (l *ledger) save(files ...string) error {
	for _, file := range append(files, l.path) {
		for dir := filepath.Dir(file); !paths.MayExist(dir); dir = filepath.Dir(dir) {
			l.Dirs = append(l.Dirs, dir)
		}
	}
	slices.Sort(l.Dirs)
	l.Dirs = slices.Compact(l.Dirs)
	data, err := json.MarshalIndent(l, "", "  ")
	if err == nil {
		err = durable.MkdirAll(filepath.Dir(l.path))
	}
	if err == nil {
		err = durable.Write(filepath.Dir(l.path), l.path, bytes.NewReader(data), 0o600)
	}
	if err != nil {
		return fmt.Errorf("what setup changes cannot be noted down in %s: %w", l.path, err)
	}
	return nil
}

// keepOnly drops the other entries, and the directories that are empty. With its last
// entry the ledger goes too.
func (l *ledger) keepOnly(keep func(*entry) bool) error {
	l.Entries = slices.DeleteFunc(l.Entries, func(e *entry) bool { return !keep(e) })
	var err error
	if len(l.Entries) > 0 {
		err = l.save()
	} else if paths.MayExist(l.path) {
		err = os.Remove(l.path)
	}
	for _, dir := range slices.Backward(l.Dirs) {
		_ = syscall.Rmdir(dir) // One that holds anything stays.
	}
	return err
}
