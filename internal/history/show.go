package history

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/snapguard/snapguard/snap"
)

// A File is a file or a symlink as it was.
type File struct {
	Moment Moment
	// Path is as snapshots name it.
	Path  string
	Entry *snap.Entry
	// Content is its bytes, or a symlink's target.
	Content io.Reader
}

// Show finds the scope's one path as it was, and calls use with it. It closes the
// History first, since use may wait for a pipe.
func (h *History) Show(scope Scope, when When, use func(File) error) error {
	moment, err := h.Resolve(scope, when)
	if err != nil {
		return err
	}
	path := scope.Paths[0]
	view, err := h.Reader.View(moment.Snapshot, path)
	if err != nil {
		return err
	}
	cursor := view.Cursor()
	defer cursor.Close()
	node, err := cursor.Find(path)
	if err != nil {
		return err
	}
	if node.Gap != 0 || node.Kind != snap.File && node.Kind != snap.Symlink {
		return &NoFileError{Snapshot: moment.Snapshot, Path: path, Entry: node.Entry}
	}
	file := File{Moment: moment, Path: path, Entry: node.Entry}
	if node.Kind == snap.Symlink {
		h.Close()
		file.Content = strings.NewReader(node.Target)
		return use(file)
	}
	content, err := node.Open()
	if err != nil {
		return snap.At(path, err)
	}
	defer content.Close()
	if err := content.Check(); err != nil {
		return snap.At(path, err)
	}
	h.Close()
	if node.Torn {
		h.Env.Warn(&TornError{Path: path})
	}
	file.Content = wholeReader{io.NewSectionReader(content, 0, node.Size)}
	return h.CutShort(use(file), moment.Snapshot)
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

// CutShort explains a failure that came while output was being written from some
// snapshots after Close, when they may have been collected. Nil ones are passed over.
func (h *History) CutShort(err error, sources ...*snap.Snapshot) error {
	if !errors.Is(err, snap.ErrDamaged) {
		return err
	}
	now, readErr := Records(h.Env.Repo)
	for _, source := range sources {
		if source != nil && readErr == nil && now.Snapshot(source.ID) == nil {
			return &CutShortError{Dropped: source.ID}
		}
	}
	return &CutShortError{Err: err}
}
