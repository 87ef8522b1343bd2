package dirtree

import (
	"slices"

	"github.com/snapguard/snapguard/snap"
)

// Search opens a directory for snap.Node.Search. Its names are read all the same,
// since a filesystem that ignores case would find more than it lists.
func (d *Dir) Search(e *snap.Entry) (snap.Tree, error) {
	sub, err := d.EnterPart(e)
	if err != nil {
		return nil, err
	}
	names, err := sub.names()
	if err != nil {
		sub.Close()
		return nil, err
	}
	sub.searched = names
	return sub, nil
}

// Find looks at a child of a directory that Search opened. It returns nil if there is none.
func (d *Dir) Find(name string) (*snap.Entry, error) {
	i, found := slices.BinarySearch(d.searched, name)
	if !found {
		return nil, nil
	}
	e, err := d.Stat(d.searched[i])
	if err != nil || e.Kind == snap.Absent && e.Gap == 0 {
		return nil, err
	}
	return &e, nil
}
