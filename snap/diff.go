package snap

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/snapguard/snapguard/internal/sys/workpool"
)

// A ChangeType says what happened to a path.
type ChangeType string

// The change types. A changed mtime alone is none of them.
const (
	Added    ChangeType = "added"
	Deleted  ChangeType = "deleted"
	Modified ChangeType = "modified"
	Metadata ChangeType = "metadata"
	Retyped  ChangeType = "type"
)

// A Change is one path that differs between two views.
type Change struct {
	Path string
	Type ChangeType
	// Before and After are never nil; one of them may be Absent.
	Before, After *Entry
	// OldPath, on an addition, is a deleted file that had the same bytes.
	OldPath string
}

// Kind is the kind that the path has now or, if it was deleted, had before.
func (c *Change) Kind() Kind { return cmp.Or(c.After.Kind, c.Before.Kind) }

// A Diff lists every path that differs and every one that could not be
// compared, each in the order of ComparePaths.
type Diff struct {
	Changes []Change
	Gaps    []Gap
	// Unsaved are the changes that stat shows in those gaps. One of their entries, or
	// both, has a Gap, and cannot be opened.
	Unsaved []Change
	// Retimed are the files that differ only in their mtimes.
	Retimed []string
}

// Merge adds what another comparison, of other paths, has found.
func (d *Diff) Merge(other Diff) {
	d.Changes, d.Gaps = append(d.Changes, other.Changes...), append(d.Gaps, other.Gaps...)
	d.Unsaved, d.Retimed = append(d.Unsaved, other.Unsaved...), append(d.Retimed, other.Retimed...)
	d.sort()
}

func (d *Diff) sort() {
	slices.SortFunc(d.Changes, byPath)
	slices.SortFunc(d.Unsaved, byPath)
	slices.SortFunc(d.Gaps, func(a, b Gap) int { return ComparePaths(a.Path, b.Path) })
	slices.SortFunc(d.Retimed, ComparePaths)
}

func byPath(a, b Change) int { return ComparePaths(a.Path, b.Path) }

// WithUnsaved returns Changes and Unsaved as one new list, in order.
func (d *Diff) WithUnsaved() []Change {
	if len(d.Unsaved) == 0 {
		return slices.Clone(d.Changes)
	}
	all := slices.Concat(d.Unsaved, d.Changes)
	slices.SortStableFunc(all, byPath)
	return slices.CompactFunc(all, func(a, b Change) bool { return a.Path == b.Path })
}

// Search returns where in a Diff's changes a path is, or would be. What lies
// below the path follows from there.
func Search(changes []Change, path string) (int, bool) {
	return slices.BinarySearchFunc(changes, path, func(c Change, path string) int { return ComparePaths(c.Path, path) })
}

// Compare lists what differs at and below paths. Where they nest, the inner one is
// looked up in the views afresh.
func Compare(ctx context.Context, from, to View, paths []string) (Diff, error) {
	c := comparison{pool: workpool.New(), starts: map[string]bool{}}
	for _, path := range paths {
		c.starts[path] = true
	}
	before, after := from.Cursor(), to.Cursor()
	defer before.Close()
	defer after.Close()
	for _, path := range paths {
		a, err := before.Find(path)
		if err != nil {
			return Diff{}, err
		}
		b, err := after.Find(path)
		if err != nil {
			return Diff{}, err
		}
		if err := c.compare(ctx, path, a, b); err != nil {
			return Diff{}, err
		}
	}
	c.sort()
	return c.Diff, matchRenames(ctx, c.Changes, before, after)
}

type comparison struct {
	pool   *workpool.Pool
	starts map[string]bool
	mu     sync.Mutex
	Diff
}

func (c *comparison) compare(ctx context.Context, path string, a, b Node) error {
	if a.Gap != 0 || b.Gap != 0 {
		c.unknown(path, a, b)
		return nil
	}
	if a.Kind != Dir && b.Kind != Dir {
		same, err := SameContent(a, b)
		if why := GapOf(err); why != 0 {
			c.unknown(path, a, b.WithGap(why))
			return nil
		} else if err != nil {
			return At(path, err)
		}
		c.note(path, a, b, same)
		return nil
	}
	if a.Kind == b.Kind && a.Digest.Known() && a.Digest == b.Digest && a.Totals.Gaps == 0 {
		c.note(path, a, b, true)
		return nil
	}
	return c.descend(ctx, path, a, b)
}

func (c *comparison) descend(ctx context.Context, path string, a, b Node) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	var lists [2]Listing
	for side, n := range []*Node{&a, &b} {
		list, err := n.List()
		defer list.Close()
		if why := GapOf(err); why != 0 {
			*n = n.WithGap(why)
			c.unknown(path, a, b)
			return nil
		} else if err != nil {
			return At(path, err)
		}
		lists[side] = list
	}
	c.note(path, a, b, true)
	differing := 0
	for _, pair := range pairs(lists) {
		if !plainlySame(pair[0], pair[1]) {
			differing++
		}
	}
	c.expect(differing)
	group := c.pool.Group()
	for name, pair := range pairs(lists) {
		if plainlySame(pair[0], pair[1]) {
			continue
		}
		child, x, y := Join(path, name), lists[0].oneOf(differing, pair[0]), lists[1].oneOf(differing, pair[1])
		switch {
		case c.starts[child]:
		case x.Kind != Dir && y.Kind != Dir && (x.Kind == Absent || y.Kind == Absent): // Too quick to be worth a task.
			group.Fail(c.compare(ctx, child, x, y))
		default:
			group.Go(func() error { return c.compare(ctx, child, x, y) })
		}
	}
	return group.Wait()
}

