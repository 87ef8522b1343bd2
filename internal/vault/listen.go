package vault

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"sync"
	"time"

	"github.com/coreos/go-systemd/v22/activation"

	"github.com/snapguard/snapguard/internal/sys/socket"
)

// Listen returns the socket that systemd has passed or, if there is none, makes one at
// path. Anyone may connect to it, since it is the server that tells users apart.
func Listen(ctx context.Context, path string) (*socket.Listener, error) {
	passed, err := activation.Listeners()
	if err != nil {
		return nil, err
	}
	if len(passed) == 1 && passed[0] != nil {
		return socket.Adopt(passed[0]), nil
	}
	if len(passed) > 0 {
		return nil, errors.New("systemd must pass one listening socket; set Accept=no and one ListenStream")
	}
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() != fs.ModeSocket {
		return nil, fmt.Errorf("%s is there already, and is not a socket", path)
	}
	if conn, err := socket.Dial(ctx, path); err == nil {
		conn.Close()
		return nil, fmt.Errorf("another server is listening on %s", path)
	}
	listener, err := socket.Listen(path)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o666); err != nil {
		listener.Close()
		return nil, err
	}
	return listener, nil
}

// ServeUser serves one user's connections until ctx ends, and closes the listener.
func (s *Server) ServeUser(ctx context.Context, listener *socket.Listener, uid uint32) {
	defer context.AfterFunc(ctx, listener.Close)()
	defer listener.Close()
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() {
		for tick := time.Tick(min(max(s.Hold/14, time.Second), time.Hour)); ctx.Err() == nil; {
			s.Tidy(ctx, false)
			select {
			case <-tick:
			case <-ctx.Done():
			}
		}
	})
	// As many may wait for a place as there are places.
	admitted := make(chan struct{}, 2*maxClients)
	s.repacks = true
	running.Go(func() { s.repackWhileIdle(ctx, func() bool { return len(admitted) == 0 }) })
	listener.Serve(func(conn net.Conn) {
		var refusal error = refuse(WrongUser, "it is the vault of user %d", uid)
		if peer, err := socket.PeerUID(conn); err == nil && peer == uid {
			select {
			case admitted <- struct{}{}:
				running.Go(func() {
					_ = s.Serve(ctx, conn) // It has been logged.
					<-admitted
				})
				return
			default:
				refusal = refuse(Busy, "%d clients are connected already", maxClients)
			}
		}
		_ = s.turnAway(conn, refusal)
		conn.Close()
	})
}

// connectedPair returns the two ends of a connection.
func connectedPair() (a, b *net.UnixConn, err error) {
	fileA, fileB, err := socket.Pair()
	if err != nil {
		return nil, nil, err
	}
	defer fileA.Close()
	defer fileB.Close()
	connA, err := net.FileConn(fileA)
	if err != nil {
		return nil, nil, err
	}
	connB, err := net.FileConn(fileB)
	if err != nil {
		connA.Close()
		return nil, nil, err
	}
	return connA.(*net.UnixConn), connB.(*net.UnixConn), nil
}

// ServeStream is Serve for a client on a pair of streams, which need have no deadlines.
func (s *Server) ServeStream(ctx context.Context, in io.Reader, out io.Writer) error {
	ours, theirs, err := connectedPair()
	if err != nil {
		return err
	}
	defer theirs.Close()
	go func() {
		_, _ = io.Copy(theirs, in) // However it ends, there are no more requests.
		_ = theirs.CloseWrite()
	}()
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		if _, err := io.Copy(out, theirs); err != nil {
			theirs.Close()
		}
	}()
	err = s.Serve(ctx, ours)
	select {
	case <-answered:
	case <-time.After(s.patience):
	case <-ctx.Done():
	}
	return err
}
