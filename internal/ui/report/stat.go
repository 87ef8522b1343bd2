package report

import (
	"context"

	"github.com/snapguard/snapguard/internal/merge"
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
		added, removed, err := merge.Count([]byte(before.data), []byte(after.data))
		if err != nil {
			return nil, err
		}
		counts[c.Path] = LineCount{Added: int64(added), Removed: int64(removed)}
	}
	return counts, nil
}
