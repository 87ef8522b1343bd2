package socket

import (
	"errors"
	"net"

	"golang.org/x/sys/unix"
)

// Adopt returns a Listener for a socket that another process has made, and will remove.
func Adopt(listener net.Listener) *Listener { return &Listener{listener: listener, release: func() {}} }

// PeerUID returns the user who made the other end of a connection.
func PeerUID(conn net.Conn) (uint32, error) {
	local, ok := conn.(*net.UnixConn)
	if !ok {
		return 0, errors.New("the connection is not from this machine")
	}
	raw, err := local.SyscallConn()
	if err != nil {
		return 0, err
	}
	var peer *unix.Ucred
	failure := raw.Control(func(fd uintptr) { peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	if err := errors.Join(failure, err); err != nil {
		return 0, err
	}
	return peer.Uid, nil
}
