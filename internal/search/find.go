package search

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/snap"
)

// A FindRequest says which names to look for.
type FindRequest struct {
	Pattern NamePattern
	// OnlyDeleted leaves out the paths that may still be on disk.
	OnlyDeleted bool
	// Location's workspace comes first among the matches.
	Location history.Location
}

// A Name is a path that some snapshot holds.
type Name struct {
	Path string
	// Snapshot is the last that has it. Kind and Size are as it is there.
	Snapshot *snap.Snapshot
	Size     int64
	Kind     snap.Kind
	// Deleted says that nothing is at the path now. One that cannot be looked at is not deleted.
	Deleted bool

	last int
	// remoteness is how unlikely it is to be what the user has in mind.
	remoteness uint8
}

// Names is what Find found.
type Names struct {
	// Matches has the deleted paths first. After that the workspace comes before other
	// places, git's own files come last, and what was seen lately comes before older things.
	Matches []Name
	// NeverHeld are paths that match, but that snapshots have only as gaps.
	NeverHeld  []snap.Gap
	Unsearched *Unsearched
}

// Find looks for names in all roots of all snapshots.
func Find(ctx context.Context, h *history.History, req FindRequest) (*Names, error) {
	if len(h.Snapshots) == 0 {
		return nil, &history.NoSnapshotError{Scope: req.Location.Scope()}
	}
	var mu sync.Mutex
	found := new(Names)
	var err error
	found.Unsearched, err = Walk(ctx, h, nil, func(path string, versions []Version) error {
		if !req.Pattern.Matches(path) {
			return nil
		}
		// A dead server would hang a look at its mount point.
		deleted := versions[0].Gap != snap.OtherMount && !paths.MayExist(path)
		if req.OnlyDeleted && !deleted {
			return nil
		}
		mu.Lock()
		defer mu.Unlock()
		if v := LastHeld(versions); v != nil {
			name := v.name(path)
			name.Deleted, name.remoteness = deleted, remoteness(path, req.Location.Workspace)
			found.Matches = append(found.Matches, name)
		} else {
			found.NeverHeld = append(found.NeverHeld, snap.Gap{Path: path, Reason: versions[0].Gap, Size: versions[0].Size, Gone: deleted})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(found.Matches, func(a, b Name) int {
		if order := cmp.Or(trueFirst(a.Deleted, b.Deleted), cmp.Compare(a.remoteness, b.remoteness), b.last-a.last); order != 0 {
			return order
		}
		return snap.ComparePaths(a.Path, b.Path)
	})
	slices.SortFunc(found.NeverHeld, func(a, b snap.Gap) int { return snap.ComparePaths(a.Path, b.Path) })
	return found, nil
}

func (v *Version) name(path string) Name {
	return Name{Path: path, Snapshot: v.Last, Size: v.Size, Kind: v.Kind, last: v.last}
}

// LastHeld returns the newest version that can be restored, or nil. A directory that a
// safety snapshot has only on the way to some file serves if there is nothing better.
func LastHeld(versions []Version) *Version {
	i := slices.IndexFunc(versions, func(v Version) bool { return v.Present() && v.Rest != snap.Outside })
	if i < 0 {
		i = slices.IndexFunc(versions, isHeld)
	}
	if i < 0 {
		return nil
	}
	return &versions[i]
}

func remoteness(path, workspace string) uint8 {
	switch {
	case strings.Contains(path, "/.git/"):
		return 2
	case !snap.Within(path, workspace):
		return 1
	default:
		return 0
	}
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}
