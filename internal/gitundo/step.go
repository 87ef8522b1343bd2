package gitundo

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/snapguard/snapguard/internal/gitdir"
	"github.com/snapguard/snapguard/snap"
)

// A step is what one span changed.
type step struct {
	Span
	// worktrees are those that came or went. What is in them is in neither of the next two.
	worktrees []worktreeChange
	// refs holds HEADs and stashes too.
	refs, entries           []change
	headsBefore, headsAfter map[string]head
	stashesBefore           []gitdir.LogEntry
	// indexes has a key for each worktree whose index changed, which is true if
	// the step left one that git cannot read.
	indexes map[string]bool
	// unreadable says, by worktree, why the change to an index is not known.
	unreadable map[string]error
	// erased holds the entries that went from each reflog before their time.
	erased map[Item][]gitdir.LogEntry
	// migrated is set if the refs were moved to another format.
	migrated bool
	// lostObjects is set if a file of objects went, or changed its size.
	lostObjects bool
}

type worktreeChange struct {
	change
	within []change
}

// readStep returns nil for a span that changed nothing.
func readStep(span Span, dir string, now time.Time) (s *step, err error) {
	err = withEnds(span, dir, func(before, after *repo) error {
		s = compareRepos(before, after)
		s.erased, err = erasedLogs(before, after, now)
		return err
	})
	if s == nil || err != nil {
		return nil, err
	}
	err = eachLostFile(span.Before, span.After, dir, func(_ string, was, _ snap.Node) error {
		s.lostObjects = s.lostObjects || was.Gap == 0
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(s.worktrees)+len(s.refs)+len(s.entries)+len(s.unreadable)+len(s.erased) == 0 && !s.migrated && !s.lostObjects {
		return nil, nil
	}
	return s, nil
}

// withEnds opens the repository at both ends of a span, unless it is plain
// without reading that nothing changed.
func withEnds(span Span, dir string, use func(before, after *repo) error) error {
	if same, err := sameDigest(span, dir); same || err != nil {
		return err
	}
	if err := mustContinue(span, dir); err != nil {
		return err
	}
	before, err := openRepo(span.Before, dir)
	if err != nil {
		return err
	}
	defer before.close()
	after, err := openRepo(span.After, dir)
	if err != nil {
		return err
	}
	defer after.close()
	return use(before, after)
}

func compareRepos(before, after *repo) *step {
	s := &step{
		Span: Span{before.view, after.view}, headsBefore: before.heads(), headsAfter: after.heads(), stashesBefore: before.stashes,
		indexes: map[string]bool{}, unreadable: map[string]error{},
		migrated: before.stores[""].Reftable() != after.stores[""].Reftable(),
	}
	changes := compare(before.values, after.values)
	worktrees := maps.Clone(s.headsBefore)
	maps.Copy(worktrees, s.headsAfter)
	for _, worktree := range slices.Sorted(maps.Keys(worktrees)) {
		entries, err := s.compareIndexes(before, after, worktree)
		if err != nil {
			s.unreadable[worktree] = err
		}
		changes = append(changes, entries...)
	}
	for _, c := range changes {
		s.add(c)
	}
	return s
}

// add takes the changes of worktrees first, as compare orders them.
func (s *step) add(c change) {
	whole := slices.IndexFunc(s.worktrees, func(w worktreeChange) bool { return w.Worktree == c.Worktree })
	switch {
	case c.Kind == Worktree:
		s.worktrees = append(s.worktrees, worktreeChange{change: c})
		s.indexes[c.Worktree] = false // What it has staged since decides whether it may go.
	case whole >= 0:
		s.worktrees[whole].within = append(s.worktrees[whole].within, c)
	case c.Kind == Index:
		s.entries = append(s.entries, c)
	case c.Kind == Ref && s.migrated && !strings.HasPrefix(c.Name, "refs/"):
		// Such a ref is an ordinary file in one of the formats.
	default:
		s.refs = append(s.refs, c)
	}
}

func (s *step) compareIndexes(before, after *repo, worktree string) ([]change, error) {
	if same, err := sameIndexFiles(before, after, worktree); same || err != nil {
		return nil, err
	}
	was, err := before.index(worktree)
	if err != nil {
		return nil, err
	}
	is, err := after.index(worktree)
	wrecked := errors.Is(err, ErrMalformed)
	if wrecked {
		is = after.discardIndex(worktree)
	} else if err != nil {
		return nil, err
	}
	changes := compare(indexValues(worktree, was), indexValues(worktree, is))
	if len(changes) > 0 {
		s.indexes[worktree] = wrecked
	}
	return changes, nil
}

// sameIndexFiles saves reading an index that nothing has written to.
func sameIndexFiles(before, after *repo, worktree string) (bool, error) {
	was, is, err := findBoth(before.cursor, after.cursor, gitDirOf(before.dir, worktree))
	if err != nil {
		return false, err
	}
	a, errBefore := was.List()
	defer a.Close()
	b, errAfter := is.List()
	defer b.Close()
	for _, name := range append(snap.Names(a, b), "index") {
		if isIndexFile(name) && !plainlySame(a.Get(name), b.Get(name)) {
			return false, nil
		}
	}
	return true, errors.Join(errBefore, errAfter)
}

func sameDigest(span Span, path string) (bool, error) {
	before, after := span.Before.Cursor(), span.After.Cursor()
	defer before.Close()
	defer after.Close()
	was, is, err := findBoth(before, after, path)
	return err == nil && plainlySame(was, is), err
}

func findBoth(a, b *snap.Cursor, path string) (inA, inB snap.Node, err error) {
	inA, errA := a.Find(path)
	inB, errB := b.Find(path)
	return inA, inB, errors.Join(errA, errB)
}

// plainlySame reports whether two nodes are known to be the same without reading them.
func plainlySame(a, b snap.Node) bool {
	if a.Gap != 0 || b.Gap != 0 || a.Kind != b.Kind {
		return false
	}
	return a.Kind == snap.Absent || a.Digest.Known() && a.Digest == b.Digest || a.Kind == snap.File && a.Untouched(b.Entry)
}
