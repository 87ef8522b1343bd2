package portable

import (
	"context"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/internal/sys/durable"
	"github.com/snapguard/snapguard/snap"
)

// An Edit says what becomes of one path of a stored tree. A nil Edit changes nothing.
type Edit struct {
	// Replace, if set, returns the entry that takes the place of old, which may be
	// absent or unknown. Any data that the result refers to is in the store already.
	// If it has another name, the names that its directory does not list become unknown.
	Replace func(old snap.Entry) snap.Entry
	// Below holds the edits of a directory's entries, by name. They come before
	// Replace, and are passed over if the path is no directory that is held.
	Below map[string]*Edit
}

// At returns the edit of the path that names lead to, and adds it if need be.
func (e *Edit) At(names []string) *Edit {
	for _, name := range names {
		if e.Below == nil {
			e.Below = map[string]*Edit{}
		}
		if e.Below[name] == nil {
			e.Below[name] = new(Edit)
		}
		e = e.Below[name]
	}
	return e
}

// A Rewriter makes edited copies of stored trees. It rewrites a node once for each
// Edit, however many parts lead to it. It is for one goroutine.
type Rewriter struct {
	store   *Store
	writer  *pack.Writer
	readers chan *reader
	done    map[editedNode]snap.Entry
}

type editedNode struct {
	node pack.ID
	edit *Edit
}

// NewRewriter starts a Rewriter, which the caller closes.
func (s *Store) NewRewriter() (*Rewriter, error) {
	s.packs.Refresh()
	w := &Rewriter{store: s, writer: s.packs.NewWriter(), readers: newReaders(), done: map[editedNode]snap.Entry{}}
	return w, durable.MkdirAll(s.path(tmpDir))
}

// Commit makes the new parts readable, and safe from a power cut.
func (w *Rewriter) Commit() error { return w.writer.Commit() }

// Close drops what is not committed.
func (w *Rewriter) Close() { w.writer.Close() }

// Part returns a part of this store as edit, which is that of its top, leaves it.
func (w *Rewriter) Part(ctx context.Context, part snap.Part, edit *Edit) (snap.Part, error) {
	top, err := w.store.Open(part)
	if err != nil || edit == nil {
		return part, err
	}
	edited, err := w.entry(ctx, top, edit)
	if err != nil {
		return part, snap.At(part.Path, err)
	}
	made := newPart(part.Path, part.Backend, &edited)
	part.Ref, part.Digest, part.Totals = made.Ref, made.Digest, made.Totals
	return part, nil
}

func (w *Rewriter) entry(ctx context.Context, n snap.Node, edit *Edit) (snap.Entry, error) {
	e, err := w.below(ctx, n, edit)
	if err != nil || edit.Replace == nil {
		return e, err
	}
	return edit.Replace(e), nil
}

// below returns n's entry once what is in it has been edited.
func (w *Rewriter) below(ctx context.Context, n snap.Node, edit *Edit) (snap.Entry, error) {
	e := *n.Entry
	if !n.IsDir() || len(edit.Below) == 0 {
		return e, nil
	}
	key := editedNode{nodeKey(n.Entry), edit}
	dir, done := w.done[key]
	if !done {
		var err error
		if dir, err = w.dir(ctx, n, edit); err != nil {
			return e, err
		}
		w.done[key] = dir
	}
	e.Ref, e.Digest, e.Totals = dir.Ref, dir.Digest, dir.Totals
	if e.Rest == 0 {
		e.Rest = dir.Rest
	}
	return e, nil
}

// dir stores the edited node of n, and returns those fields of an entry that follow from it.
func (w *Rewriter) dir(ctx context.Context, n snap.Node, edit *Edit) (snap.Entry, error) {
	dir := snap.Entry{Ref: n.Ref, Digest: n.Digest, Totals: n.Totals}
	list, err := n.List()
	if err != nil {
		return dir, err
	}
	defer list.Close()
	var edited []snap.Entry
	replaced := map[string]bool{}
	for name, below := range edit.Below {
		old := list.Get(name)
		if old.Name == "" {
			old.Entry = &snap.Entry{Name: name, Gap: old.Gap}
		}
		e, err := w.entry(ctx, old, below)
		if err != nil {
			return dir, err
		}
		if e.Name != name {
			dir.Rest = snap.Excluded
		}
		if !sameEntry(&e, old.Entry) {
			edited, replaced[name] = append(edited, e), true
		}
	}
	if len(edited) == 0 {
		return dir, ctx.Err()
	}
	// Where a new name is taken, the entry that had it comes first, and stays.
	entries := slices.DeleteFunc(slices.Clone(list.Entries), func(e snap.Entry) bool { return replaced[e.Name] })
	entries = append(entries, edited...)
	slices.SortStableFunc(entries, func(a, b snap.Entry) int { return strings.Compare(a.Name, b.Name) })
	entries = slices.CompactFunc(entries, func(a, b snap.Entry) bool { return a.Name == b.Name })
	if _, err := putNode(w.writer, w.readers, &dir, entries); err != nil {
		return dir, err
	}
	return dir, ctx.Err()
}
