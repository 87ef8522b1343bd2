package report

import (
	"strings"

	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/snap"
)

// A verb is what the text views say happened to a path.
type verb int

const (
	modified verb = iota
	added
	deleted
	renamed
	retyped
	metadata
	verbs
)

// A wording names the verbs, for what has happened or for what is planned.
type wording struct {
	names [verbs]string
	// mixed stands for several verbs, and infix goes between a number and a name.
	mixed, infix string
	width        int
}

var (
	past    = wording{[verbs]string{"modified", "added", "deleted", "renamed", "replaced", "metadata"}, "changed", " ", 8}
	planned = wording{[verbs]string{"revert", "bring back", "remove", "rename", "replace", "reset"}, "change", " to ", 10}
)

func (c *Changes) wording() wording {
	if c.Plan {
		return planned
	}
	return past
}

func verbOf(t snap.ChangeType) verb {
	switch t {
	case snap.Added:
		return added
	case snap.Deleted:
		return deleted
	case snap.Retyped:
		return retyped
	case snap.Metadata:
		return metadata
	}
	return modified
}

func (w wording) paint(style term.Style, v verb) string {
	word := textfmt.Pad(w.names[v], w.width)
	switch v {
	case added:
		return style.Green(word)
	case deleted:
		return style.Red(word)
	}
	return word
}

// counts are changes as people count them: a directory that came or went counts
// as the files in it, or as one if it had none.
type counts struct {
	by [verbs]int32 // There is one of these for each change, so it is kept small.
	// files leaves out the directories.
	files int64
	lines LineCount
}

func (t *counts) add(o counts) {
	for v, n := range o.by {
		t.by[v] += n
	}
	t.files += o.files
	t.lines.Added += o.lines.Added
	t.lines.Removed += o.lines.Removed
}

func (t counts) total() (sum int64) {
	for _, n := range t.by {
		sum += int64(n)
	}
	return sum
}

// only returns the verb that is true of all the changes, if there is one.
func (t counts) only() (verb, bool) {
	for v, n := range t.by {
		if int64(n) == t.total() {
			return verb(v), true
		}
	}
	return 0, false
}

func (w wording) count(t counts) string {
	var parts []string
	for v, n := range t.by {
		if n > 0 {
			parts = append(parts, textfmt.Number(int64(n))+w.infix+w.names[v])
		}
	}
	return strings.Join(parts, ", ")
}
