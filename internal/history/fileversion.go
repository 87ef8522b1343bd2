package history

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"slices"

	"github.com/snapguard/snapguard/internal/merge"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/snap"
)

// A fileVersion is a path as one snapshot or, if that is nil, the disk has it.
type fileVersion struct {
	snapshot *snap.Snapshot
	path     string
	view     snap.View
	entry    *snap.Entry
	// text is set if isText is. Each of its lines ends in a newline alone.
	text   []byte
	isText bool
}

// witnesses returns the snapshots before a position that tell in which order a
// path's versions came.
func (h *History) witnesses(path string, end int) []*snap.Snapshot {
	found := make([]*snap.Snapshot, 0, end)
	for i := range h.Snapshots[:end] {
		s := &h.Snapshots[i]
		if s.Root(path) == nil {
			continue
		}
		if IsSafety(s) {
			if entry, err := h.Reader.Entry(s, path); err == nil && entry.Gap == snap.Outside {
				continue
			}
		}
		if len(found) == 0 || !h.isStale(s, found[len(found)-1], path) {
			found = append(found, s)
		}
	}
	return found
}

// onlyAsHome reports whether s has a path of a workspace only as part of home. Home's
// rules leave out much that a workspace's do not.
func (t *Timeline) onlyAsHome(s *snap.Snapshot, path string) bool {
	return s.Root(path).Role == snap.Home && paths.WithinAny(path, t.Workspaces())
}

// isStale reports whether s was recorded after another snapshot, but had read an
// older version of a path by then.
func (h *History) isStale(s, previous *snap.Snapshot, path string) bool {
	if s.Began.IsZero() || !s.Began.Before(previous.Time) {
		return false
	}
	own, err := h.Reader.Entry(s, path)
	other, otherErr := h.Reader.Entry(previous, path)
	if err != nil || otherErr != nil || !other.Present() || own.Gap != 0 {
		return false
	}
	return own.Kind == snap.Absent || own.Mtime.Time().Before(other.Mtime.Time())
}

func (h *History) versionIn(s *snap.Snapshot, path string, newer *fileVersion) (*fileVersion, error) {
	view, err := h.Reader.View(s, path)
	if err != nil {
		return nil, err
	}
	return readVersion(s, view, path, newer)
}

// readVersion reads a path, unless it is plainly the same as in a newer version.
func readVersion(s *snap.Snapshot, view snap.View, path string, newer *fileVersion) (*fileVersion, error) {
	cursor := view.Cursor()
	defer cursor.Close()
	node, err := cursor.Find(path)
	if err != nil {
		return nil, err
	}
	v := &fileVersion{snapshot: s, path: path, view: view, entry: node.Entry}
	if !node.Present() || node.Kind != snap.File || node.Size > merge.MaxSize {
		return v, nil
	}
	if newer != nil && (entryChain{v.entry}).sameVersion(entryChain{newer.entry}) {
		v.text, v.isText = newer.text, newer.isText
		return v, nil
	}
	data, err := readWhole(node)
	if why := snap.GapOf(err); why != 0 {
		v.entry = node.WithGap(why).Entry
		return v, nil
	}
	if v.isText = bytes.IndexByte(data, 0) < 0; v.isText {
		v.text = plainLines(data)
	}
	return v, snap.At(path, err)
}

// readWhole reads a file at one go. One on disk may have shrunk meanwhile.
func readWhole(file snap.Node) ([]byte, error) {
	content, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	data := make([]byte, file.Size)
	n, err := content.ReadAt(data, 0)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return data[:n], err
}

var newline = []byte("\n")

// plainLines takes out what only says how a file was saved: a byte order mark,
// carriage returns before newlines, and the lack of a last newline.
func plainLines(data []byte) []byte {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if bytes.Contains(data, []byte("\r\n")) {
		data = bytes.ReplaceAll(data, []byte("\r\n"), newline)
	}
	if len(data) > 0 && !bytes.HasSuffix(data, newline) {
		data = append(data, '\n')
	}
	return data
}

// maxRenameSources bounds how many deleted files a new one is compared with.
const maxRenameSources = 100

// renamedFrom returns the file that a new one was made from: one that went at the
// same time, and has its bytes or at least half of its text. It is nil if there is none.
func (h *History) renamedFrom(ctx context.Context, absent, added *fileVersion) (*fileVersion, error) {
	if IsSafety(absent.snapshot) {
		return nil, nil // It holds only what a restore replaced.
	}
	// Outside a workspace, all of home might take long to compare.
	dir := cmp.Or(paths.Innermost(h.Workspaces(), added.path), path.Dir(added.path))
	diff, err := snap.Compare(ctx, absent.view, added.view, []string{dir})
	if err != nil {
		return nil, err
	}
	if at, found := snap.Search(diff.Changes, added.path); found && diff.Changes[at].OldPath != "" {
		return readVersion(absent.snapshot, absent.view, diff.Changes[at].OldPath, nil)
	}
	if !added.isText {
		return nil, nil
	}
	taken := map[string]bool{}
	for _, c := range diff.Changes {
		taken[c.OldPath] = true
	}
	size := added.entry.Size
	sources := slices.DeleteFunc(diff.Changes, func(c snap.Change) bool {
		return c.Type != snap.Deleted || c.Before.Kind != snap.File || taken[c.Path] || c.Before.Size > 2*size || 2*c.Before.Size < size
	})
	// Files of the same name come first, as when a directory is renamed.
	hasOtherName := func(c snap.Change) bool { return path.Base(c.Path) != path.Base(added.path) }
	sources = slices.Concat(slices.DeleteFunc(slices.Clone(sources), hasOtherName), slices.DeleteFunc(sources, func(c snap.Change) bool { return !hasOtherName(c) }))

	var best *fileVersion
	mostShared := 0
	for _, c := range sources[:min(len(sources), maxRenameSources)] {
		source, err := readVersion(absent.snapshot, absent.view, c.Path, nil)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		hunks, err := merge.MiddleHunks(source.text, added.text)
		if err != nil {
			return nil, err
		}
		shared := len(added.text)
		for _, hunk := range hunks {
			shared -= len(hunk.After.Text)
		}
		if shared > mostShared && 2*shared >= max(len(added.text), len(source.text)) {
			best, mostShared = source, shared
		}
	}
	return best, nil
}
