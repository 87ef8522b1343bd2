package review

import (
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/textfmt"
)

// An entry is a row of the steps pane, with what is known of it so far. It is the
// whole session, a prompt or a step.
type entry struct {
	// steps are positions in Options.Steps. Only a prompt has more than one.
	steps    []int
	isPrompt bool
	// nested says that a prompt's row stands for this step too.
	nested bool

	// tree is dropped when the user moves on, unless it has marks.
	tree  *tree
	marks tally
	// brief and flagged outlast the tree.
	loaded, flagged bool
	brief           string
	err             error
}

func (e *entry) last() int { return e.steps[len(e.steps)-1] }

// newEntries puts a row for each prompt above the first of its steps. A step with no
// prompt, such as the user's own edit between two calls, belongs to none.
func newEntries(steps []Step) []entry {
	var entries []entry
	prompt := -1
	for i, step := range steps {
		if step.Prompt != "" {
			if prompt < 0 || !samePrompt(steps[entries[prompt].steps[0]], step) {
				prompt = len(entries)
				entries = append(entries, entry{isPrompt: true})
			}
			entries[prompt].steps = append(entries[prompt].steps, i)
		}
		entries = append(entries, entry{steps: []int{i}, nested: step.Prompt != ""})
	}
	return entries
}

func samePrompt(a, b Step) bool { return a.Prompt == b.Prompt && a.PromptNumber == b.PromptNumber }

// entryOf returns the position of a step's own row.
func entryOf(entries []entry, step int) int {
	return slices.IndexFunc(entries, func(e entry) bool { return !e.isPrompt && e.steps[0] == step })
}

// label returns the text of an entry's row, safe to print.
func (m *model) label(e *entry) string {
	step := m.steps[e.steps[0]]
	oneLine := func(text string) string { return textfmt.Clean(strings.Join(strings.Fields(text), " ")) }
	if e.isPrompt {
		return m.style.Bold("Prompt: ") + oneLine(step.Prompt)
	}
	label := m.style.Dim(string(step.ID)) + "  " + oneLine(step.Call)
	if e.nested {
		return "  " + label
	}
	return label
}

// undone says how much of an entry's steps has been taken back.
func (m *model) undone(e *entry) Undone {
	first := m.steps[e.steps[0]].Undone
	if slices.ContainsFunc(e.steps, func(i int) bool { return m.steps[i].Undone != first }) {
		return PartlyUndone
	}
	return first
}
