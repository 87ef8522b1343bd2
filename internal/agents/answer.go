package agents

import (
	"fmt"
	"io"
)

// A Notice is one line for the person, and the same with advice for the model.
type Notice struct{ Person, Model string }

// Answer writes a notice as the agent takes it after an event of the kind After.
// No answer has a field by which an agent could be made to block or approve anything.
func (a *Agent) Answer(w io.Writer, e Event, n Notice) error {
	if e.From != nil {
		a = e.From
	}
	answer := a.answer
	if answer == nil {
		answer = commonAnswer
	}
	_, err := fmt.Fprintln(w, answer(e, n))
	return err
}

func commonAnswer(e Event, n Notice) string {
	const form = `{"systemMessage":%s,"hookSpecificOutput":{"hookEventName":%s,"additionalContext":%s}}`
	return fmt.Sprintf(form, literal(n.Person), literal(e.Name), literal(n.Model))
}
