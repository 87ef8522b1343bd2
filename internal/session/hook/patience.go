package hook

import (
	"cmp"
	"errors"
	"net"
	"time"

	"github.com/snapguard/snapguard/internal/agents"
)

// A session that is behind with its reading tells a call to ask again. So a session that is
// at work can keep a call for longer than one that hangs, and still answers the others.
const (
	// patience is how long a hook waits in all, unless it was given a deadline. Agents allow it a minute.
	patience = 45 * time.Second
	askEvery = 20 * time.Millisecond
)

var errNotYet = errors.New("the session is not ready for a tool call")

// askPatiently sets the request's deadline and calls ask, for as long as that is put off.
func askPatiently(r *request, deadline time.Duration, ask func() error) error {
	end := time.Now().Add(deadline)
	if deadline == Deadline {
		end = time.Now().Add(patience)
	}
	for {
		left := time.Until(end)
		r.Deadline, r.CanWait = time.Now().Add(min(left, deadline)), left > deadline/2
		if err := ask(); !errors.Is(err, errNotYet) {
			return err
		}
		time.Sleep(askEvery)
	}
}

// orReadError returns the error to report for a request that has been sent. A call that
// could not be read must wait like any other.
func orReadError(err, readErr error) error {
	if errors.Is(err, errNotYet) {
		return err
	}
	return cmp.Or(readErr, err)
}

// putOff reports whether a request that a tool is about to run was told to ask again.
func (s *Server) putOff(conn net.Conn, r *request) bool {
	if r.Kind != agents.Before && r.Kind != tick || !s.session.IsBehind() {
		return false
	}
	if r.CanWait && sendReply(conn, reply{NotYet: true}) {
		return true
	}
	s.session.CutBacklog(r.Deadline)
	return false
}
