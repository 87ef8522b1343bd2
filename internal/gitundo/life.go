package gitundo

import (
	"fmt"

	"github.com/snapguard/snapguard/internal/gitdir"
	"github.com/snapguard/snapguard/snap"
)

// A Life says what became of a repository as a whole. Only one that Continued
// is taken back by value; the others are plain files.
type Life uint8

// The lives.
const (
	// NoRepository is there at either end.
	NoRepository Life = iota
	Continued
	Created
	// Deleted includes one that lost HEAD, refs or objects, and that git no longer knows.
	Deleted
	// Replaced by one with another hash function.
	Replaced
)

// LifeOf says what became of the repository at dir in a span. It reads no refs.
// If a view does not tell, the error is a snap.GapError.
func LifeOf(span Span, dir string) (Life, error) {
	was, err := isRepository(span.Before, dir)
	if err != nil {
		return 0, err
	}
	is, err := isRepository(span.After, dir)
	switch {
	case err != nil || !was && !is:
		return NoRepository, err
	case !was:
		return Created, nil
	case !is:
		return Deleted, nil
	case formatOf(span.Before, dir) != formatOf(span.After, dir):
		return Replaced, nil
	}
	return Continued, nil
}

func mustContinue(span Span, dir string) error {
	life, err := LifeOf(span, dir)
	if err == nil && life != Continued {
		return fmt.Errorf("%s: %w", dir, ErrNotContinued)
	}
	return err
}

func formatOf(view snap.View, dir string) gitdir.Format {
	c := view.Cursor()
	defer c.Close()
	return gitdir.FormatOf(c, dir)
}

// isRepository is git's own test.
func isRepository(view snap.View, dir string) (bool, error) {
	c := view.Cursor()
	defer c.Close()
	for _, name := range []string{"HEAD", "objects", "refs"} {
		n, err := c.Find(snap.Join(dir, name))
		if err != nil {
			return false, err
		}
		if n.Kind == snap.Absent && n.Gap != 0 {
			return false, notHeld(snap.Join(dir, name), n.Gap)
		}
		if n.Kind == snap.Absent || (n.Kind == snap.Dir) == (name == "HEAD") {
			return false, nil
		}
	}
	return true, nil
}
