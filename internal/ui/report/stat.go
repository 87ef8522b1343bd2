package report

import (
	"context"
	"strings"

	"github.com/snapguard/snapguard/snap"
)

// A LineCount is how many lines a change adds and removes.
type LineCount struct{ Added, Removed int64 }

// CountLines returns the lines changed in each text file that a patch could
// show, wherever it is.
func CountLines(ctx context.Context, from, to snap.View, changes []snap.Change) (map[string]LineCount, error) {
	p := NewPatcher(from, to, PatchOptions{Base: "/"})
	defer p.Close()
	counts := map[string]LineCount{}
	for i := range changes {
		c := &changes[i]
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if c.Type == snap.Metadata || !p.applies(c) {
			continue
		}
		before, after, why, err := p.read(c)
		if err != nil {
			return nil, err
		}
		switch {
		case why != "" || before.data == after.data || before.binary() || after.binary():
		case before.data == "" || after.data == "":
			counts[c.Path] = LineCount{lineCount(after.data), lineCount(before.data)}
		default:
			diff := hunks(before.data, after.data)
			counts[c.Path] = LineCount{int64(strings.Count(diff, "\n+")), int64(strings.Count(diff, "\n-"))}
		}
	}
	return counts, nil
}

func lineCount(text string) int64 {
	if text == "" {
		return 0
	}
	return int64(strings.Count(text[:len(text)-1], "\n")) + 1
}
