package guard

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

// pinRef makes a job leave a ref at a value, whatever becomes of packed-refs.
// That file holds the branches of all worktrees at once, so it can be neither
// reverted nor kept for the sake of one. A loose ref overrides it.
func (j *job) pinRef(common, ref, value string) {
	path := filepath.Join(common, ref)
	if value == "" || !strings.HasPrefix(ref, "refs/heads/") || !snap.Within(path, filepath.Join(common, "refs/heads")) {
		return
	}
	j.request.Source = withFile(j.request.Source, snap.Steps(j.root.Path, path), value+"\n")
	j.policies[path] = restore.Exact
}

// withFile returns n with a file at the end of names, and with whatever
// directories lead to it.
func withFile(n snap.Node, names []string, text string) snap.Node {
	made := snap.Entry{Name: n.Name, UID: uint32(os.Geteuid()), GID: uint32(os.Getegid()), Mtime: snap.Time{Sec: time.Now().Unix()}}
	switch {
	case n.Gap != 0:
		return n
	case len(names) == 0:
		made.Kind, made.Mode, made.Size = snap.File, 0o644, int64(len(text))
	case n.Kind == snap.Dir:
		made = *n.Entry
		made.Digest, made.Totals = snap.Digest{}, snap.Totals{}
	default:
		made.Kind, made.Mode = snap.Dir, 0o755
	}
	return snap.Node{Entry: &made, In: &overlay{base: n, names: names, text: text}}
}

// An overlay opens the one node that withFile made of base.
type overlay struct {
	base  snap.Node
	names []string
	text  string
}

func (o *overlay) Entries() []snap.Entry { return nil }
func (o *overlay) Close()                {}

func (o *overlay) File(*snap.Entry) (snap.Content, error) {
	return textContent{strings.NewReader(o.text)}, nil
}

func (o *overlay) Dir(*snap.Entry) (snap.Tree, error) {
	list, err := o.base.List()
	if err != nil {
		return nil, err
	}
	d := &overlaid{Listing: list, child: withFile(list.Get(o.names[0]), o.names[1:], o.text)}
	d.child.Name = o.names[0]
	d.entries = slices.DeleteFunc(slices.Clone(list.Entries), func(e snap.Entry) bool { return e.Name == d.child.Name })
	d.entries = append(d.entries, *d.child.Entry)
	slices.SortFunc(d.entries, func(a, b snap.Entry) int { return strings.Compare(a.Name, b.Name) })
	return d, nil
}

// An overlaid is a directory with one child replaced or added.
type overlaid struct {
	snap.Listing
	child   snap.Node
	entries []snap.Entry
}

func (d *overlaid) Entries() []snap.Entry { return d.entries }

func (d *overlaid) node(e *snap.Entry) snap.Node {
	if e.Name == d.child.Name {
		return d.child
	}
	return d.Get(e.Name)
}

func (d *overlaid) File(e *snap.Entry) (snap.Content, error) { return d.node(e).Open() }

func (d *overlaid) Dir(e *snap.Entry) (snap.Tree, error) {
	n := d.node(e)
	return n.In.Dir(n.Entry)
}

type textContent struct{ *strings.Reader }

func (c textContent) Data() []snap.Extent { return []snap.Extent{{Length: c.Size()}} }
func (textContent) Check() error          { return nil }
func (textContent) Close() error          { return nil }
