package text

import (
	"strings"
	"time"
	"unicode"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/snap"
)

// A Completion is a word that a shell may offer, and what it stands for.
type Completion struct{ Word, Description string }

// WhenCompletions are the WHENs that name no one snapshot.
func WhenCompletions() []Completion {
	return []Completion{
		{"start", "of the last session"}, {"end", "of the last session"}, {"5m-ago", "or any other time"},
		{"latest", "the newest snapshot"}, {"today", "its last snapshot so far"}, {"yesterday", "24 hours ago"},
		{"noon", "the last one"}, {"last-week", "7 days ago"},
	}
}

// DayCompletions are the days of the week.
func DayCompletions() []Completion {
	var words []Completion
	for day := time.Sunday; day <= time.Saturday; day++ {
		words = append(words, Completion{strings.ToLower(day.String()), "the end of the last one"})
	}
	return words
}

// BoundCompletions are the two ends of the session or the step with this id.
func BoundCompletions(id string) []Completion {
	return []Completion{{id + ":start", "just before it"}, {id + ":end", "just after it"}}
}

// SnapshotWords says which of the words that lead to a snapshot are wanted.
type SnapshotWords struct{ Session, Label, ID bool }

// SnapshotCompletions are the words that lead to a snapshot: its session's id,
// its label, and its own id.
func (p Page) SnapshotCompletions(s *snap.Snapshot, wanted SnapshotWords) []Completion {
	var words []Completion
	where := p.path(history.MainRoot(s).Path) + ", " + textfmt.Moment(s.Time, p.Now)
	if wanted.Session && s.Session.ID != "" {
		words = append(words, Completion{string(s.Session.ID), "session in " + where})
	}
	if wanted.Label && isPlain(s.Label, "-_.") {
		words = append(words, Completion{"@" + s.Label, where})
	}
	if wanted.ID {
		words = append(words, Completion{string(s.ID), string(s.Trigger) + " of " + where})
	}
	return words
}

// DeletedCompletion describes a path that is only in snapshots.
const DeletedCompletion = "deleted"

// IsPlainName reports whether a file's name is safe to hand to any shell's completion.
func IsPlainName(name string) bool { return isPlain(name, "-_./ +,@") }

// isPlain reports whether a word has only letters, digits and the given signs.
func isPlain(word, signs string) bool {
	isSpecial := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(signs, r)
	}
	return word != "" && !strings.ContainsFunc(word, isSpecial)
}
