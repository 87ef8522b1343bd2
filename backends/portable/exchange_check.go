package portable

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/zeebo/blake3"

	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/internal/storage/wire"
	"github.com/snapguard/snapguard/snap"
)

var (
	errWrongDigest = errors.New("a digest or a count is not that of the content")
	errNotACopy    = errors.New("data is named that is in no pack")
	errAltered     = errors.New("it differs from what has been accepted under that id")
)

// Check returns nil only if a part, which may be anything, is a whole tree in this
// store's packs, within the limits, and with true digests and totals. What it shares
// with base, a part that has passed before or the zero Part, is not looked at again.
func (x Exchange) Check(ctx context.Context, part, base snap.Part) error {
	return x.check(ctx, part, base, false)
}

// CheckRemains is Check for a part that has lost data. It passes over each file and
// directory of which a blob is missing, since nothing can be read of those.
func (x Exchange) CheckRemains(ctx context.Context, part, base snap.Part) error {
	return x.check(ctx, part, base, true)
}

func (x Exchange) check(ctx context.Context, part, base snap.Part, mayLack bool) error {
	top, err := topOf(part)
	if err != nil {
		return err
	}
	if withTop(part, top) != part {
		return errWrongDigest
	}
	c := checker{ctx: ctx, packs: x.Packs, seen: map[pack.ID]extent{}, mayLack: mayLack}
	_, err = c.entry(top, baseOf(base), position{})
	return err
}

type checker struct {
	ctx   context.Context
	packs *pack.Store
	seen  map[pack.ID]extent
	// mark, if set, is told of each blob. Files are then not checked again.
	mark func(pack.ID)
	// mayLack is set for CheckRemains.
	mayLack bool
}

// A position counts the directories that are open, and the bytes of their nodes.
type position struct{ depth, open, openInBase int }

// An extent is how much lies below a path.
type extent struct {
	depth, paths int
	// partial is set if some of it was passed over, as being in the base.
	partial bool
}

func (c *checker) entry(e, base *snap.Entry, at position) (extent, error) {
	switch {
	case !e.Present() || e.Kind != snap.File && e.Kind != snap.Dir:
		return extent{}, nil
	case sameData(e, base):
		return extent{partial: e.Kind == snap.Dir}, nil
	case c.mayLack && c.lacksBlobOf(e):
		return extent{}, nil
	case e.Kind == snap.File:
		return extent{}, c.file(e)
	}
	claim := wire.Writer(e.Digest[:len(e.Digest):len(e.Digest)])
	claim.Totals(e.Totals)
	key := pack.Sum(append(claim, e.Ref...))
	if below, seen := c.seen[key]; seen && at.depth+below.depth <= maxDepth {
		return below, nil
	}
	below, err := c.dir(e, base, at)
	if len(c.seen) == maxRemembered {
		clear(c.seen)
	}
	if err == nil && !below.partial {
		c.seen[key] = below
	}
	return below, err
}

func (c *checker) lacksBlobOf(e *snap.Entry) bool {
	if len(e.Ref) > maxFileRef {
		return false
	}
	l, err := layoutOf(e)
	return err == nil && slices.ContainsFunc(l.chunks, func(ch chunk) bool { return errors.Is(c.packs.Check(ch.id), snap.ErrDamaged) })
}

func (c *checker) file(e *snap.Entry) error {
	if len(e.Ref) > maxFileRef {
		return errPastLimit
	}
	l, err := layoutOf(e)
	if err != nil {
		return err
	}
	if l.clone != "" {
		return errNotACopy
	}
	if c.mark != nil {
		return c.markAll(e)
	}
	var data int64
	for _, ch := range l.chunks {
		length, err := c.packs.Length(ch.id)
		if err := errors.Join(err, c.ctx.Err()); err != nil {
			return err
		}
		if length != ch.length {
			return errChunkLength
		}
		data += length
	}
	described := *e
	l.describe(&described)
	if !sameData(&described, e) || e.Sparse != (data < e.Size) {
		return errWrongDigest
	}
	return nil
}

func (c *checker) dir(e, base *snap.Entry, at position) (below extent, err error) {
	if at.depth == maxDepth {
		return below, errPastLimit
	}
	node, err := openNode(c.packs.Get, e, maxOpen-at.open)
	if err != nil {
		return below, err
	}
	earlier := openBase(c.packs.Get, base, maxOpen-at.openInBase)
	inside := position{at.depth + 1, at.open + node.size, at.openInBase + earlier.size}
	if c.mark != nil {
		err = c.markAll(e)
	} else {
		err = checkSums(e, *node)
	}
	if err != nil {
		return below, err
	}
	for node.next() {
		inBase := earlier.find(node.entry.Name)
		child, err := c.entry(&node.entry, &inBase, inside)
		if err != nil {
			return below, err
		}
		below = extent{max(below.depth, child.depth), below.paths + 1 + child.paths, below.partial || child.partial}
		if below.paths > maxPaths {
			return below, errPastLimit
		}
	}
	below.depth++
	return below, errors.Join(node.err(), c.ctx.Err())
}

