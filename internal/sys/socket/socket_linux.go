package socket

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/sys/inode"
)

// Pair returns two connected sockets, which no program inherits unless it is given one.
func Pair() (a, b *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	return os.NewFile(uintptr(fds[0]), "socket"), os.NewFile(uintptr(fds[1]), "socket"), nil
}

// shortAddress returns an address that fits in a socket's 108 bytes, however long
// the path of its directory is. It is good until release is called.
func shortAddress(path string) (address string, release func(), err error) {
	dir := filepath.Dir(path)
	fd, err := unix.Open(dir, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", nil, &fs.PathError{Op: "open", Path: dir, Err: err}
	}
	return inode.FdPath(fd) + "/" + filepath.Base(path), func() { unix.Close(fd) }, nil
}

// Dial connects to the socket at path.
func Dial(ctx context.Context, path string) (net.Conn, error) {
	address, release, err := shortAddress(path)
	if err != nil {
		return nil, err
	}
	defer release()
	return new(net.Dialer).DialContext(ctx, "unix", address)
}

// A Listener is a socket in a directory.
type Listener struct {
	listener net.Listener
	release  func()
	closing  sync.Once
}

// Listen makes a socket at a path that no live process has. One that is there
// already is taken for a dead process's, and replaced.
func Listen(path string) (*Listener, error) {
	address, release, err := shortAddress(path)
	if err != nil {
		return nil, err
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		release()
		return nil, err
	}
	listener, err := net.Listen("unix", address)
	if err != nil {
		release()
		return nil, err
	}
	return &Listener{listener: listener, release: release}, nil
}

// Serve gives each connection to handle, which must close it, until Close.
func (l *Listener) Serve(handle func(net.Conn)) {
	for {
		conn, err := l.listener.Accept()
		switch {
		case err == nil:
			handle(conn)
		case errors.Is(err, net.ErrClosed):
			return
		default:
			time.Sleep(10 * time.Millisecond) // The process is out of descriptors, for now.
		}
	}
}

// Close removes the socket, even if its directory has been moved. It may be called again.
func (l *Listener) Close() {
	l.closing.Do(func() {
		_ = l.listener.Close() // A socket that stays only refuses connections.
		l.release()
	})
}
