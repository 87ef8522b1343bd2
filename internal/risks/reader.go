package risks

import (
	"github.com/snapguard/snapguard/snap"
)

// maxRead bounds what a rule reads of one file.
const maxRead = 4 << 20

type cursors struct{ before, after reader }

func (in *Input) cursors() cursors {
	return cursors{reader{in.Before.Cursor()}, reader{in.After.Cursor()}}
}

// has reports whether path exists on either side.
func (c cursors) has(path string) bool { return c.before.has(path) || c.after.has(path) }

// hasDir is has for a directory, or a link that may lead to one.
func (c cursors) hasDir(path string) bool {
	isDir := func(n snap.Node) bool { return n.Kind == snap.Dir || n.Kind == snap.Symlink }
	return isDir(c.before.find(path)) || isDir(c.after.find(path))
}

// A reader is a cursor to which whatever fails is unknown or empty.
type reader struct{ *snap.Cursor }

func (r reader) find(path string) snap.Node {
	n, err := r.Find(path)
	if err != nil {
		return snap.Unknown(snap.Damaged)
	}
	return n
}

func (r reader) has(path string) bool { return r.find(path).Kind != snap.Absent }

func (r reader) read(path string, limit int64) string {
	data, _ := r.ReadFile(path, limit)
	return string(data)
}
