package search

import (
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/snap"
)

// A Directory is what one snapshot has at a path.
type Directory struct {
	Snapshot *snap.Snapshot
	// Self is the path itself. Its Rest says why other names than the entries are unknown.
	Self Item
	// Entries are sorted by name. Where the path was no directory, it is the only one.
	Entries []Item
}

// An Item is one path as it was, or a gap.
type Item struct {
	Path string
	*snap.Entry
	// Deleted says that nothing is at the path now. One that cannot be looked at is not deleted.
	Deleted bool
}

func newItem(path string, e *snap.Entry) Item {
	return Item{Path: path, Entry: e, Deleted: e.Gap != snap.OtherMount && !paths.MayExist(path)}
}

// List lists a path in a snapshot. One that is absent or unknown there gives a NoFileError.
func List(h *history.History, s *snap.Snapshot, path string) (*Directory, error) {
	view, err := h.Reader.View(s, path)
	if err != nil {
		return nil, err
	}
	cursor := view.Cursor()
	defer cursor.Close()
	node, err := cursor.Find(path)
	if err != nil {
		return nil, err
	}
	listing, err := node.List()
	defer listing.Close()
	if why := snap.GapOf(err); why != 0 {
		node = node.WithGap(why)
	} else if err != nil {
		return nil, snap.At(path, err)
	}
	if !node.Present() {
		return nil, &history.NoFileError{Snapshot: s, Path: path, Entry: node.Entry}
	}
	dir := &Directory{Snapshot: s, Self: newItem(path, node.Entry)}
	if !node.IsDir() {
		dir.Entries = []Item{dir.Self}
	}
	for i := range listing.Entries {
		e := &listing.Entries[i]
		inner := snap.Join(path, e.Name)
		if top, isRoot := view[inner]; isRoot {
			e = top.Entry // It answers for what the root around it may leave out.
		}
		if isListed(e) {
			dir.Entries = append(dir.Entries, newItem(inner, e))
		}
	}
	return dir, nil
}
