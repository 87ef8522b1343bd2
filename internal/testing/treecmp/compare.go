package treecmp

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// Check fails the test unless dir holds exactly want.
func Check(t testing.TB, want Tree, dir string) {
	t.Helper()
	Equal(t, want, Read(t, dir))
}

// Equal fails the test unless the trees are the same.
func Equal(t testing.TB, want, got Tree) {
	t.Helper()
	if lines := Diff(want, got); len(lines) > 0 {
		t.Fatalf("the trees differ in %d ways:\n%s", len(lines), strings.Join(lines[:min(len(lines), 25)], "\n"))
	}
}

// Diff returns a line for each way in which got differs from want.
func Diff(want, got Tree) (lines []string) {
	wantLinks, gotLinks := want.links(), got.links()
	for _, p := range paths(want, got) {
		w, wanted := want[p]
		g, found := got[p]
		differ := func(what, format string, w, g any) {
			if w, g := fmt.Sprintf(format, w), fmt.Sprintf(format, g); w != g {
				lines = append(lines, fmt.Sprintf("%q: %s is %s, want %s", p, what, g, w))
			}
		}
		switch {
		case !found:
			lines = append(lines, fmt.Sprintf("%q is missing", p))
		case !wanted:
			lines = append(lines, fmt.Sprintf("%q should not exist", p))
		case w.Type != g.Type:
			differ("type", "%#o", w.Type, g.Type)
		default:
			differ("mode", "%#o", w.Mode, g.Mode)
			differ("owner", "%d", []uint32{w.UID, w.GID}, []uint32{g.UID, g.GID})
			differ("mtime", "%d", w.Mtime, g.Mtime)
			differ("size", "%d", w.Size, g.Size)
			differ("content", "%q", w.Content, g.Content)
			differ("holes", "%q", w.Holes, g.Holes)
			differ("xattrs", "%q", w.Xattrs, g.Xattrs)
			if w.Type != unix.S_IFDIR {
				differ("first hard link", "%q", wantLinks[w.Inode], gotLinks[g.Inode])
			}
		}
	}
	return lines
}

// Changes is the naive form of snapguard's diff: for each path that differs in
// more than its mtime, "added", "deleted", "type", "modified" or "metadata".
func Changes(from, to Tree) map[string]string {
	changes := map[string]string{}
	for _, p := range paths(from, to) {
		a, before := from[p]
		b, after := to[p]
		switch {
		case !before:
			changes[p] = "added"
		case !after:
			changes[p] = "deleted"
		case a.Type != b.Type:
			changes[p] = "type"
		case a.Size != b.Size || a.Content != b.Content:
			changes[p] = "modified"
		case a.Mode != b.Mode || a.UID != b.UID || a.GID != b.GID || !maps.Equal(a.Xattrs, b.Xattrs):
			changes[p] = "metadata"
		}
	}
	return changes
}

// Without returns the tree less these paths and everything below them.
func (tree Tree) Without(tops ...string) Tree {
	return tree.filter(tops, false)
}

// Only returns these paths and everything below them.
func (tree Tree) Only(tops ...string) Tree {
	return tree.filter(tops, true)
}

// WithoutDirTimes returns the tree with no mtimes on directories, for use after
// an operation that is meant to move them.
func (tree Tree) WithoutDirTimes() Tree {
	out := maps.Clone(tree)
	for p, e := range out {
		if e.Type == unix.S_IFDIR {
			e.Mtime = unix.Timespec{}
			out[p] = e
		}
	}
	return out
}

func (tree Tree) filter(tops []string, keep bool) Tree {
	out := maps.Clone(tree)
	maps.DeleteFunc(out, func(p string, _ Entry) bool {
		return keep != slices.ContainsFunc(tops, func(top string) bool { return strings.HasPrefix(p+"/", top+"/") })
	})
	return out
}

// links names each inode by its first path.
func (tree Tree) links() map[[2]uint64]string {
	first := map[[2]uint64]string{}
	for p, e := range tree {
		if known, ok := first[e.Inode]; e.Type != unix.S_IFDIR && (!ok || p < known) {
			first[e.Inode] = p
		}
	}
	return first
}

func paths(trees ...Tree) (all []string) {
	for _, tree := range trees {
		all = slices.AppendSeq(all, maps.Keys(tree))
	}
	slices.Sort(all)
	return slices.Compact(all)
}