func (c *checker) markAll(e *snap.Entry) error {
	l, err := layoutOf(e)
	for _, ch := range l.chunks {
		c.mark(ch.id)
	}
	return err
}

// checkSums computes a directory's digest and totals afresh.
func checkSums(dir *snap.Entry, node nodeReader) error {
	hash, totals := blake3.New(), snap.Totals{Counted: true}
	var state wire.Writer
	for node.next() {
		state = state[:0]
		encodeDigested(&state, &node.entry)
		_, _ = hash.Write(state) // A hash takes all that it is given.
		totals.Add(&node.entry)
	}
	if err := node.err(); err != nil {
		return err
	}
	if snap.Digest(hash.Sum(nil)) != dir.Digest || totals != dir.Totals {
		return errWrongDigest
	}
	return nil
}

// CheckCompletes returns nil only if the parts of a root differ from its earlier ones
// in nothing but gaps that mayFill allows. All of them have passed Check.
func (x Exchange) CheckCompletes(ctx context.Context, earlier, parts []snap.Part) error {
	var added [][]string
	for _, part := range parts {
		if !slices.ContainsFunc(earlier, func(p snap.Part) bool { return p.Path == part.Path }) {
			added = append(added, snap.Steps("/", part.Path))
		}
	}
	c := completion{ctx: ctx, packs: x.Packs}
	for _, old := range earlier {
		part, found := partAt(parts, old.Path)
		top := baseOf(part)
		if !found || withTop(old, top) != part {
			return errAltered
		}
		addedBelow := added
		for _, name := range snap.Steps("/", old.Path) {
			addedBelow = stepInto(addedBelow, name)
		}
		if err := c.entry(baseOf(old), top, addedBelow, position{}); err != nil {
			return err
		}
	}
	// A part that is added hides what the one around it has at its path.
	if c.addedInPending != len(added) {
		return errAltered
	}
	return nil
}

// mayFill reports whether an entry may take the place of a gap. That must be pending, or
// be the same file, which was left out for its size and has since been rescued.
func mayFill(gap, e *snap.Entry) bool {
	lacksBytes := gap.Kind == snap.File && (gap.Gap == snap.TooLarge || gap.Gap == snap.NoSpace)
	return gap.Gap == snap.Pending ||
		lacksBytes && e.Present() && e.Kind == snap.File && e.Size == gap.Size && e.Mtime == gap.Mtime && e.Stamp.Inode == gap.Stamp.Inode
}

type completion struct {
	ctx            context.Context
	packs          *pack.Store
	addedInPending int
}

// stepInto returns the rest of those paths that begin with a name.
func stepInto(paths [][]string, name string) (below [][]string) {
	for _, steps := range paths {
		if len(steps) > 0 && steps[0] == name {
			below = append(below, steps[1:])
		}
	}
	return below
}

func (c *completion) entry(old, e *snap.Entry, added [][]string, at position) error {
	switch {
	case old.Gap == snap.Pending:
		c.addedInPending += len(added)
		return nil
	case mayFill(old, e), sameEntry(old, e) && len(added) == 0:
		return nil
	case !old.IsDir():
		return errAltered
	}
	itself := *e
	itself.Ref, itself.Digest, itself.Totals = old.Ref, old.Digest, old.Totals
	if !sameEntry(old, &itself) {
		return errAltered
	}
	before, err := openNode(c.packs.Get, old, maxOpen-at.openInBase)
	if err != nil {
		return err
	}
	after, err := openNode(c.packs.Get, e, maxOpen-at.open)
	if err != nil {
		return err
	}
	if before.left != after.left {
		return fmt.Errorf("%w: a directory has other names", errAltered)
	}
	inside := position{open: at.open + after.size, openInBase: at.openInBase + before.size}
	for before.next() && after.next() {
		if before.entry.Name != after.entry.Name {
			return errAltered
		}
		if err := c.entry(&before.entry, &after.entry, stepInto(added, after.entry.Name), inside); err != nil {
			return err
		}
	}
	return errors.Join(before.err(), after.err(), c.ctx.Err())
}
