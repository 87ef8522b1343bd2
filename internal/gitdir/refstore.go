package gitdir

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/snap"
)

// A RefValue is what a ref holds: an id in hex, or "ref: " and the name of
// another ref. It is empty if there is no such ref. Any other value is that of
// a broken ref.
type RefValue string

const symbolic = "ref: "

// ID returns the object that v names directly, if it does.
func (v RefValue) ID() ID { return ParseID(string(v)) }

// Target returns the ref that v names, if it is symbolic.
func (v RefValue) Target() string {
	target, isSymbolic := strings.CutPrefix(string(v), symbolic)
	if !isSymbolic {
		return ""
	}
	return target
}

// A RefStore is the refs of one git directory, whatever files hold them. That
// of a linked worktree has only its HEAD and the few refs that are not shared.
type RefStore struct {
	// Values holds each ref by its full name. Of the names outside refs/, it
	// holds HEAD and those that are in a reftable.
	Values map[string]RefValue

	dir    string
	table  *reftable
	loose  map[string]bool
	packed map[string]packedRef
	// peeled is set if packed says what every tag in it peels to.
	peeled bool
	// damage says why Values may lack some refs.
	damage error
}

// ReadRefStore returns all the refs of a git directory, or an error.
func ReadRefStore(c *snap.Cursor, gitDir string) (*RefStore, error) {
	s, err := readRefs(c, gitDir)
	if err != nil {
		return nil, err
	}
	if s.damage != nil {
		return nil, s.damage
	}
	if s.Reftable() {
		return s, nil
	}
	if err := s.readLoose(c, "HEAD"); err != nil {
		return nil, err
	}
	if s.Values["HEAD"] == reftableHead {
		return nil, snap.At(gitDir+"/reftable/tables.list", fmt.Errorf("missing, so the refs are %w", ErrMalformed))
	}
	return s, nil
}

// Reftable reports whether the refs are kept in that format.
func (s *RefStore) Reftable() bool { return s.table.names != nil }

// readRefs reads past damage to packed-refs, and leaves out the file HEAD.
func readRefs(c *snap.Cursor, gitDir string) (*RefStore, error) {
	table, err := readReftable(c, gitDir)
	if err != nil {
		return nil, err
	}
	s := &RefStore{Values: table.refs, dir: gitDir, table: table, loose: map[string]bool{}}
	if s.Reftable() {
		return s, nil
	}
	data, _, err := readIfThere(c, gitDir+"/packed-refs")
	if err != nil {
		return nil, err
	}
	packed, whole := parsePacked(data)
	if !whole {
		s.damage = snap.At(gitDir+"/packed-refs", ErrMalformed)
	}
	header, _, _ := strings.Cut(string(data), "\n")
	s.packed, s.peeled = packed, strings.Contains(header, " fully-peeled")
	for name, ref := range packed {
		s.Values[name] = ref.value
	}
	names, err := looseRefNames(c, gitDir)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if err := s.readLoose(c, name); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func looseRefNames(c *snap.Cursor, gitDir string) (names []string, err error) {
	dir := snap.Join(gitDir, "refs")
	top, err := c.Find(dir)
	if err != nil {
		return nil, err
	}
	err = snap.Walk(dir, top, nil, func(file string, n snap.Node) error {
		if strings.HasSuffix(file, ".lock") || file != dir && strings.HasPrefix(n.Name, ".") {
			return nil // Git takes no such name for a ref.
		}
		if n.Gap != 0 {
			return notHeld(file, n)
		}
		if file != dir && !n.IsDir() {
			names = append(names, strings.Join(snap.Steps(gitDir, file), "/"))
		}
		return nil
	})
	return names, err
}

func (s *RefStore) readLoose(c *snap.Cursor, name string) error {
	file := s.dir + "/" + name
	n, err := c.Find(file)
	switch {
	case err != nil:
		return err
	case n.Gap != 0:
		return notHeld(file, n)
	case n.Kind == snap.Absent:
		return nil
	case n.Kind == snap.File:
		data, err := c.ReadFile(file, maxLine)
		if err != nil {
			return err
		}
		s.Values[name] = parseLoose(string(data))
	case n.Kind == snap.Symlink && strings.HasPrefix(n.Target, "refs/"):
		s.Values[name] = symbolic + RefValue(n.Target)
	default:
		s.damage = snap.At(file, ErrMalformed)
	}
	s.loose[name] = true
	return nil
}

func parseLoose(text string) RefValue {
	text = strings.TrimSpace(text)
	if target, isSymbolic := strings.CutPrefix(text, "ref:"); isSymbolic {
		return symbolic + RefValue(strings.TrimSpace(target))
	}
	if isHexID(text) {
		return RefValue(text)
	}
	return RefValue("broken: " + text)
}

// direct returns the id in hex of each ref below refs/ that is not symbolic.
func (s *RefStore) direct() map[string]string {
	refs := make(map[string]string, len(s.Values))
	for name, value := range s.Values {
		if strings.HasPrefix(name, "refs/") && isHexID(string(value)) {
			refs[name] = string(value)
		}
	}
	return refs
}

// A packedRef is one ref of the file packed-refs.
type packedRef struct {
	value RefValue
	// peeled is the id in hex of what a tag names.
	peeled string
}

// parsePacked reads on past a line that makes no sense, and then whole is false.
func parsePacked(data []byte) (refs map[string]packedRef, whole bool) {
	refs, whole = map[string]packedRef{}, true
	last := ""
	for line := range strings.Lines(string(data)) {
		line = strings.TrimRight(line, "\r\n")
		id, name, _ := strings.Cut(line, " ")
		switch {
		case isHexID(id) && name != "":
			refs[name], last = packedRef{value: RefValue(id)}, name
		case last != "" && strings.HasPrefix(line, "^") && isHexID(line[1:]):
			refs[last] = packedRef{refs[last].value, line[1:]}
		case !strings.HasPrefix(line, "# pack-refs with:"):
			whole = false
		}
	}
	return refs, whole
}

func encodePacked(refs map[string]packedRef, peeled bool) []byte {
	out := []byte("# pack-refs with: sorted \n")
	if peeled {
		out = []byte("# pack-refs with: peeled fully-peeled sorted \n")
	}
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		out = fmt.Appendf(out, "%s %s\n", refs[name].value, name)
		if refs[name].peeled != "" {
			out = fmt.Appendf(out, "^%s\n", refs[name].peeled)
		}
	}
	return out
}
