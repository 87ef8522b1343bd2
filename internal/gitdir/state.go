package gitdir

import (
	"slices"

	"github.com/snapguard/snapguard/snap"
)

// StashRef names the newest stash.
const StashRef = "refs/stash"

// A State is where a repository's names point, as one work tree sees them.
type State struct {
	Refs map[string]ID
	// Branch is the ref that is checked out, or "" if HEAD is detached.
	Branch string
	// Head is empty before the first commit.
	Head    ID
	Stashes []ID
}

// ReadState returns an empty state for a repository that is absent, and an
// error for one whose refs the view does not hold.
func ReadState(c *snap.Cursor, gitDir string) (State, error) {
	store, err := readRefs(c, common(c, gitDir))
	if err != nil {
		return State{}, err
	}
	s := State{Refs: map[string]ID{}, Branch: Head(c, gitDir)}
	for name, id := range store.direct() {
		s.Refs[name] = ParseID(id)
	}
	if s.Head = s.Refs[s.Branch]; s.Branch == "" {
		s.Head = ParseID(headLine(c, gitDir))
	}
	stashes, err := store.Stashes(c)
	if err != nil {
		return State{}, err
	}
	for _, stash := range stashes {
		s.Stashes = append(s.Stashes, stash.New)
	}
	slices.Sort(s.Stashes)
	s.Stashes = slices.Compact(s.Stashes)
	return s, nil
}

// Tips returns every id that keeps commits reachable.
func (s State) Tips() []ID {
	tips := append([]ID{s.Head}, s.Stashes...)
	for _, id := range s.Refs {
		tips = append(tips, id)
	}
	return tips
}
