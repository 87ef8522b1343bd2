package report

import (
	"strings"

	"github.com/snapguard/snapguard/internal/term"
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

var verbNames = [verbs]string{"modified", "added", "deleted", "renamed", "replaced", "metadata"}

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

func (v verb) paint(style term.Style) string {
	word := term.Pad(verbNames[v], len("modified"))
	switch v {
	case added:
		return style.Green(word)
	case deleted:
		return style.Red(word)
	}
	return word
}

// A tally counts changes as people would: a directory that came or went counts
// as the files in it, or as one if it had none.
type tally struct {
	by [verbs]int64
	// files leaves out the directories.
	files int64
	lines LineCount
}

func (t *tally) add(o tally) {
	for v, n := range o.by {
		t.by[v] += n
	}
	t.files += o.files
	t.lines.Added += o.lines.Added
	t.lines.Removed += o.lines.Removed
}

func (t tally) total() (sum int64) {
	for _, n := range t.by {
		sum += n
	}
	return sum
}

// only returns the verb that is true of all the changes, if there is one.
func (t tally) only() (verb, bool) {
	for v, n := range t.by {
		if n == t.total() {
			return verb(v), true
		}
	}
	return 0, false
}

func (t tally) String() string {
	var parts []string
	for v, n := range t.by {
		if n > 0 {
			parts = append(parts, term.Number(n)+" "+verbNames[v])
		}
	}
	return strings.Join(parts, ", ")
}
