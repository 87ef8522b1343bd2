package session

import (
	"encoding/gob"
	"io"
	"sync"

	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/snap"
)

// A Request is what the user asked of wrap.
type Request struct {
	Command         []string
	NoHome, NoHooks bool
	// Flags are the common flags, for the helper and for printed commands.
	Flags []string
}

// An order goes from wrap to its helper. The first has the Request.
type order struct {
	Request Request
	// Poll asks for the Work done. The helper says nothing unasked that could fill
	// the socket of a stopped wrap.
	Poll bool
	// Hurry ends the wait for home.
	Hurry bool
	// Child is the command's process id, once it runs.
	Child int
	// Ended says that the command is over, and how to lay out the summary.
	Ended *term.Style
}

// A reply goes from the helper to wrap. Failure, Begun and Outcome each end a wait.
type reply struct {
	Work    *term.Work
	Say     string
	Waiting bool
	Sending bool
	Failure string
	Begun   *begun
	Outcome *Outcome
}

// begun says how to run the command.
type begun struct {
	Argv, Env []string
	// Nested is set if the session is an outer wrap's, and not this one's to end.
	Nested bool
}

// An Outcome is what there is to say once the command has ended.
type Outcome struct {
	Session snap.ID
	Summary string
	// Wiped is set if so much is gone that it should be offered back at once.
	Wiped bool
	// Busy is set if the helper has long work ahead.
	Busy bool
}

// A link is one end of the socket between the two processes. Both are the same
// program, so the format needs no version. It is gob, since JSON would change an
// argument that is not UTF-8.
type link[Out, In order | reply] struct {
	mu      sync.Mutex
	encoder *gob.Encoder
	// in is closed when the other process has gone.
	in chan In
}

func newLink[Out, In order | reply](socket io.ReadWriter) *link[Out, In] {
	l := &link[Out, In]{encoder: gob.NewEncoder(socket), in: make(chan In)}
	go func() {
		defer close(l.in)
		decoder := gob.NewDecoder(socket)
		for {
			var message In
			if decoder.Decode(&message) != nil {
				return
			}
			l.in <- message
		}
	}()
	return l
}

// send may be called from several goroutines. That the other process has gone
// shows when reading.
func (l *link[Out, In]) send(message Out) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = l.encoder.Encode(message)
}
