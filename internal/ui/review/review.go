// Package review is the terminal screen on which a user browses a session's
// steps and changes, and picks what to take back. It only picks: the caller
// plans, asks and applies. It may import snap, report, flags and term.
package review

import (
	"context"
	"errors"
	"os"

	tea "charm.land/bubbletea/v2"

	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/snap"
)

// A Step is one row of the top pane. Its text is untrusted.
type Step struct {
	ID snap.ID
	// Call says what was done, and Prompt what it was done for.
	Call, Prompt string
	// Load compares the step's two ends. No two calls overlap.
	Load func(context.Context) (Diff, error)
}

// A Diff is what changed in a step, with the views to read patches from.
type Diff struct {
	*report.Changes
	From, To snap.View
}

// A Pick is what the user marked in one step.
type Pick struct {
	// Step is a position in Options.Steps.
	Step int
	// Paths are the changed paths to take back. Nil stands for the whole step.
	Paths []string
}

// Options say what to review.
type Options struct {
	Title string
	// Steps has at least one. First is the position of the one to begin at.
	Steps []Step
	First int
	// Secrets shows their contents from the start.
	Secrets bool
}

// Run shows the screen on the terminal. It returns the picks in the order of
// the steps, or none if the user left without asking to take anything back.
func Run(ctx context.Context, in, out *os.File, o Options) ([]Pick, error) {
	ctx, cancel := context.WithCancel(ctx)
	m := newModel(ctx, o, term.StyleFor(out))
	_, err := tea.NewProgram(m, tea.WithContext(ctx), tea.WithInput(in), tea.WithOutput(out),
		tea.WithWindowSize(m.style.Width, m.style.Height)).Run()
	// What still reads the store must end before the caller changes it.
	cancel()
	m.reading.Lock()
	defer m.reading.Unlock()
	if errors.Is(err, tea.ErrInterrupted) {
		return nil, nil
	}
	return m.picks, err
}
