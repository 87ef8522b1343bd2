package gitdir

import (
	"errors"
	"fmt"
	"strings"

	"github.com/snapguard/snapguard/snap"
)

// maxTable bounds the files that list every ref or every tracked path.
const maxTable = 256 << 20

// reftableHead is what the file HEAD holds beside a reftable.
const reftableHead = "ref: refs/heads/.invalid"

// ErrMalformed is wrapped by errors about a file that was read, and is not in git's format.
var ErrMalformed = errors.New("not in a form that git writes")

// Head returns the ref that HEAD names, or "" if it is detached or unreadable.
func Head(c *snap.Cursor, gitDir string) (ref string) {
	ref, symbolic := strings.CutPrefix(headLine(c, gitDir), "ref:")
	if !symbolic {
		return ""
	}
	return strings.TrimSpace(ref)
}

func headLine(c *snap.Cursor, gitDir string) string {
	line := firstLine(c, snap.Join(gitDir, "HEAD"))
	if line == reftableHead {
		table, _ := readReftable(c, gitDir)
		return string(table.refs["HEAD"])
	}
	return line
}

// Refs maps the full name of each ref to its id in hex. Symbolic and broken
// refs are left out. A repository that is absent has none; one whose refs the
// view does not hold gives an error.
func Refs(c *snap.Cursor, gitDir string) (map[string]string, error) {
	store, err := readRefs(c, common(c, gitDir))
	if err != nil {
		return nil, err
	}
	return store.direct(), nil
}

// readWhole returns all of a file or an error, which is fs.ErrNotExist only if
// the file is known not to be there.
func readWhole(c *snap.Cursor, file string, limit int64) ([]byte, error) {
	n, err := c.Find(file)
	switch {
	case err != nil:
		return nil, err
	case n.Gap != 0:
		return nil, notHeld(file, n)
	case n.Size > limit:
		return nil, snap.At(file, fmt.Errorf("larger than %d bytes", limit))
	}
	return c.ReadFile(file, limit)
}

// readIfThere is readWhole for a file that need not exist. Anything but a
// regular file in its place is an error.
func readIfThere(c *snap.Cursor, file string) (data []byte, there bool, err error) {
	n, err := c.Find(file)
	if err != nil || n.Gap == 0 && n.Kind == snap.Absent {
		return nil, false, err
	}
	if n.Gap == 0 && n.Kind != snap.File {
		return nil, false, snap.At(file, fmt.Errorf("not a regular file (%s)", n.Kind))
	}
	data, err = readWhole(c, file, maxTable)
	return data, true, err
}

func notHeld(file string, n snap.Node) error {
	return snap.At(file, fmt.Errorf("not held (%s)", n.Gap))
}

// isHexID accepts SHA-1 and SHA-256 ids.
func isHexID(s string) bool {
	return (len(s) == 40 || len(s) == 64) && strings.Trim(s, "0123456789abcdef") == ""
}
