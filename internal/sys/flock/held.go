package flock

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Probe reports whether a process holds an exclusive lock on the file. Nobody
// holds a file that does not exist. Any other failure leaves the answer unknown.
func Probe(path string) (held bool, err error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer file.Close()
	err = unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return true, nil
	}
	if err != nil {
		return false, &fs.PathError{Op: "lock", Path: path, Err: err}
	}
	return false, nil
}

// Held is Probe for callers that delete nothing on the answer: unknown counts as not held.
func Held(path string) bool {
	held, err := Probe(path)
	return held && err == nil
}
