// Package durable writes files so that a power cut leaves the old one or the
// new one. It imports only the standard library.
package durable

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// SyncDir makes the names in a directory survive a power cut.
func SyncDir(dir string) error {
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer d.Close()
	return d.Sync()
}

// MkdirAll makes a private directory and its parents, durably. A parent that
// cannot be read cannot be synced either, and is passed over.
func MkdirAll(dir string) error {
	if info, err := os.Stat(dir); err == nil && info.IsDir() {
		return nil
	}
	parent := filepath.Dir(dir)
	if _, err := os.Stat(parent); errors.Is(err, fs.ErrNotExist) {
		if err := MkdirAll(parent); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := SyncDir(parent); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return nil
}

// A Temp is a file that gets its name once it is whole.
type Temp struct{ *os.File }

// Create starts a private file in the directory tmp.
func Create(tmp string) (Temp, error) {
	f, err := os.CreateTemp(tmp, ".tmp-")
	return Temp{f}, err
}

// Keep syncs the file and renames it to path. The caller syncs path's
// directory. On failure the file is removed.
func (t Temp) Keep(path string) error {
	err := t.Sync()
	if err == nil {
		err = os.Rename(t.Name(), path)
	}
	if err != nil {
		t.Discard()
		return err
	}
	return t.Close()
}

// Discard removes the file. One that stays is collected later.
func (t Temp) Discard() {
	t.Close()
	_ = os.Remove(t.Name())
}

// Write replaces path with what r holds, by way of a file in the directory tmp.
func Write(tmp, path string, r io.Reader, mode fs.FileMode) error {
	t, err := Create(tmp)
	if err != nil {
		return err
	}
	if _, err = io.Copy(t.File, r); err == nil {
		err = t.Chmod(mode)
	}
	if err != nil {
		t.Discard()
		return err
	}
	if err := t.Keep(path); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(path))
}

// WriteCache replaces path without syncing, for a file that carries a checksum
// and can be done without.
func WriteCache(tmp, path string, data []byte) error {
	t, err := Create(tmp)
	if err != nil {
		return err
	}
	_, err = t.Write(data)
	if err = errors.Join(err, t.Close()); err == nil {
		err = os.Rename(t.Name(), path)
	}
	if err != nil {
		t.Discard()
	}
	return err
}

// Remove removes a file that may be gone already.
func Remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
