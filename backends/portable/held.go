package portable

import (
	"context"
	"errors"
	"io"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/snap"
)

// SaveOpen copies files that are open, and may have no name any more, in order. It
// returns their entries, with a gap for each that did not fit into req.Room, could
// not be read, or changed meanwhile. No rule applies.
func (s *Store) SaveOpen(ctx context.Context, req backends.Request, files []*inode.File) ([]snap.Entry, error) {
	c, err := s.newCapture(ctx, req)
	if err != nil {
		return nil, err
	}
	defer c.writer.Close()
	r := <-c.readers
	entries := make([]snap.Entry, len(files))
	for i, f := range files {
		e := &entries[i]
		*e = f.Entry
		l, err := c.content(r, f, false, io.Discard)
		f.AwaitTruncate()
		switch {
		case f.Changed() || errors.Is(err, io.ErrUnexpectedEOF):
			e.Gap = snap.Changing
		case snap.GapOf(err) != 0:
			e.Gap = snap.GapOf(err)
		case err != nil:
			return nil, err
		default:
			e.Sparse = f.DataSize() < e.Size
			l.describe(e)
		}
	}
	return entries, c.commit()
}
