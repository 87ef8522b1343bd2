package restore

import (
	"slices"
	"strings"

	"github.com/snapguard/snapguard/snap"
)

// An Item is one path in a Report.
type Item struct {
	Path string
	// Was is the kind of the path before the restore, and Kind that after it.
	Was, Kind snap.Kind
	// Change is what the restore does to the path: Added, for one that it brings back.
	Change snap.ChangeType
	// OnlyTime says that all that is reset is the mtime.
	OnlyTime bool
	// Reason is set for skipped paths, and is Changing for a written file that may
	// be a mix of two versions.
	Reason snap.Reason
	// Holder is, for a path that is skipped as InUse, a program that has it open, or
	// another file of its database. It is zero if none is known.
	Holder Program
}

// A Program is a running process.
type Program struct {
	// Name is the one that ps shows. It is untrusted, and at most 15 bytes long.
	Name string
	PID  int
}

// A Report lists paths in the order of snap.ComparePaths.
type Report struct{ Written, Removed, Skipped []Item }

// Report returns what the plan will do or, after Apply, what it did.
func (p *Plan) Report() (r Report) {
	p.top.each(p.req.Root, func(path string, o *op) bool {
		item := Item{Path: path, Was: o.have, Kind: o.want, Change: snap.Modified}
		switch {
		case o.action == sweep:
		case o.skip != 0:
			r.Skipped = append(r.Skipped, Item{Path: path, Reason: o.skip, Holder: o.holder})
		case o.respell:
			oldPath := strings.TrimSuffix(path, o.name) + o.liveName
			r.Removed = append(r.Removed, Item{Path: oldPath, Was: o.have, Change: snap.Deleted})
			r.Written = append(r.Written, Item{Path: path, Kind: o.want, Change: snap.Added})
		case o.action == remove:
			r.Removed = append(r.Removed, Item{Path: path, Was: o.have, Change: snap.Deleted})
		case o.sameFileAs.changes():
			item.Change = snap.Metadata
			r.Written = append(r.Written, item)
		case o.action != keep:
			if o.action == adjust {
				item.Change, item.OnlyTime = snap.Metadata, o.onlyTime
			} else if o.have == snap.Absent {
				item.Change = snap.Added
			} else if o.have != o.want {
				item.Change = snap.Retyped
			}
			if o.torn {
				item.Reason = snap.Changing
			}
			r.Written = append(r.Written, item)
		}
		return true
	})
	for _, items := range [][]Item{r.Written, r.Removed, r.Skipped} {
		slices.SortFunc(items, func(a, b Item) int { return snap.ComparePaths(a.Path, b.Path) })
	}
	return r
}
