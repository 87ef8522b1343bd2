package capture

// An agent need not wait for reading that only its next tool call depends on. There are
// two such backlogs: home at the start (early.go), and large files after a call (later.go).

import (
	"context"
	"time"
)

// A backlog is reading that goes on while the agent does. A session has at most one.
type backlog struct {
	done chan struct{}
	// stop, if set, has it begin no further file, and abort has it give up those that it is reading.
	stop, abort context.CancelFunc
}

// IsBehind reports whether a tool call should wait before it asks for its checkpoint.
func (s *Session) IsBehind() bool {
	b := s.backlog.Load()
	return b != nil && !isClosed(b.done)
}

// AwaitBacklog waits until the session is no longer behind, or ctx has ended.
func (s *Session) AwaitBacklog(ctx context.Context) {
	if b := s.backlog.Load(); b != nil {
		select {
		case <-b.done:
		case <-ctx.Done():
		}
	}
}

// CutBacklog is for a call that can wait no longer. What is left is then read as of the
// moment before the call, so that whatever the call changes first is a gap.
func (s *Session) CutBacklog(deadline time.Time) {
	if b := s.backlog.Load(); b != nil && b.stop != nil {
		b.stop()
		defer time.AfterFunc(time.Until(deadline)/3, b.abort).Stop()
		<-b.done
	}
}
