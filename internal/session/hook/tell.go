package hook

// A hook that can speak reads on after the reply to the end of a call. The session
// then sends it a notice, if steps have lost something, and closes the connection.
// So it does not matter which of two hooks ended the step, and only one gets the notice.

import (
	"context"
	"encoding/json"
	"fmt"
	"net"

	"github.com/snapguard/snapguard/internal/agents"
)

// A Teller returns what there is to say of the steps before the one of this number
// that it has not yet been asked about. A notice that comes with an error still holds.
type Teller func(ctx context.Context, current int) (agents.Notice, error)

// tell is called with mu held.
func (s *Server) tell(conn net.Conn, r *request) {
	if !r.Tell || s.teller == nil || hasLeft(conn) {
		return
	}
	ctx, cancel := context.WithDeadline(s.ctx, r.Deadline)
	defer cancel()
	notice, err := s.teller(ctx, s.recorder.Current().Number)
	if err != nil && s.ctx.Err() == nil {
		s.warn(fmt.Errorf("a step could not be checked for losses while the agent ran: %w", err))
	}
	if notice != (agents.Notice{}) {
		_ = json.NewEncoder(conn).Encode(notice) // If the hook has left, the summary still tells.
	}
}
