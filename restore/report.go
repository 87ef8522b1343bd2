package restore

import (
	"path"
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
	written, removed := p.Count()
	r.Written, r.Removed = slices.Grow(r.Written, written), slices.Grow(r.Removed, removed)
	p.top.each(p.req.Root, func(path string, o *op) bool {
		item := Item{Path: path, Was: o.have, Kind: o.want, Change: snap.Modified}
		switch {
		case o.action == sweep:
		case o.skip != 0:
			r.Skipped = append(r.Skipped, o.skippedItem(path))
		case o.respell:
			oldPath := strings.TrimSuffix(path, o.name) + o.nameOnDisk()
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
		slices.SortFunc(items, byPath)
	}
	return r
}

func byPath(a, b Item) int { return snap.ComparePaths(a.Path, b.Path) }

func (o *op) skippedItem(path string) Item {
	item := Item{Path: path, Reason: o.skip}
	if o.holder != nil {
		item.Holder = *o.holder
	}
	return item
}

// Skipped returns the Report's Skipped, at less cost.
func (p *Plan) Skipped() (items []Item) {
	var names []string
	var visit func(*op)
	visit = func(o *op) {
		if o.skip != 0 && o.action != sweep {
			items = append(items, o.skippedItem(path.Join(p.req.Root, path.Join(names...))))
		}
		for _, child := range o.children {
			names = append(names, child.name)
			visit(child)
			names = names[:len(names)-1]
		}
	}
	if p.top != nil {
		visit(p.top)
	}
	slices.SortFunc(items, byPath)
	return items
}

// Count returns the lengths of the Report's Written and Removed, at less cost.
func (p *Plan) Count() (written, removed int) { return p.top.count() }

func (o *op) count() (written, removed int) {
	switch {
	case o == nil:
		return 0, 0
	case o.action == sweep || o.skip != 0:
	case o.respell:
		written, removed = 1, 1
	case o.action == remove:
		removed = 1
	case o.action != keep || o.sameFileAs.changes():
		written = 1
	}
	for _, child := range o.children {
		w, r := child.count()
		written, removed = written+w, removed+r
	}
	return written, removed
}
