package hook

// Some agents run their hooks with an empty environment. So beside its socket a
// session has a link that is named after the process of its wrap, which is an
// ancestor of every hook that it should hear from.

import (
	"fmt"
	"iter"
	"os"

	"github.com/snapguard/snapguard/internal/sys/proc"
)

func linkOfProcess(pid int) string { return fmt.Sprintf("pid-%d%s", pid, linkSuffix) }

// AnswerDescendants lets the hooks that run below a process find the session,
// whatever their environment, until Close.
func (s *Server) AnswerDescendants(pid int) {
	link := linkOfProcess(pid)
	if err := s.dir.link(link, socketOf(s.session.ID)); err != nil {
		return // Hooks that keep their environment still find the session.
	}
	s.atClose(func() {
		_ = os.Remove(s.dir.path(link)) // If it stays, it leads nowhere.
	})
}

// wraps yields the sockets of the wraps that the hook runs under: the one that its
// environment names, and then those of its ancestors, the nearest first.
func (c Call) wraps() iter.Seq2[Dir, string] {
	return func(yield func(Dir, string) bool) {
		if c.Session != "" && !yield(c.SessionStore, socketOf(c.Session)) {
			return
		}
		for pid := range ancestors() {
			socket, err := os.Readlink(c.Store.path(linkOfProcess(int(pid))))
			if err == nil && !yield(c.Store, socket) {
				return
			}
		}
	}
}

// ancestors yields this process's parent, that one's parent, and so on.
func ancestors() iter.Seq[proc.Process] {
	return func(yield func(proc.Process) bool) {
		p := proc.Process(os.Getppid())
		for p > 0 {
			if !yield(p) {
				return
			}
			status, err := p.Status()
			if err != nil {
				return
			}
			p = status.Parent
		}
	}
}
