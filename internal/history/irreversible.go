package history

import (
	"slices"
	"strings"

	"github.com/snapguard/snapguard/snap"
)

// An Irreversible is a command that reached where no snapshot does.
type Irreversible struct {
	// Command names its kind, such as "git push --force".
	Command string
	// Step is empty for the wrapped command itself, and for a step that has been dropped.
	Step snap.ID
}

// Irreversibles returns those of some sessions or steps, in order.
func Irreversibles(works ...Work) (found []Irreversible) {
	for _, w := range works {
		if w.Step != nil && w.Step.Span == w.Span {
			found = append(found, w.Step.Irreversibles()...)
			continue
		}
		inside := false
		for _, step := range w.Session.AllSteps() {
			if inside = inside || step.From.ID == w.From.ID; inside {
				found = append(found, step.Irreversibles()...)
			}
			if w.To != nil && step.To != nil && step.To.ID == w.To.ID {
				break
			}
		}
		if w.Step != nil || w.Session.To == nil {
			continue
		}
		for _, other := range irreversibles(w.Session.To.Step, "") {
			if !slices.ContainsFunc(found, func(known Irreversible) bool { return known.Command == other.Command }) {
				found = append(found, other)
			}
		}
	}
	return found
}

// Irreversibles returns the step's own.
func (s Step) Irreversibles() []Irreversible { return irreversibles(s.Step, s.From.ID) }

// Irreversibles returns those of the whole session.
func (s *Session) Irreversibles() []Irreversible {
	return Irreversibles(Work{Span: s.Span, Session: s})
}

func irreversibles(step snap.Step, id snap.ID) (found []Irreversible) {
	for command := range strings.SplitSeq(step.Irreversible, ", ") {
		if command != "" {
			found = append(found, Irreversible{command, id})
		}
	}
	return found
}
