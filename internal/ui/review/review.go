// Package review is the terminal screen on which a user browses a session's
// steps and changes, and picks what to take back. It only picks: the caller
// plans, asks and applies.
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

// A Step is the whole session, or one of its steps. Its text is untrusted.
type Step struct {
	ID snap.ID
	// Call says what was done, and Prompt, if set, what it was done for.
	Call, Prompt string
	// PromptNumber tells apart two prompts that have the same text.
	PromptNumber int
	Undone       Undone
	// Before is the workspace just before it.
	Before Place
	// Irreversible is set if a command in it reached where no snapshot does.
	Irreversible bool
}

// Undone says how much of a step has been taken back already.
type Undone uint8

// The values of Undone.
const (
	NotUndone Undone = iota
	PartlyUndone
	WhollyUndone
)

// A Diff is what changed in a step, with the views to read patches from.
type Diff struct {
	*report.Changes
	From, To snap.View
}

// A Pick is something that the user marked. If it has neither Paths nor Hunks, it
// is a whole step.
type Pick struct {
	// First and Last are positions in Options.Steps. They differ only for hunks
	// of what a prompt's steps changed together.
	First, Last int
	// Paths are changed paths, and Hunks the files of which only some lines are marked.
	Paths []string
	Hunks map[string]Hunks
}

// Hunks are some of the changes to a text file.
type Hunks struct {
	// Left is the text that the step left, and Wanted that text without those changes.
	Left, Wanted []byte
}

// Options say what to review.
type Options struct {
	Title string
	// Steps are the whole session, and then its steps in order. First is the
	// position of the one to begin at.
	Steps []Step
	First int
	// Load compares the beginning of one step with the end of another, or of the
	// same. No two calls overlap.
	Load func(ctx context.Context, first, last int) (Diff, error)
	// Past reads a page of history. Calls may overlap.
	Past func(context.Context, Query) (Page, error)
	// Secrets shows their contents from the start.
	Secrets bool
}

// A Choice is what the user asked for on leaving the screen: one of these, or nothing.
type Choice struct {
	// Picks are to be taken back. They are in the order of the steps.
	Picks []Pick
	// BringBack is to be restored.
	BringBack *Place
}

// Run shows the screen on the terminal.
func Run(ctx context.Context, in, out *os.File, o Options) (Choice, error) {
	ctx, cancel := context.WithCancel(ctx)
	m := newModel(ctx, o, term.StyleFor(out))
	_, err := tea.NewProgram(m, tea.WithContext(ctx), tea.WithInput(in), tea.WithOutput(out),
		tea.WithWindowSize(m.style.Width, m.style.Height)).Run()
	// What still reads the store must end before the caller changes it.
	cancel()
	m.reading.Lock()
	defer m.reading.Unlock()
	if errors.Is(err, tea.ErrInterrupted) {
		return Choice{}, nil
	}
	return Choice{Picks: m.picks, BringBack: m.bringBack}, err
}
