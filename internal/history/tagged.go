package history

import (
	"context"
	"slices"

	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/snap"
)

// lookBehindNewTags extends a comparison to the directories that held files at its
// beginning, and that a CACHEDIR.TAG has hidden since. Otherwise such a tag would hide
// whatever else was done there. No snapshot has their later state, so they are read
// from the disk, and only where the span is a session's or lasts until now.
func (h *History) lookBehindNewTags(ctx context.Context, c *Comparison) error {
	if c.To != nil && (c.To.Session.ID == "" || c.To.Session.ID != c.From.Session.ID) {
		return nil
	}
	before := c.Before.Cursor()
	defer before.Close()
	for _, gap := range c.Gaps {
		if gap.Reason != snap.Excluded {
			continue
		}
		was, err := before.Find(gap.Path)
		heldFiles := err == nil && was.IsDir() && (was.Totals.Files > 0 || !was.Totals.Counted)
		if !heldFiles || !paths.MayExist(snap.Join(gap.Path, "CACHEDIR.TAG")) {
			continue
		}
		opts := h.LiveOptions(c.From.Root(gap.Path))
		opts.Path, opts.Known = gap.Path, snap.Node{}
		if c.After[gap.Path], err = dirtree.Open(opts); err != nil {
			return err
		}
		c.Tagged = append(c.Tagged, gap.Path)
	}
	if len(c.Tagged) == 0 {
		return nil
	}
	behind, err := snap.Compare(ctx, c.Before, c.After, c.Tagged)
	c.Gaps = slices.DeleteFunc(c.Gaps, func(gap snap.Gap) bool { return slices.Contains(c.Tagged, gap.Path) })
	c.Unsaved = slices.DeleteFunc(c.Unsaved, func(change snap.Change) bool { return slices.Contains(c.Tagged, change.Path) })
	c.Merge(behind)
	return err
}
