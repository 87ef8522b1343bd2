package hook

// A command that an agent must not run asks whether it is inside a session. Below a wrap
// it always is. An agent that no wrap has started has a link while one of its calls runs.

import (
	"fmt"
	"os"
	"strings"

	"github.com/snapguard/snapguard/snap"
)

func linkOfCaller(pid int) string { return fmt.Sprintf("caller-%d%s", pid, linkSuffix) }

// trackCallers is for a session that has no wrap.
func (s *Server) trackCallers() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.callers = map[string]bool{}
	s.atClose(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.dropCallers()
	})
}

// noteCaller keeps the links of the agents' processes for as long as any call runs. It is called with mu held.
func (s *Server) noteCaller(pid int) {
	if !s.calls.isBusy() {
		s.dropCallers()
	} else if link := linkOfCaller(pid); s.callers != nil && pid != 0 && s.dir.link(link, socketOf(s.session.ID)) == nil {
		s.callers[link] = true
	}
}

func (s *Server) dropCallers() {
	for link := range s.callers {
		_ = os.Remove(s.dir.path(link)) // If it stays, it names a session that has ended.
	}
	clear(s.callers)
}

// Enclosing returns the sessions that this process runs inside. Some may have ended.
func (d Dir) Enclosing() (sessions []snap.ID) {
	for pid := range ancestors() {
		for _, link := range []string{linkOfProcess(int(pid)), linkOfCaller(int(pid))} {
			if socket, err := os.Readlink(d.path(link)); err == nil {
				sessions = append(sessions, snap.ID(strings.TrimSuffix(socket, socketSuffix)))
			}
		}
	}
	return sessions
}
