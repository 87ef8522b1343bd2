package snap

import (
	"fmt"
	"io"
	"io/fs"
)

// A View is some directories at one moment, by absolute path: the roots of a
// snapshot, or their live counterparts. Where they nest, the inner one answers.
type View map[string]Node

// A Cursor finds paths in a view, for one goroutine. It keeps the directories
// on the way to the last path open, so sorted paths are cheap to find.
type Cursor struct {
	view View
	// top is the view's directory in which the last path lay. open are the
	// directories from there down, and names the child that was taken in each.
	top   string
	open  []Listing
	names []string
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
	if top != c.top {
		c.closeFrom(0)
		c.top = top
	}
	n := c.view[top]
	for depth, name := range Steps(top, path) {
		if depth == len(c.open) {
			list, err := n.List()
			// A gap is no error here: the listing then answers that each name is unknown.
			if err != nil && GapOf(err) == 0 {
				return Node{}, At(path, err)
			}
			c.open, c.names = append(c.open, list), append(c.names, name)
		} else if c.names[depth] != name {
			c.closeFrom(depth + 1)
			c.names[depth] = name
		}
		n = c.open[depth].Get(name)
	}
	return n, nil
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
	data, err := io.ReadAll(io.NewSectionReader(content, 0, min(n.Size, limit)))
	return data, At(path, err)
}

// closeFrom closes the directories at depth and below.
func (c *Cursor) closeFrom(depth int) {
	for i := len(c.open) - 1; i >= depth; i-- {
		c.open[i].Close()
	}
	c.open, c.names = c.open[:depth], c.names[:depth]
}

// Close releases the open directories.
func (c *Cursor) Close() { c.closeFrom(0) }
