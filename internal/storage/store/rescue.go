package store

import (
	"bytes"
	"io"
	"os"
	"path/filepath"

	"github.com/snapguard/snapguard/internal/sys/durable"
)

// Binary returns the path of the store's copy of snapguard.
func (s Store) Binary() string { return s.Path("bin", "snapguard") }

// ConfigCopy returns the path of the store's copy of the configuration file.
func (s Store) ConfigCopy() string { return s.Path("config.toml") }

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
	if disk, err := s.Disk(); err != nil || disk.Free-info.Size() < floor {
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
	own, failure := io.ReadAll(io.NewSectionReader(f, 0, int64(len(kept))))
	return err == nil && failure == nil && bytes.Equal(kept, own)
}

// KeepConfig copies the configuration into the store. A nil source, which is
// that of a missing or faulty file, leaves the last good copy in place.
func (s Store) KeepConfig(source []byte) error {
	if kept, err := os.ReadFile(s.ConfigCopy()); source == nil || err == nil && bytes.Equal(kept, source) {
		return nil
	}
	return s.Write(filepath.Base(s.ConfigCopy()), source)
}
