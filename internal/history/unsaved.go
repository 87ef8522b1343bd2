package history

import (
	"path"
	"slices"

	"github.com/snapguard/snapguard/snap"
)

// UnsavedMoves returns, for each file that was not saved and is gone, the path that
// it was moved to, where there is one.
//
// Only the size of such a file is known. So a new file counts as the same one if it
// has that size, has not been written since the comparison's beginning, and either
// has the same name or is the only one that fits. Of a new file that is not saved
// either, the time is unknown too, and it must have the same name.
func (c *Comparison) UnsavedMoves() map[string]string {
	gone := map[int64][]string{}
	for _, gap := range c.Gaps {
		if gap.Gone && gap.Size > 0 {
			gone[gap.Size] = append(gone[gap.Size], gap.Path)
		}
	}
	movedTo := map[string]string{}
	if len(gone) == 0 {
		return movedTo
	}
	saved, unsaved := c.arrivals(gone)
	for size, sources := range gone {
		byName := map[string][]string{}
		for _, to := range slices.Concat(saved[size], unsaved[size]) {
			byName[path.Base(to)] = append(byName[path.Base(to)], to)
		}
		namesakes := map[string]int{}
		for _, from := range sources {
			namesakes[path.Base(from)]++
		}
		for _, from := range sources {
			name := path.Base(from)
			if len(byName[name]) == 1 && namesakes[name] == 1 {
				movedTo[from] = byName[name][0]
			} else if len(sources) == 1 && len(saved[size]) == 1 {
				movedTo[from] = saved[size][0]
			}
		}
	}
	return movedTo
}

// arrivals returns, by size, the files that may have been moved to where they are.
// It looks only for the sizes that wanted has.
func (c *Comparison) arrivals(wanted map[int64][]string) (saved, unsaved map[int64][]string) {
	saved, unsaved = map[int64][]string{}, map[int64][]string{}
	for _, change := range c.Changes {
		file := change.After
		isOld := file.Mtime.Time().Before(c.From.Time)
		if wanted[file.Size] != nil && isOld && change.Type != snap.Metadata && change.OldPath == "" {
			saved[file.Size] = append(saved[file.Size], change.Path)
		}
	}
	before := c.Before.Cursor()
	defer before.Close()
	for _, gap := range c.Gaps {
		if gap.Gone || wanted[gap.Size] == nil {
			continue
		}
		was, err := before.Find(gap.Path)
		if err == nil && was.Kind == snap.Absent && was.Gap == 0 {
			unsaved[gap.Size] = append(unsaved[gap.Size], gap.Path)
		}
	}
	return saved, unsaved
}
