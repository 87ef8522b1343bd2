// Package gitundo decides how to take back what some stretches of time did to a
// git repository. It goes by value: a ref, a HEAD, a stash or an index entry
// goes back if it still has the value that it was left with, whatever files
// hold it now. Objects and reflogs only gain.
//
// It reads snapshots and live files alike, runs no git and writes nothing. The
// result is facts, and files for the caller to put through a restore.
package gitundo

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/snapguard/snapguard/internal/gitdir"
	"github.com/snapguard/snapguard/snap"
)

// A Span is a stretch of time, by the state at each end.
type Span struct{ Before, After snap.View }

// A Request asks to take back some spans in one repository.
type Request struct {
	// Dir is the repository's common directory, in every view.
	Dir string
	// Spans are oldest first, and do not overlap. Others' work may lie between them.
	Spans []Span
	Live  snap.View
	// Force takes an item back even if it has changed again. It overrides no
	// other Reason but TargetMoved and Committed.
	Force bool
	// Keep, if it is not nil, picks the items that belong to someone else.
	Keep func(Item) bool
	// Now is the time of the new reflog entries. Entries that a span erased come
	// back if they are less than 30 days older.
	Now time.Time

	isRedo bool
}

// A Plan is what taking the spans back comes to.
type Plan struct {
	Facts []Fact
	// Edits are in an order that leaves the repository usable if it is cut off.
	// A later edit may lie within a directory that an earlier one brings back.
	Edits []Edit
	// Settled are paths at and below which nothing but Edits may change, even
	// what Classify calls Ordinary, since it has to agree with something that stays.
	Settled []string
}

// An Edit changes one path, and all that is below it.
type Edit struct {
	Path   string
	Action Action
	// Data and Mode are for Write. Missing directories above Path are to be made.
	Data []byte
	Mode uint32
	// From is for Copy. It holds the file or directory at the same path.
	From snap.View
}

// An Action is what an Edit does.
type Action uint8

// The actions.
const (
	Write Action = iota + 1
	Copy
	Remove
)

// ErrNotContinued is wrapped by the error for a span whose Life is not Continued,
// and for a repository that has not continued from the last span until now.
var ErrNotContinued = errors.New("the repository was created, deleted or replaced")

// ErrMalformed is wrapped by the error for refs that git cannot read either.
var ErrMalformed = gitdir.ErrMalformed

// Decide returns the plan for a request. If any refs cannot be read, that is an
// error. An index that cannot be read is a fact.
func Decide(req Request) (*Plan, error) {
	u := &undo{Request: req, pinned: map[Item]Reason{}, unreadable: map[string]error{}}
	defer u.close()
	for _, span := range req.Spans {
		s, err := readStep(span, req.Dir, req.Now)
		if err != nil {
			return nil, err
		}
		if s != nil {
			u.steps = append(u.steps, s)
		}
	}
	if len(u.steps) == 0 {
		return &Plan{}, nil
	}
	if err := u.readLive(); err != nil {
		return nil, err
	}
	result, err := u.settle()
	if err != nil {
		return nil, err
	}
	u.regained, err = u.regainLogs(result)
	if err != nil {
		return nil, err
	}
	edits, err := u.edits(result)
	if err != nil {
		return nil, err
	}
	return &Plan{Facts: u.facts(result), Edits: edits, Settled: u.settled(result)}, nil
}

// An undo is the work on one request.
type undo struct {
	Request
	// steps are the spans in which anything changed.
	steps []*step
	live  *repo
	// now is the live state, with the index of each worktree that matters.
	now     values
	objects *objectStores
	// pinned items stay as they are, whatever any step did to them.
	pinned map[Item]Reason
	// unreadable says, by worktree, why an index stays as it is.
	unreadable map[string]error
	regained   map[Item]regainedLog
}

func (u *undo) close() {
	if u.objects != nil {
		u.objects.close()
	}
	if u.live != nil {
		u.live.close()
	}
}

func (u *undo) readLive() (err error) {
	if err := mustContinue(Span{u.steps[len(u.steps)-1].After, u.Live}, u.Dir); err != nil {
		return err
	}
	u.live, err = openRepo(u.Live, u.Dir)
	if err != nil {
		return err
	}
	u.objects = newObjectStores(u.live, u.steps)
	u.now = maps.Clone(u.live.values)
	wrecked := map[string]bool{} // It has a key for each index that a step changed.
	for _, s := range u.steps {
		maps.Copy(u.unreadable, s.unreadable)
		for worktree, isWrecked := range s.indexes {
			wrecked[worktree] = wrecked[worktree] || isWrecked
		}
	}
	for worktree := range wrecked {
		index, err := u.live.index(worktree)
		if errors.Is(err, ErrMalformed) && (wrecked[worktree] || u.Force) {
			index, err = u.live.discardIndex(worktree), nil
		}
		if err != nil {
			u.unreadable[worktree] = err
			continue
		}
		maps.Copy(u.now, indexValues(worktree, index))
	}
	return nil
}

// settle rewinds the live state, and pins items until the result can be written
// and would be left alone by a second undo.
func (u *undo) settle() (*rewinder, error) {
	for {
		pinned := len(u.pinned)
		result := u.rewind(u.now)
		if err := u.pinMissing(result); err != nil {
			return nil, err
		}
		if len(u.pinned) > pinned {
			continue
		}
		// A value that comes round again, as a HEAD does, can match a later step.
		for _, c := range compare(result.values, u.rewind(result.values).values) {
			if u.pinned[c.Item] == 0 {
				u.pinned[c.Item] = MovedAgain
			}
		}
		if len(u.pinned) == pinned {
			return result, nil
		}
	}
}

// operationState names the files of a merge, a rebase or the like that is under way.
var operationState = []string{
	"CHERRY_PICK_HEAD", "MERGE_AUTOSTASH", "MERGE_HEAD", "MERGE_MODE", "MERGE_MSG", "MERGE_RR",
	"REBASE_HEAD", "REVERT_HEAD", "SQUASH_MSG", "rebase-apply", "rebase-merge", "sequencer",
}

func (u *undo) settled(result *rewinder) (paths []string) {
	seen := map[string]bool{}
	for _, s := range u.steps {
		if s.migrated { // The configuration names the format of the refs.
			paths = append(paths, snap.Join(u.Dir, "config"))
		}
		for _, w := range s.worktrees {
			paths = append(paths, gitDirOf(u.Dir, w.Worktree))
		}
		for worktree, was := range s.headsBefore {
			// An operation that was under way makes sense only at the commit where it was.
			if !seen[worktree] && result.values.head(worktree).commit != was.commit {
				for _, name := range operationState {
					paths = append(paths, snap.Join(gitDirOf(u.Dir, worktree), name))
				}
			}
			seen[worktree] = true
		}
	}
	slices.SortFunc(paths, snap.ComparePaths)
	return slices.Compact(paths)
}