// pairs yields each name in either listing, in order, with what both have for it.
func pairs(lists [2]Listing) iter.Seq2[string, [2]Node] {
	return func(yield func(string, [2]Node) bool) {
		a, b := lists[0], lists[1]
		unlisted := [2]Node{Unknown(a.rest), Unknown(b.rest)}
		for len(a.Entries)+len(b.Entries) > 0 {
			inA := len(b.Entries) == 0 || len(a.Entries) > 0 && a.Entries[0].Name <= b.Entries[0].Name
			inB := !inA || len(b.Entries) > 0 && a.Entries[0].Name == b.Entries[0].Name
			name, pair := "", unlisted
			if inA {
				name, pair[0], a.Entries = a.Entries[0].Name, a.At(0), a.Entries[1:]
			}
			if inB {
				name, pair[1], b.Entries = b.Entries[0].Name, b.At(0), b.Entries[1:]
			}
			if !yield(name, pair) {
				return
			}
		}
	}
}

// expect makes room for so many more changes at once, so that a long list is seldom copied.
func (c *comparison) expect(changes int) {
	if changes >= manyEntries {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.Changes = slices.Grow(c.Changes, changes)
	}
}

// plainlySame reports whether the entries alone show that there is nothing to note at or below a path.
func plainlySame(a, b Node) bool {
	switch {
	case !a.Present() || !b.Present() || a.Torn || a.Kind != b.Kind:
		return false
	case a.Kind == File && a.Untouched(b.Entry):
		return true
	case b.Torn || a.Rest == Changing || b.Rest == Changing || a.Totals.Gaps > 0:
		return false
	}
	return a.Digest.Known() && a.Digest == b.Digest && a.Size == b.Size && a.Mtime == b.Mtime && a.SameMetadata(b.Entry)
}

// oneOf returns n, which is one of so many children that may be kept. If they are few, they
// do not keep the listing in memory.
func (l Listing) oneOf(kept int, n Node) Node {
	if len(l.Entries) >= manyEntries && kept < len(l.Entries)/2 {
		n.Entry = n.Clone()
	}
	return n
}

// note records the change, if any, between two known states of a path.
func (c *comparison) note(path string, a, b Node, sameContent bool) {
	change := Change{Path: path, Before: a.Entry, After: b.Entry}
	switch {
	case a.Kind == Absent && b.Kind == Absent:
	case a.Kind == Absent:
		change.Type = Added
	case b.Kind == Absent:
		change.Type = Deleted
	case a.Kind != b.Kind:
		change.Type = Retyped
	case !sameContent:
		change.Type = Modified
	case !a.SameMetadata(b.Entry):
		change.Type = Metadata
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if change.Type != "" {
		c.Changes = append(c.Changes, change)
	} else if a.Kind == File && a.Mtime != b.Mtime {
		c.Retimed = append(c.Retimed, path)
	}
	if a.Torn || b.Torn || a.Rest == Changing || b.Rest == Changing {
		c.Gaps = append(c.Gaps, Gap{Path: path, Reason: Changing, Size: a.Size})
	}
}

// unknown records a path that one side does not hold, with what stat shows of it. A
// changed mode is a change like any other where it may be why the path is unreadable.
func (c *comparison) unknown(path string, a, b Node) {
	if a.Gap == Outside || b.Gap == Outside {
		return
	}
	why := cmp.Or(a.Gap, b.Gap)
	change := Change{Path: path, Type: StatChange(a.Entry, b.Entry), Before: a.Entry, After: b.Entry}
	touched := a.Stamp.Ctime != Time{} && b.Stamp.Ctime != Time{} && a.Stamp.Ctime != b.Stamp.Ctime
	alike := change.Type == "" && !touched && a.Kind != Dir && a.hasMtime() && b.hasMtime()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.Gaps = append(c.Gaps, Gap{Path: path, Reason: why, Size: max(a.Size, b.Size), Gone: change.Type == Deleted, Alike: alike})
	if why == Unreadable && a.Kind == b.Kind && a.Mode != b.Mode {
		c.Changes = append(c.Changes, Change{Path: path, Type: Metadata, Before: a.Entry, After: b.Entry})
		if change.Type == Metadata {
			return
		}
	}
	if change.Type != "" {
		c.Unsaved = append(c.Unsaved, change)
	}
}

// StatChange returns the change that presence, kind, size, mtime and mode show between
// two states of a path, held or not. It returns "" if they show none.
func StatChange(a, b *Entry) ChangeType {
	switch {
	case a.Kind == Absent && a.Gap != 0, b.Kind == Absent && b.Gap != 0, a.Kind == Absent && b.Kind == Absent:
		return ""
	case a.Kind == Absent:
		return Added
	case b.Kind == Absent:
		return Deleted
	case a.Kind != b.Kind:
		return Retyped
	case a.Gap == OtherMount || b.Gap == OtherMount:
		return ""
	case a.Size != b.Size || a.hasMtime() && b.hasMtime() && a.Mtime != b.Mtime:
		return Modified
	case a.Mode != b.Mode:
		return Metadata
	}
	return ""
}

// hasMtime reports whether e's mtime is that of the moment that e stands for. The
// first release recorded none for a gap.
func (e *Entry) hasMtime() bool { return e.Gap == 0 || e.Gap != Changing && e.Mtime != Time{} }
