package report

import (
	"context"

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
		if why != "" || before.data == after.data || before.binary() || after.binary() {
			continue
		}
		edit, err := newTextEdit(before, after)
		if err != nil {
			return nil, err
		}
		var count LineCount
		for _, hunk := range edit.Hunks {
			count.Added += int64(hunk.After.Count)
			count.Removed += int64(hunk.Before.Count)
		}
		counts[c.Path] = count
	}
	return counts, nil
}
