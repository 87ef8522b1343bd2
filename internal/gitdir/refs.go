package gitdir

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"strings"

	"github.com/snapguard/snapguard/snap"
)

// maxTable bounds the files that list every ref or every tracked path.
const maxTable = 256 << 20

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
	if line == "ref: refs/heads/.invalid" { // What stands in for HEAD beside a reftable.
		table, _ := readReftable(c, gitDir)
		return table.refs["HEAD"]
	}
	return line
}

// Refs maps the full name of each ref to its id in hex. Symbolic and broken
// refs are left out. A repository that is absent has none; one whose refs the
// view does not hold gives an error.
func Refs(c *snap.Cursor, gitDir string) (map[string]string, error) {
	gitDir = common(c, gitDir)
	table, err := readReftable(c, gitDir)
	if err != nil {
		return nil, err
	}
	refs := table.refs
	maps.DeleteFunc(refs, func(name, id string) bool { return !strings.HasPrefix(name, "refs/") || !isHexID(id) })
	packed, err := readWhole(c, snap.Join(gitDir, "packed-refs"), maxTable)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for line := range strings.Lines(string(packed)) {
		if id, name, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " "); isHexID(id) && name != "" {
			refs[name] = id
		}
	}
	loose, err := looseRefFiles(c, snap.Join(gitDir, "refs"))
	if err != nil {
		return nil, err
	}
	for _, file := range loose {
		data, err := c.ReadFile(file, maxLine)
		if err != nil {
			return nil, err
		}
		name := strings.Join(snap.Steps(gitDir, file), "/")
		if id := strings.TrimSpace(string(data)); isHexID(id) {
			refs[name] = id
		} else {
			delete(refs, name)
		}
	}
	return refs, nil
}

func looseRefFiles(c *snap.Cursor, dir string) (files []string, err error) {
	top, err := c.Find(dir)
	if err != nil {
		return nil, err
	}
	err = snap.Walk(dir, top, nil, func(file string, n snap.Node) error {
		if n.Gap != 0 {
			return notHeld(file, n)
		}
		if n.Kind == snap.File && !strings.HasSuffix(file, ".lock") {
			files = append(files, file)
		}
		return nil
	})
	return files, err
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

func notHeld(file string, n snap.Node) error {
	return snap.At(file, fmt.Errorf("not held (%s)", n.Gap))
}

// isHexID accepts SHA-1 and SHA-256 ids.
func isHexID(s string) bool {
	return (len(s) == 40 || len(s) == 64) && strings.Trim(s, "0123456789abcdef") == ""
}
