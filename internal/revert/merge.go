package revert

import (
	"bytes"
	"slices"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/merge"
	"github.com/snapguard/snapguard/snap"
)

// A run is a change to take back: some edits of one path with no others between them.
type run struct{ before, after state }

func before(edit *history.Edit) state { return stateIn(edit.Stretch.Before, edit.Path, edit.Before) }
func after(edit *history.Edit) state  { return stateIn(edit.Stretch.After, edit.Path, edit.After) }

// sameState compares all but the mtime and, of a directory, what is in it.
func sameState(a, b state) (bool, error) {
	if a.Gap != 0 || b.Gap != 0 || !a.SameMetadata(b.Entry) {
		return false, nil
	}
	return snap.SameContent(a.node(), b.node())
}

// surelySame is sameState where what cannot be read counts as different.
func surelySame(a, b state) bool {
	same, err := sameState(a, b)
	return same && err == nil
}

// A rewound is a path with some runs taken out of it.
type rewound struct {
	state
	// merged says that it is no state that the path ever had, and marked that it
	// holds conflict markers.
	merged, marked bool
}

// rewind takes runs out of a path's present state, the last one first. If markers
// is not nil, overlapping changes are written between conflict markers.
func rewind(now state, runs []run, markers *merge.Labels) (rewound, *Conflict) {
	result := rewound{state: now}
	for _, r := range slices.Backward(runs) {
		next, conflict := takeOut(result.state, r, markers)
		if conflict != nil {
			return rewound{}, conflict
		}
		next.merged = next.merged || result.merged
		next.marked = next.marked || result.marked
		result = next
	}
	return result, nil
}

func takeOut(now state, r run, markers *merge.Labels) (rewound, *Conflict) {
	untouched, err := sameState(now, r.after)
	if err != nil {
		return rewound{}, &Conflict{Cause: Unreadable, Err: err}
	}
	switch {
	case untouched:
		return rewound{state: r.before}, nil
	case surelySame(now, r.before):
		return rewound{state: now}, nil
	case !isWholeFile(now) || !isWholeFile(r.before) || !isWholeFile(r.after):
		return rewound{}, &Conflict{Cause: ChangedAgain}
	}
	if log, ok := spliceLog(now, r); ok {
		return rewound{state: log, merged: true}, nil
	}
	return mergeFile(now, r, markers)
}

func isWholeFile(s state) bool { return s.Present() && s.Kind == snap.File && !s.Torn }

// mergeFile merges three ways: what the run left is the base, and the two sides
// are what is there now and what the run found.
func mergeFile(now state, r run, markers *merge.Labels) (rewound, *Conflict) {
	var texts [3][]byte
	for i, s := range []state{r.after, now, r.before} {
		if s.Size > merge.MaxSize {
			return rewound{}, &Conflict{Cause: NotMergeable}
		}
		var err error
		texts[i], err = s.read()
		if err != nil {
			return rewound{}, &Conflict{Cause: Unreadable, Err: err}
		}
	}
	result, refusal := merge.Merge(texts[0], texts[1], texts[2], markers)
	switch {
	case refusal != nil:
		return rewound{}, &Conflict{Cause: NotMergeable}
	case !result.Clean() && markers == nil:
		return rewound{}, &Conflict{Cause: SameLines}
	}
	merged := fileState(result.Text, now.Entry)
	mergeMetadata(merged.Entry, r)
	if !bytes.Equal(result.Text, texts[1]) {
		merged.Mtime = currentTime()
	}
	return rewound{state: merged, merged: true, marked: !result.Clean()}, nil
}

// mergeMetadata gives a file the permissions and the owner that the run found,
// unless they have changed again.
func mergeMetadata(entry *snap.Entry, r run) {
	// An ACL is kept in an xattr, and must agree with the mode.
	if entry.Mode == r.after.Mode && slices.Equal(entry.Xattrs, r.after.Xattrs) {
		entry.Mode, entry.Xattrs = r.before.Mode, r.before.Xattrs
	}
	if entry.UID == r.after.UID && entry.GID == r.after.GID {
		entry.UID, entry.GID = r.before.UID, r.before.GID
	}
}
