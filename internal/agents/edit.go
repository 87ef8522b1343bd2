package agents

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const maxSettings = 1 << 20

// An Edit is a change to one file that has not been made yet.
type Edit struct {
	Path string
	// Old and New are nil where there is no file.
	Old, New []byte
	// ownDir, if set, is a directory above Path that goes once it is empty.
	ownDir string
}

// planFile returns nil if change leaves the file as it is.
func planFile(path string, change func(old []byte) ([]byte, error)) (*Edit, error) {
	old, err := readSettings(path)
	if err != nil {
		return nil, err
	}
	text, err := change(old)
	if err != nil {
		return nil, fmt.Errorf("%s is left alone: %w; mend it and try again", path, err)
	}
	if bytes.Equal(old, text) {
		return nil, nil
	}
	return &Edit{Path: path, Old: old, New: text}, nil
}

// readSettings returns nil if there is no such file.
func readSettings(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular() || info.Size() > maxSettings:
		return nil, fmt.Errorf("%s is left alone: it is not a regular file of at most 1 MiB", path)
	}
	return os.ReadFile(path)
}

// Apply makes the edit in one step, unless the file has changed since.
func (e *Edit) Apply() error {
	now, err := readSettings(e.Path)
	if err != nil {
		return err
	}
	if !bytes.Equal(now, e.Old) {
		return fmt.Errorf("%s has changed meanwhile and is left alone; try again", e.Path)
	}
	if e.New != nil {
		return e.write()
	}
	if err := os.Remove(e.Path); err != nil {
		return err
	}
	e.removeEmptyDirs()
	return nil
}

// removeEmptyDirs removes the directories from Path's up to ownDir, as far as they are empty.
func (e *Edit) removeEmptyDirs() {
	if e.ownDir == "" {
		return
	}
	for dir := filepath.Dir(e.Path); strings.HasPrefix(dir, e.ownDir); dir = filepath.Dir(dir) {
		if unix.Rmdir(dir) != nil {
			return
		}
	}
}

// write keeps the file's mode and owner, and the links that lead to it.
func (e *Edit) write() error {
	path, err := filepath.EvalSymlinks(e.Path)
	if errors.Is(err, fs.ErrNotExist) {
		if target, err := os.Readlink(e.Path); err == nil {
			return fmt.Errorf("%s is a symlink to %s, which is missing; make that file or remove the link", e.Path, target)
		}
		path, err = e.Path, os.MkdirAll(filepath.Dir(e.Path), 0o700)
	}
	if err != nil {
		return err
	}
	// A rename would replace a read-only file without complaint.
	err = unix.Access(path, unix.W_OK)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is read-only; make it writable, or make the edit by hand", path)
	}
	if info, err := os.Stat(path); err == nil && info.Sys().(*syscall.Stat_t).Nlink > 1 {
		return overwrite(path, e.New)
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".snapguard-")
	if err != nil {
		return err
	}
	defer temp.Close()
	_, err = temp.Write(e.New)
	if info, statErr := os.Stat(path); statErr == nil {
		owner := info.Sys().(*syscall.Stat_t)
		_ = temp.Chown(int(owner.Uid), int(owner.Gid)) // Only root may keep another's.
		err = errors.Join(err, temp.Chmod(info.Mode().Perm()))
	}
	err = errors.Join(err, temp.Sync())
	if err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temp.Name())
	}
	return err
}

// overwrite is for a file with hard links, which a rename would part from them.
func overwrite(path string, text []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Write(text); err != nil {
		return err
	}
	return errors.Join(file.Truncate(int64(len(text))), file.Sync())
}
