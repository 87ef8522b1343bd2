package agents

import (
	"encoding/json"
	"io"
)

// A Notice is one line for the person, and the same with advice for the model.
type Notice struct{ Person, Model string }

// An answer is what a hook prints after a tool call. It has no field by which an
// agent could be made to block or approve anything.
type answer struct {
	SystemMessage string       `json:"systemMessage,omitempty"`
	Specific      *eventAnswer `json:"hookSpecificOutput,omitempty"`
}

type eventAnswer struct {
	Event   string `json:"hookEventName"`
	Context string `json:"additionalContext"`
}

// Answer writes a notice as the agent takes it after an event of the kind After.
func (a *Agent) Answer(w io.Writer, e Event, n Notice) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(answer{SystemMessage: n.Person, Specific: &eventAnswer{e.Name, n.Model}})
}
