package service

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/snapguard/snapguard/internal/textfmt"
)

// RootOwnedBinary returns a path of this program that only root can change, and
// copies it to one if need be.
func RootOwnedBinary(home string) (string, error) {
	if path, ok := SystemBinary(home); ok && onlyRootCanChange(path) == nil {
		return path, nil
	}
	path, err := CopyBinary()
	if err != nil {
		return "", err
	}
	return path, onlyRootCanChange(path)
}

// onlyRootCanChange checks a file and each directory on the way to it.
func onlyRootCanChange(path string) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	for ; path != "/"; path = filepath.Dir(path) {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		if info.Sys().(*syscall.Stat_t).Uid != 0 || info.Mode()&0o022 != 0 {
			word := textfmt.Command([]string{path})
			return fmt.Errorf("others than root can change %s, and so the program that keeps the vault.\n  Close it with: chown root %s && chmod go-w %s", textfmt.Quote(path), word, word)
		}
	}
	return nil
}
