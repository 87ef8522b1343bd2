package guard

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/snap"
)

// Show finds a file or a symlink as it was, and calls use with its bytes or
// target. It closes h first, since use may wait for a pipe.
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
		h.Close()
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
	h.Close()
	if n.Torn {
		g.Warn(g.show(path) + " was changing while it was captured, so these bytes may be a mix of two versions")
	}
	return g.CutShort(use(m, path, n.Entry, wholeReader{io.NewSectionReader(content, 0, n.Size)}), m.Snapshot)
}

// A wholeReader takes an end before the file's size for damage.
type wholeReader struct{ file *io.SectionReader }

func (r wholeReader) Read(p []byte) (int, error) {
	n, err := r.file.Read(p)
	at, _ := r.file.Seek(0, io.SeekCurrent) // Asking for the position cannot fail.
	if errors.Is(err, io.EOF) && at < r.file.Size() {
		return n, fmt.Errorf("%w: the stored file ends early", snap.ErrDamaged)
	}
	return n, err
}
