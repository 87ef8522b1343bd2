package history

import (
	"slices"

	"github.com/snapguard/snapguard/snap"
)

// StepsBetween returns the steps of a session from one to another, both included,
// whichever of the two came first.
func (t *Timeline) StepsBetween(first, last Work) ([]Work, error) {
	if first.Session != last.Session {
		return nil, &DifferentSessionsError{First: first.Session.ID, Second: last.Session.ID}
	}
	if t.Position(first.From) > t.Position(last.From) {
		first, last = last, first
	}
	whole := Span{From: first.From, To: last.To}
	if t.Position(first.To) > t.Position(last.To) {
		whole.To = first.To
	}
	var works []Work
	for _, step := range first.Session.AllSteps() {
		if t.Contains(whole, step.Span) {
			works = append(works, Work{Span: step.Span, Session: first.Session, Step: &step})
		}
	}
	return works, nil
}

// LastPrompt returns the tool calls that the session's last prompt led to, if any of
// them changed the workspace, and otherwise those of the last prompt that did.
func (s *Session) LastPrompt() ([]Work, error) {
	var works []Work
	for _, step := range slices.Backward(s.Steps()) {
		if step.Tool == "" {
			continue
		}
		if len(works) > 0 && (step.Prompt != works[0].Step.Prompt || step.PromptNumber != works[0].Step.PromptNumber) {
			break
		}
		works = append(works, Work{Span: step.Span, Session: s, Step: &step})
	}
	if len(works) == 0 || works[0].Step.Prompt == "" {
		return nil, &NoPromptError{Session: s.ID}
	}
	slices.Reverse(works)
	return works, nil
}

// A DifferentSessionsError refuses steps of two sessions where they must be of one.
type DifferentSessionsError struct{ First, Second snap.ID }

func (*DifferentSessionsError) Error() string { return "the steps are of different sessions" }

// A NoPromptError means that no prompt is known to have led to a session's changes.
type NoPromptError struct{ Session snap.ID }

func (*NoPromptError) Error() string { return "the session has no prompt that changed anything" }
