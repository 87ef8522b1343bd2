// Package hook carries an agent's events to the session that they belong to.
// The hook that an agent runs is only a client. The process that holds the
// session, be it wrap's helper or a keeper that the hook has started, takes the
// checkpoints, one at a time. It imports capture, upkeep and agents.
package hook

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/agents"
)

// A request and its reply are one line of JSON each.
type request struct {
	agents.Event
	// PID is the agent's process, or zero.
	PID int
	// Sent is when the hook started, and Deadline when it stops waiting.
	Sent, Deadline time.Time
}

// maxRequest leaves room for the longest input of a tool, with every byte escaped.
const maxRequest = 64 << 20

type reply struct {
	// Elsewhere says that the event is not for this session.
	Elsewhere bool
}

// tick is the kind of a request for a timed checkpoint.
const tick agents.Kind = "tick"

// A Dir is the directory of a store that holds the sessions' sockets, and the
// files that attach a hook for one run.
type Dir string

// In returns the Dir of a store, given the directory that holds its data.
func In(storeDir string) Dir { return Dir(filepath.Join(storeDir, "hooks")) }

func (d Dir) path(name string) string { return filepath.Join(string(d), name) }

// nameFor names something that belongs to one agent in one directory.
func nameFor(agent, dir, suffix string) string {
	sum := sha256.Sum256([]byte(dir))
	return fmt.Sprintf("%s-%x%s", agent, sum[:8], suffix)
}

// reach calls use with a short address for a socket, since one can have only 108 bytes.
func reach[T any](d Dir, name string, use func(string, *net.UnixAddr) (T, error)) (socket T, err error) {
	fd, err := unix.Open(string(d), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return socket, &fs.PathError{Op: "open", Path: string(d), Err: err}
	}
	defer unix.Close(fd)
	return use("unix", &net.UnixAddr{Name: fmt.Sprintf("/proc/self/fd/%d/%s", fd, filepath.Base(name))})
}

func (d Dir) dial(name string) (*net.UnixConn, error) {
	return reach(d, name, func(network string, to *net.UnixAddr) (*net.UnixConn, error) { return net.DialUnix(network, nil, to) })
}

func (d Dir) make() error {
	if err := os.Mkdir(string(d), 0o700); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// A listener is a socket with its path.
type listener struct {
	*net.UnixListener
	path    string
	closing sync.Once
}

// listen takes a name that no live process has.
func (d Dir) listen(name string) (*listener, error) {
	if err := d.make(); err != nil {
		return nil, err
	}
	_ = os.Remove(d.path(name)) // One that was killed may have left it.
	l, err := reach(d, name, net.ListenUnix)
	if err != nil {
		return nil, err
	}
	l.SetUnlinkOnClose(false) // The short address is no longer valid.
	return &listener{UnixListener: l, path: d.path(name)}, nil
}

func (l *listener) close() {
	l.closing.Do(func() {
		_ = os.Remove(l.path) // If it stays, it only refuses calls.
		l.clearMark()
		_ = l.Close()
	})
}

// hasDir reports whether the socket's directory is still there.
func (l *listener) hasDir() bool {
	_, err := os.Lstat(filepath.Dir(l.path))
	return !errors.Is(err, fs.ErrNotExist)
}
