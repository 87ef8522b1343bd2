package portable

import (
	"context"
	"errors"
	"maps"

	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/snap"
)

// A nodeWalk sums up stored directories as a T. It reads each distinct node once,
// however many snapshots and paths lead to it, so going through all history costs
// only as much as what changed. A node has no one path, and so a T that names
// paths holds them relative to its directory.
//
// There is one rule for damage: it is noted in the summary, and the walk goes on
// with all that can be read. Any other error ends the walk.
type nodeWalk[T any] struct {
	// add adds an entry to the value of its directory. below sums up what is in the
	// entry, and is zero unless that is a directory. An error that wraps
	// snap.ErrDamaged counts as damage to the entry.
	add  func(value *T, entry snap.Node, below summary[T]) error
	seen map[pack.ID]summary[T]
}

// A summary is what a nodeWalk has found in one directory.
type summary[T any] struct {
	value T
	// unlistable says that the directory's own node cannot be read. damaged says
	// that, or that there is damage anywhere below, so that value may lack something.
	unlistable, damaged bool
}

func newNodeWalk[T any](add func(value *T, entry snap.Node, below summary[T]) error) *nodeWalk[T] {
	return &nodeWalk[T]{add: add, seen: map[pack.ID]summary[T]{}}
}

// nodeKey is the same for all directories that are stored as the same node.
func nodeKey(dir *snap.Entry) pack.ID { return pack.Sum([]byte(dir.Ref)) }

// below sums up what is in n, which is nothing unless n is a directory.
func (w *nodeWalk[T]) below(ctx context.Context, n snap.Node) (summary[T], error) {
	if !n.IsDir() {
		return summary[T]{}, nil
	}
	key := nodeKey(n.Entry)
	found, seen := w.seen[key]
	if seen {
		return found, nil
	}
	found, err := w.read(ctx, n)
	if err != nil {
		return summary[T]{}, err
	}
	w.seen[key] = found
	return found, nil
}

func (w *nodeWalk[T]) read(ctx context.Context, dir snap.Node) (summary[T], error) {
	var found summary[T]
	list, err := dir.List()
	if errors.Is(err, snap.ErrDamaged) {
		return summary[T]{unlistable: true, damaged: true}, nil
	}
	if err != nil {
		return found, err
	}
	defer list.Close()
	for i := range list.Entries {
		entry := list.At(i)
		below, err := w.below(ctx, entry)
		if err != nil {
			return found, err
		}
		err = w.add(&found.value, entry, below)
		if err != nil && !errors.Is(err, snap.ErrDamaged) {
			return found, err
		}
		found.damaged = found.damaged || below.damaged || err != nil
	}
	return found, ctx.Err()
}

// forgetDamage has the damaged directories read again when they are next met. A
// capture may have put the missing nodes back.
func (w *nodeWalk[T]) forgetDamage() {
	maps.DeleteFunc(w.seen, func(_ pack.ID, found summary[T]) bool { return found.damaged })
}
