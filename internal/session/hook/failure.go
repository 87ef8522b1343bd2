package hook

import (
	"os"
	"time"
)

const failureFile = "failure"

// NoteFailure keeps err for LastFailure, if the store can be written to.
func (d Dir) NoteFailure(err error) {
	if d.make() == nil {
		_ = os.WriteFile(d.path(failureFile), []byte(err.Error()), 0o600)
	}
}

// LastFailure returns what last went wrong in a hook and when, or "".
func (d Dir) LastFailure() (message string, at time.Time) {
	text, _ := os.ReadFile(d.path(failureFile))
	if info, err := os.Stat(d.path(failureFile)); err == nil {
		return string(text), info.ModTime()
	}
	return "", at
}
