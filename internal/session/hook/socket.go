// Package hook carries an agent's events to the session that they belong to.
// The hook that an agent runs is only a client. The process that runs the
// session, be it wrap's helper or a host that the hook has started, takes the
// checkpoints, one at a time.
package hook

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/sys/socket"
	"github.com/snapguard/snapguard/snap"
)

// A request and its reply are one line of JSON each. The hook may be of another
// version than the session, so fields are only ever added.
type request struct {
	agents.Event
	// PID is the agent's process, or zero.
	PID int
	// Sent is when the hook started, and Deadline when it stops waiting.
	Sent, Deadline time.Time
	// CanWait says that the hook will ask again if it is told NotYet.
	CanWait bool
	// Tell asks for a notice after the reply, and notice is the one that came.
	Tell   bool `json:",omitzero"`
	notice agents.Notice
}

// maxRequest leaves room for the longest input of a tool, with every byte escaped.
const maxRequest = 64 << 20

type reply struct {
	// Elsewhere says that the event is not for this session.
	Elsewhere bool
	// NotYet says that the session has reading to finish before a tool may run.
	NotYet bool
}

// tick is the kind of a request for a timed checkpoint.
const tick agents.Kind = "tick"

// A Dir is the directory of a store that holds the sessions' sockets, and the
// files that attach a hook for one run.
type Dir string

// In returns the Dir of a store, given the directory that holds its data.
func In(storeDir string) Dir { return Dir(filepath.Join(storeDir, "hooks")) }

// path never leads out of the directory, though a name may come from the environment.
func (d Dir) path(name string) string { return filepath.Join(string(d), filepath.Base(name)) }

// The names in a Dir end in these. A link leads to a socket.
const socketSuffix, linkSuffix = ".sock", ".link"

func socketOf(session snap.ID) string { return string(session) + socketSuffix }

// nameFor names something that belongs to one agent in one directory.
func nameFor(agent, dir, suffix string) string {
	sum := sha256.Sum256([]byte(dir))
	return fmt.Sprintf("%s-%x%s", agent, sum[:8], suffix)
}

// make does not make the store, which may have been removed on purpose.
func (d Dir) make() error {
	err := os.Mkdir(string(d), 0o700)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// A listener is a socket with its path.
type listener struct {
	*socket.Listener
	path string
}

// listen takes a name that no live process has.
func (d Dir) listen(name string) (*listener, error) {
	if err := d.make(); err != nil {
		return nil, err
	}
	l, err := socket.Listen(d.path(name))
	if err != nil {
		return nil, err
	}
	return &listener{Listener: l, path: d.path(name)}, nil
}

// hasDir reports whether the socket's directory is still there.
func (l *listener) hasDir() bool {
	_, err := os.Lstat(filepath.Dir(l.path))
	return !errors.Is(err, fs.ErrNotExist)
}
