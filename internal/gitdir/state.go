package gitdir

import (
	"maps"
	"slices"
	"strings"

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
	refs, err := Refs(c, gitDir)
	if err != nil {
		return State{}, err
	}
	s := State{Refs: make(map[string]ID, len(refs)), Branch: Head(c, gitDir)}
	for name, id := range refs {
		s.Refs[name] = ParseID(id)
	}
	if s.Head = s.Refs[s.Branch]; s.Branch == "" {
		s.Head = ParseID(headLine(c, gitDir))
	}
	if newest := s.Refs[StashRef]; newest != "" {
		// The older stashes exist only as lines of this ref's log.
		log, _ := c.ReadFile(common(c, gitDir)+"/logs/"+StashRef, MaxConfig)
		table, _ := readReftable(c, common(c, gitDir))
		s.Stashes = slices.AppendSeq([]ID{newest}, maps.Values(table.stashes))
		for line := range strings.Lines(string(log)) {
			if fields := strings.SplitN(line, " ", 3); len(fields) == 3 && isHexID(fields[1]) {
				s.Stashes = append(s.Stashes, ParseID(fields[1]))
			}
		}
		slices.Sort(s.Stashes)
		s.Stashes = slices.Compact(s.Stashes)
	}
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
