package guard

import (
	"io"
	"strings"

	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/snap"
)

// Show finds a file or a symlink as it was, and calls use with its bytes or target.
func (h *History) Show(when, typed string, use func(m Moment, path string, e *snap.Entry, content io.Reader) error) error {
	g := h.g
	sc, err := g.scope(h.Snapshots, []string{typed})
	if err != nil {
		return err
	}
	m, err := g.resolveSnapshot(sc, when)
	if err != nil {
		return err
	}
	path, id := sc.paths[0], m.Snapshot.ID
	view, err := g.view(m.Snapshot, path)
	if err != nil {
		return err
	}
	cursor := view.Cursor()
	defer cursor.Close()
	n, err := cursor.Find(path)
	versions := "\n  See its versions with: snapguard log " + g.arg(path) + g.Flags
	switch {
	case err != nil:
		return err
	case n.Gap != 0:
		return fail(NotCovered, "snapshot %s does not cover %s (%s).%s", id, g.show(path), n.Gap, versions)
	case n.Kind == snap.Absent:
		return fail(NotFound, "%s did not exist in snapshot %s (%s).%s", g.show(path), id, term.Moment(m.Snapshot.Time, g.Now()), versions)
	case n.Kind == snap.Symlink:
		return use(m, path, n.Entry, strings.NewReader(n.Target))
	case n.Kind != snap.File:
		return fail(Failed, "%s was not a regular file in snapshot %s.\n  Write it elsewhere with: snapguard restore %s %s%s --to DIR", g.show(path), id, id, g.arg(path), g.Flags)
	}
	content, err := n.Open()
	if err != nil {
		return snap.At(path, err)
	}
	defer content.Close()
	if err := content.Check(); err != nil {
		return snap.At(path, err)
	}
	if n.Torn {
		g.Warn(g.show(path) + " was changing while it was captured, so these bytes may be a mix of two versions")
	}
	return use(m, path, n.Entry, io.NewSectionReader(content, 0, n.Size))
}
