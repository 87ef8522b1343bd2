package revert

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/snap"
)

func text(lines string) state {
	if lines == "-" {
		return absent
	}
	return fileState([]byte(strings.ReplaceAll(lines, " ", "\n")+"\n"), &snap.Entry{Mode: 0o644})
}

func TestRewind(t *testing.T) {
	for _, c := range []struct {
		name string
		now  string
		// runs are before and after in turn. A word is a line, and "-" is no file.
		runs     []string
		want     string
		merged   bool
		conflict Cause
	}{
		{name: "untouched", now: "b", runs: []string{"a", "b"}, want: "a"},
		{name: "taken back already", now: "a", runs: []string{"a", "b"}, want: "a"},
		{name: "added", now: "a", runs: []string{"-", "a"}, want: "-"},
		{name: "deleted", now: "-", runs: []string{"a", "-"}, want: "a"},
		{name: "other lines", now: "A 2 3 M", runs: []string{"1 2 3 4", "A 2 3 4"}, want: "1 2 3 M", merged: true},
		{name: "two runs around another's", now: "A 2 M 4 B", runs: []string{"1 2 3 4 5", "A 2 3 4 5", "A 2 M 4 5", "A 2 M 4 B"}, want: "1 2 M 4 5", merged: true},
		{name: "the same line", now: "M 2", runs: []string{"1 2", "A 2"}, conflict: SameLines},
		{name: "the earlier run conflicts", now: "M 2 3 B", runs: []string{"1 2 3 4", "A 2 3 4", "M 2 3 4", "M 2 3 B"}, conflict: SameLines},
		{name: "added, then edited", now: "a M", runs: []string{"-", "a"}, conflict: ChangedAgain},
		{name: "edited, then deleted", now: "-", runs: []string{"a", "b"}, conflict: ChangedAgain},
		{name: "deleted, then made anew", now: "M", runs: []string{"a", "-"}, conflict: ChangedAgain},
		{name: "binary", now: "A \x00 3 M", runs: []string{"1 \x00 3 4", "A \x00 3 4"}, conflict: NotMergeable},
	} {
		t.Run(c.name, func(t *testing.T) {
			var runs []run
			for pair := range slices.Chunk(c.runs, 2) {
				runs = append(runs, run{before: text(pair[0]), after: text(pair[1])})
			}
			got, conflict := rewind(text(c.now), runs, nil)
			if cause := cmp.Or(conflict, new(Conflict)).Cause; cause != c.conflict {
				t.Fatalf("the cause is %d, want %d", cause, c.conflict)
			}
			if conflict == nil && (!surelySame(got.state, text(c.want)) || got.merged != c.merged) {
				t.Fatalf("got %q, merged %t; want %q, %t", got.data, got.merged, c.want, c.merged)
			}
		})
	}
}
