package hook

import (
	"errors"
	"net"
	"os"
	"time"
)

// A session that lets one call reach its deadline gets a mark beside its socket,
// which it removes when it takes up another request. While the mark is there, calls
// leave their request, to be counted as missed, and let the agent go on.
const (
	lateSuffix = ".late"
	// markGrace is how long a session that works again has to remove its mark.
	markGrace = 250 * time.Millisecond
)

var errLate = errors.New("no checkpoint was taken, because the session did not answer in time")

// lateMark returns the path of the mark for a socket, or for a link to one.
func (d Dir) lateMark(name string) string {
	if socket, err := os.Readlink(d.path(name)); err == nil {
		name = socket
	}
	return d.path(name + lateSuffix)
}

// limitWait makes conn fail at the deadline, or after markGrace if the mark is
// there and stays. The caller calls stop when it has done with conn.
func limitWait(conn net.Conn, mark string, deadline time.Time) (stop func()) {
	_ = conn.SetDeadline(deadline) // It fails only once closed.
	if !exists(mark) {
		return func() {}
	}
	timer := time.AfterFunc(markGrace, func() {
		if exists(mark) {
			_ = conn.SetDeadline(time.Now())
		}
	})
	return func() { timer.Stop() }
}

// hasLeft reports whether the hook has stopped waiting. One that has not skips
// the space, as any reader of JSON does.
func hasLeft(conn net.Conn) bool {
	_, err := conn.Write([]byte(" "))
	return err != nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// clearMark makes calls wait for the session again.
func (l *listener) clearMark() {
	_ = os.Remove(l.path + lateSuffix) // Usually there is none.
}
