package risks

import (
	"slices"

	"github.com/snapguard/snapguard/internal/gitdir"
	"github.com/snapguard/snapguard/snap"
)

// Shared is what both a session and others changed. The rules see only the session's part.
type Shared struct {
	// Files holds, by path, the views from before and after the session's own edits.
	Files map[string]Ends
	Refs  map[Ref]RefPart
}

// Ends are the views on the two sides of a change.
type Ends struct{ Before, After snap.View }

// A Ref is a ref by its full name, HEAD, or a stash by its id in hex.
type Ref struct{ GitDir, Name string }

// A RefPart is what the session itself did to a Ref. Ids are in hex, and empty where
// there was no such ref. Only HEAD has branches.
type RefPart struct {
	Changed              bool
	From, To             string
	FromBranch, ToBranch string
}

// applyRulesBetween is applyRules with the file's contents read from other views.
func (f *file) applyRulesBetween(ends Ends) {
	usual := f.here
	f.here = cursors{reader{ends.Before.Cursor()}, reader{ends.After.Cursor()}}
	f.applyRules()
	f.here.before.Close()
	f.here.after.Close()
	f.here = usual
}

// leaveOutOthers takes what others did out of the repository's two states.
func (s *historyCheck) leaveOutOthers() {
	for ref, part := range s.shared.Refs {
		if ref.GitDir != s.dir {
			continue
		}
		from, to := gitdir.ParseID(part.From), gitdir.ParseID(part.To)
		stash := gitdir.ParseID(ref.Name)
		switch {
		case slices.Contains(s.was.Stashes, stash) && slices.Contains(s.now.Stashes, stash): // It has been put back.
		case stash != "":
			s.was.Stashes = withStash(s.was.Stashes, stash, from != "")
			s.now.Stashes = withStash(s.now.Stashes, stash, to != "")
		case ref.Name == "HEAD" && part.Changed:
			s.was.Branch, s.was.Head, s.now.Branch, s.now.Head = part.FromBranch, from, part.ToBranch, to
		case ref.Name == "HEAD":
			s.was.Branch, s.was.Head = s.now.Branch, s.now.Head
		case part.Changed && from != "" && s.was.Refs[ref.Name] == from && s.now.Refs[ref.Name] == from: // It has been put back.
		case part.Changed:
			s.was.Refs[ref.Name], s.now.Refs[ref.Name] = from, to
		default:
			s.othersRefs[ref.Name] = true
		}
	}
}

// withStash returns sorted stashes with or without one of them.
func withStash(stashes []gitdir.ID, id gitdir.ID, present bool) []gitdir.ID {
	stashes = slices.DeleteFunc(stashes, func(other gitdir.ID) bool { return other == id })
	if present {
		stashes = append(stashes, id)
		slices.Sort(stashes)
	}
	return stashes
}
