package portable

import (
	"context"
	"maps"
	"path"
	"slices"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/snap"
)

// A selection is the names to capture in a directory, each with the names to
// capture below it. Nil selects everything.
type selection map[string]selection

// selectionOf selects some paths below top, and the directories on the way to them.
func selectionOf(top string, paths []string) selection {
	dirs := map[string]selection{top: {}}
	var namesIn func(dir string) selection
	namesIn = func(dir string) selection {
		if dirs[dir] == nil {
			dirs[dir] = selection{}
			namesIn(snap.Parent(dir))[path.Base(dir)] = dirs[dir]
		}
		return dirs[dir]
	}
	nothing := selection{}
	for _, wanted := range paths {
		if wanted != top && dirs[wanted] == nil && snap.Within(wanted, top) {
			namesIn(snap.Parent(wanted))[path.Base(wanted)] = nothing
		}
	}
	return dirs[top]
}

func (s selection) has(name string) bool { return s == nil || s[name] != nil }

func (at walkPos) child(d *dirtree.Dir, name string) walkPos {
	return walkPos{in: d, path: snap.Join(at.path, name), only: at.only[name]}
}

// list returns the entries to capture in d, which is the directory e. Selected
// names are listed even if they are absent, and all others are unknown.
func (at walkPos) list(d *dirtree.Dir, e *snap.Entry) ([]snap.Entry, error) {
	if at.only == nil {
		err := d.List()
		return d.Entries(), err
	}
	e.Rest = snap.Outside
	entries := make([]snap.Entry, 0, len(at.only))
	for _, name := range slices.Sorted(maps.Keys(at.only)) {
		child, err := d.Stat(name)
		if err != nil {
			return nil, err
		}
		entries = append(entries, child)
	}
	return entries, nil
}

// Save captures just these paths below req.Path, and the directories on the way
// to them, as a restore does before it touches them. It enters the nested parts
// that are named, and reads even what its owner has made unreadable. No rule
// applies but req.Rules.Hidden.
func (s *Store) Save(ctx context.Context, req backends.Request, nested, paths []string) (snap.Part, error) {
	req.Rules = snap.Rules{Root: req.Path, Hidden: req.Rules.Hidden}
	c, err := s.newCapture(ctx, req)
	if err != nil {
		return snap.Part{}, err
	}
	defer c.writer.Close()
	c.lastCopy = true
	only := selectionOf(req.Path, paths)
	live, err := dirtree.Open(dirtree.Options{Path: req.Path, Rules: req.Rules, Parts: nested, Known: s.Known(req.Path), Unlock: true})
	if err != nil {
		return snap.Part{}, err
	}
	if err := c.entry(walkPos{in: live.In.(*dirtree.Dir), path: req.Path, only: only}, live.Entry); err != nil {
		return snap.Part{}, err
	}
	name := snap.Copy
	if c.cloned.Load() {
		name = snap.Reflink
	}
	return newPart(req.Path, name, live.Entry), c.commit()
}
