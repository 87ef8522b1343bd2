package repo

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/snapguard/snapguard/backends/portable"
	"github.com/snapguard/snapguard/snap"
)

// A textSearch finds every entry that holds a text: in its bytes, its name, its target or an xattr.
type textSearch struct {
	plan *ForgetPlan
	// found is by a part's path and ref, and read by a file's content.
	found map[[2]string]partFinding
	read  map[fileKey]reading
	// holders picks what holds the text, and damaged the files that could not be read.
	holders, damaged *portable.Selector
	anyDamaged       bool
	listed           editSet
	buffer           []byte
}

// A reading is what came of searching a file.
type reading uint8

const (
	clean reading = iota + 1
	holdsText
	unreadable
)

func newTextSearch(plan *ForgetPlan) *textSearch {
	s := &textSearch{plan: plan, found: map[[2]string]partFinding{}, read: map[fileKey]reading{}, listed: editSet{}, buffer: plan.Text.Buffer()}
	s.holders = portable.NewSelector(s.holds, s.without)
	s.damaged = portable.NewSelector(func(n snap.Node) (bool, error) { return s.isUnreadable(n), nil }, unknown)
	return s
}

// A fileKey is equal for two files only if they have the same bytes.
type fileKey = snap.Digest

func isFile(n snap.Node) bool { return n.Present() && n.Kind == snap.File }

// keyOf returns false for a file in a native snapshot that was changed just before that was taken.
func keyOf(n snap.Node) (key fileKey, isSure bool) {
	switch {
	case n.Digest.Known():
		return n.Digest, true
	case n.Ref != "" || n.Size == 0:
		return sha256.Sum256([]byte(n.Ref)), true
	}
	return sha256.Sum256(fmt.Append(nil, n.Stamp.Inode, n.Stamp.Ctime, n.Mtime, n.Size)), n.Untouched(n.Entry)
}

func (ts *textSearch) inXattr(x snap.Xattr) bool {
	return ts.plan.Text.In(x.Name) || ts.plan.Text.In(x.Value)
}

func (ts *textSearch) holds(n snap.Node) (bool, error) {
	if text := ts.plan.Text; text.In(n.Name) || text.In(n.Target) || slices.ContainsFunc(n.Xattrs, ts.inXattr) {
		return true, nil
	}
	if !isFile(n) || n.Size == 0 {
		return false, nil
	}
	key, isSure := keyOf(n)
	if ts.read[key] != 0 && isSure {
		return ts.read[key] == holdsText, nil
	}
	found, err := ts.inFile(n)
	switch {
	case errors.Is(err, snap.ErrDamaged) || snap.GapOf(err) != 0:
		ts.read[key], ts.anyDamaged = unreadable, true
	case err != nil:
		return false, err
	case !found:
		ts.read[key] = clean
	default:
		if ts.read[key] != holdsText && (n.Digest.Known() || n.Ref != "") {
			ts.plan.Versions++
			ts.plan.Bytes += n.Size
		}
		ts.read[key] = holdsText
	}
	return found, nil
}

func (ts *textSearch) isUnreadable(n snap.Node) bool {
	if !isFile(n) {
		return false
	}
	key, _ := keyOf(n)
	return ts.read[key] == unreadable
}

// inFile passes over the holes, since the text has no NUL.
func (ts *textSearch) inFile(n snap.Node) (bool, error) {
	content, err := n.Open()
	if err != nil {
		return false, err
	}
	defer content.Close()
	ts.plan.Progress.Files.Add(1)
	var ranges []io.Reader
	for _, extent := range content.Data() {
		ranges = append(ranges, io.NewSectionReader(content, extent.Offset, extent.Length))
		ts.plan.Progress.Bytes.Add(extent.Length)
	}
	return ts.plan.Text.InStream(io.MultiReader(ranges...), ts.buffer)
}

// without returns what is left of an entry that holds the text. A directory loses just the xattr.
func (ts *textSearch) without(e snap.Entry) snap.Entry {
	if text := ts.plan.Text; text.In(e.Name) {
		e.Name = text.Blank(e.Name)
	} else if e.IsDir() {
		return ts.withoutXattrs(e)
	}
	return unknown(e)
}

func (ts *textSearch) withoutXattrs(e snap.Entry) snap.Entry {
	e.Xattrs = slices.DeleteFunc(slices.Clone(e.Xattrs), ts.inXattr)
	return e
}

func (ts *textSearch) inPart(ctx context.Context, s *snap.Snapshot, root *snap.Root, part snap.Part) (partFinding, error) {
	key := [2]string{part.Path, part.Ref}
	found, seen := ts.found[key]
	if seen {
		return found, nil
	}
	p := ts.plan
	noteHeld := func(path string) { p.Held = append(p.Held, shownPath(s, root, path)) }
	noteDamaged := func(path string) { p.Unsearched = append(p.Unsearched, shownPath(s, root, path)) }
	top, err := p.repo.openAlone(part)
	if err == nil && IsNative(part.Backend) {
		found.holds, err = ts.inNative(ctx, part.Path, top, noteHeld, noteDamaged)
	} else if err == nil {
		found.edit, err = ts.inStored(ctx, part.Path, top, noteHeld, noteDamaged)
		found.holds = found.edit != nil
	}
	if errors.Is(err, snap.ErrDamaged) && IsNative(part.Backend) {
		noteDamaged(part.Path)
	} else if err != nil {
		return found, err
	}
	ts.found[key] = found
	return found, nil
}

// inStored does not look at the top's own name, which is in the record too, and cannot change.
func (ts *textSearch) inStored(ctx context.Context, path string, top snap.Node, noteHeld, noteDamaged func(string)) (*portable.Edit, error) {
	below, err := ts.holders.Below(ctx, top)
	if err != nil {
		return nil, err
	}
	if ts.anyDamaged {
		damaged, err := ts.damaged.Below(ctx, top)
		if err != nil {
			return nil, err
		}
		ts.listed.each(path, &portable.Edit{Below: damaged}, noteDamaged)
	}
	edit := &portable.Edit{Below: below}
	nameless := *top.Entry
	nameless.Name = ""
	holds, err := ts.holds(snap.Node{Entry: &nameless, In: top.In})
	switch {
	case holds && top.IsDir():
		edit.Replace = ts.withoutXattrs
	case holds:
		edit.Replace = unknown
	case below == nil:
		return nil, err
	}
	ts.listed.each(path, edit, noteHeld)
	return edit, err
}

func (ts *textSearch) inNative(ctx context.Context, path string, top snap.Node, noteHeld, noteDamaged func(string)) (found bool, err error) {
	err = snap.Walk(path, top, nil, func(path string, n snap.Node) error {
		holds, err := ts.holds(n)
		if holds {
			found = true
			noteHeld(path)
		} else if ts.anyDamaged && ts.isUnreadable(n) {
			noteDamaged(path)
		}
		return errors.Join(err, ctx.Err())
	})
	return found, err
}

func (ts *textSearch) keptAt(n snap.Node) (bool, error) { return ts.holds(n) }
