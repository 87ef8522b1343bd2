package gitundo

import (
	"errors"
	"slices"
	"time"

	"github.com/snapguard/snapguard/internal/gitdir"
	"github.com/snapguard/snapguard/snap"
)

// A RedoRequest asks to put back the values that an undo or a restore replaced.
type RedoRequest struct {
	Dir string
	// Replaced is the repository as the command found it, Source the one that it
	// went back to, and Live the one on disk.
	Replaced, Source, Live snap.View
	// WasUndo says that the command went by value, and so noted its moves in the reflogs.
	WasUndo bool
	// Began and Finished are when it ran.
	Began, Finished time.Time
	// Wrote reports whether it made, replaced or removed a file.
	Wrote func(path string) bool
	Now   time.Time
}

// ErrMovedSince means that something other than the command has moved a ref.
var ErrMovedSince = errors.New("a ref has moved since")

// ErrObjectsMissing means that an old value needs objects that no snapshot holds.
var ErrObjectsMissing = errors.New("no snapshot has all the objects that its refs would name")

// Redo returns the plan that puts back all the values, whichever files hold them
// now, or else an error. Objects that have been pruned since come back with them.
func Redo(req RedoRequest) (*Plan, error) {
	span := Span{req.Replaced, req.Live}
	changes, err := Changes(span, req.Dir)
	if err != nil {
		return nil, err
	}
	stays, err := req.sortChanges(changes)
	if err != nil {
		return nil, err
	}
	keep := func(item Item) bool {
		if item.Kind == Index {
			return !req.Wrote(snap.Join(gitDirOf(req.Dir, item.Worktree), "index"))
		}
		return stays[item] || item.Kind == Reflog
	}
	plan, err := Decide(Request{Dir: req.Dir, Spans: []Span{span}, Live: req.Live, Keep: keep, Now: req.Now, isRedo: true})
	if err != nil {
		return nil, err
	}
	for _, fact := range plan.Facts {
		switch fact.Kept {
		case 0, NotOurs, Committed:
		case ObjectsMissing:
			return nil, ErrObjectsMissing
		default:
			return nil, ErrMovedSince
		}
	}
	return plan, nil
}

// sortChanges returns the items that others changed before the command began. It is
// an error if they may have changed any since.
func (req RedoRequest) sortChanges(changes []Change) (earlier map[Item]bool, err error) {
	live, err := openRepo(req.Live, req.Dir)
	if err != nil {
		return nil, err
	}
	defer live.close()
	source, err := openRepo(req.Source, req.Dir)
	if err != nil {
		return nil, err
	}
	defer source.close()

	earlier = map[Item]bool{}
	for _, change := range changes {
		var log []gitdir.LogEntry
		if (change.Kind == Ref || change.Kind == Head) && live.values[change.Item] != "" {
			log, err = live.stores[change.Worktree].Log(live.cursor, change.Name)
			if err != nil {
				return nil, err
			}
		}
		var lastLogged int64
		if len(log) > 0 {
			lastLogged = log[len(log)-1].Time
		}
		isAsInSource := live.values[change.Item] == source.values[change.Item]
		switch {
		case change.Kind == Index || endsWithUndo(log, change):
		case change.Kind == RefFormat:
			return nil, ErrMovedSince
		case isAsInSource && len(log) == 0 && !req.wroteItem(change.Item):
			earlier[change.Item] = true
		case isAsInSource && (len(log) == 0 || !req.WasUndo && lastLogged <= req.Finished.Unix()):
		case len(log) > 0 && lastLogged < req.Began.Unix() && log[len(log)-1].New.Hex() == change.After.ID:
			earlier[change.Item] = true
		default:
			return nil, ErrMovedSince
		}
	}
	return earlier, nil
}

// wroteItem reports whether the command wrote any of the files that may hold an item.
func (req RedoRequest) wroteItem(item Item) bool {
	dir, names := gitDirOf(req.Dir, item.Worktree), []string{"packed-refs", "reftable/tables.list"}
	switch item.Kind {
	case Worktree:
		return req.Wrote(dir)
	case Stash:
		names = append(names, gitdir.StashRef, "logs/"+gitdir.StashRef)
	default:
		names = append(names, item.Name)
	}
	return slices.ContainsFunc(names, func(name string) bool { return req.Wrote(dir + "/" + name) })
}

// endsWithUndo reports whether an undo made a change, and nobody else has logged one since.
func endsWithUndo(log []gitdir.LogEntry, change Change) bool {
	for _, entry := range slices.Backward(log) {
		if entry.Name != logName {
			break
		}
		if entry.Old.Hex() == change.Before.ID && entry.New.Hex() == change.After.ID {
			return true
		}
	}
	return false
}

// NamesMissingObjects reports whether a span leaves a ref, a HEAD or a stash at an
// object that the repository does not have then.
func NamesMissingObjects(span Span, dir string) bool {
	changes, _ := Changes(span, dir) // A repository that comes or goes does so with its objects.
	objects := openObjects(span.After, dir)
	defer objects.Close()
	return slices.ContainsFunc(changes, func(change Change) bool {
		return change.After.ID != "" && !objects.Partial && !objects.Has(gitdir.ParseID(change.After.ID))
	})
}
