package snap

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sort"
	"strings"
)

// A View is some directories at one moment, by absolute path: the roots of a
// snapshot, or their live counterparts. Where they nest, the inner one answers.
type View map[string]Node

// A Cursor finds paths in a view, for one goroutine. It keeps the directories
// on the way to the last path open, so sorted paths are cheap to find.
type Cursor struct {
	view View
	// open are some directories, each in the one before, from a top of the view down.
	open []openDir
}

type openDir struct {
	Listing
	path string
}

// Cursor returns a new cursor, which the caller closes.
func (v View) Cursor() *Cursor { return &Cursor{view: v} }

// Find returns the node at path, following no symlink. It can be opened until
// the next Find or Close. A path outside the view is unknown.
func (c *Cursor) Find(path string) (Node, error) {
	top := c.view.innermost(path)
	if top == "" {
		return Unknown(Outside), nil
	}
	if len(c.open) > 0 && c.open[0].path != top {
		c.closeFrom(0)
	}
	depth := sort.Search(len(c.open), func(i int) bool { return path == c.open[i].path || !Within(path, c.open[i].path) })
	n, end := c.view[top], len(top)
	if depth > 0 {
		depth--
		end = len(c.open[depth].path)
	}
	for ; ; depth++ {
		rest := strings.TrimLeft(path[end:], "/")
		if rest == "" {
			return n, nil
		}
		if depth == len(c.open) || c.open[depth].path != path[:end] {
			c.closeFrom(depth)
			list, err := n.Search()
			// A gap is no error here: the listing then answers that each name is unknown.
			if err != nil && GapOf(err) == 0 {
				return Node{}, At(path, err)
			}
			c.open = append(c.open, openDir{list, path[:end]})
		}
		name, _, _ := strings.Cut(rest, "/")
		end = len(path) - len(rest) + len(name)
		var err error
		if n, err = c.open[depth].keepable(name); err != nil {
			return Node{}, At(path, err)
		}
	}
}

// innermost returns the view's deepest directory that path is within, or "".
func (v View) innermost(path string) string {
	top := ""
	for dir := range v {
		if Within(path, dir) && len(dir) > len(top) {
			top = dir
		}
	}
	return top
}

// ReadFile returns up to limit bytes from the start of the regular file at
// path. Anything else at that path gives fs.ErrNotExist.
func (c *Cursor) ReadFile(path string, limit int64) ([]byte, error) {
	n, err := c.Find(path)
	if err != nil {
		return nil, err
	}
	if !n.Present() || n.Kind != File {
		return nil, At(path, fmt.Errorf("no regular file is held: %w", fs.ErrNotExist))
	}
	content, err := n.Open()
	if err != nil {
		return nil, At(path, err)
	}
	defer content.Close()
	data := make([]byte, min(n.Size, limit))
	read, err := content.ReadAt(data, 0)
	if errors.Is(err, io.EOF) { // One on disk may have shrunk meanwhile.
		err = nil
	}
	return data[:read], At(path, err)
}

// closeFrom closes the directories at depth and below.
func (c *Cursor) closeFrom(depth int) {
	for i := len(c.open) - 1; i >= depth; i-- {
		c.open[i].Close()
	}
	c.open = slices.Delete(c.open, depth, len(c.open))
}

// Close releases the open directories.
func (c *Cursor) Close() { c.closeFrom(0) }
