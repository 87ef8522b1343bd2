package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"

	"github.com/snapguard/snapguard/internal/sys/durable"
)

// Binary returns the path of the store's copy of snapguard.
func (s Store) Binary() string { return s.Path("bin", "snapguard") }

// ConfigCopy returns the path of the store's copy of the configuration file.
func (s Store) ConfigCopy() string { return s.Path("config.toml") }

// namedConfigDir holds a copy of each configuration file that was named with --config.
const namedConfigDir = "configs"

// NamedConfigCopy returns the path of the store's copy of a configuration file
// that the user named. It is apart from ConfigCopy, which a run with another
// file must not replace.
func (s Store) NamedConfigCopy(file string) string {
	sum := sha256.Sum256([]byte(file))
	return s.Path(namedConfigDir, hex.EncodeToString(sum[:12])+".toml")
}

// NamedConfigCopies returns the paths of all such copies.
func (s Store) NamedConfigCopies() ([]string, error) {
	files, err := s.list(namedConfigDir)
	var paths []string
	for _, f := range files {
		paths = append(paths, s.Path(namedConfigDir, f.Name()))
	}
	return paths, err
}

// KeepBinary copies the running program into the store, if the copy there is
// another and that leaves at least floor bytes free. Unless thorough, it goes by
// size and mtime.
func (s Store) KeepBinary(floor int64, thorough bool) error {
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer self.Close()
	info, err := self.Stat()
	if err != nil {
		return err
	}
	kept, err := os.Stat(s.Binary())
	if err == nil && kept.Size() == info.Size() && kept.ModTime().Equal(info.ModTime()) && kept.Mode()&0o100 != 0 {
		if !thorough || sameBytes(self, s.Binary()) {
			return nil
		}
	}
	disk, err := s.Disk()
	if err != nil || disk.Free-info.Size() < floor {
		return err
	}
	for _, dir := range []string{s.Path(tmpDir), filepath.Dir(s.Binary())} {
		if err := durable.MkdirAll(dir); err != nil {
			return err
		}
	}
	if err := durable.Write(s.Path(tmpDir), s.Binary(), self, 0o700); err != nil {
		return err
	}
	return os.Chtimes(s.Binary(), info.ModTime(), info.ModTime())
}

func sameBytes(f *os.File, path string) bool {
	kept, err := os.ReadFile(path)
	if err != nil {
		return false
	}
	own, err := io.ReadAll(io.NewSectionReader(f, 0, int64(len(kept))))
	return err == nil && bytes.Equal(kept, own)
}

// KeepConfig copies a configuration into the store. named is the path of the file
// if the user named it, or "". A nil source, which is that of a missing or faulty
// file, leaves the last good copy in place.
func (s Store) KeepConfig(named string, source []byte) error {
	if source == nil {
		return nil
	}
	path := s.ConfigCopy()
	if named != "" {
		path = s.NamedConfigCopy(named)
	}
	kept, err := os.ReadFile(path)
	if err == nil && bytes.Equal(kept, source) {
		return nil
	}
	for _, dir := range []string{s.Path(tmpDir), filepath.Dir(path)} {
		if err := durable.MkdirAll(dir); err != nil {
			return err
		}
	}
	return durable.Write(s.Path(tmpDir), path, bytes.NewReader(source), 0o600)
}
