package vault

// This file decides what is sent, and what counts as lost. All of it is pure.

import (
	"time"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/snap"
)

// isLandmark reports whether a snapshot is sent whatever others there are.
func isLandmark(s *snap.Snapshot) bool {
	return s.Pinned || s.Label != "" || s.Trigger == snap.SessionStart || s.Trigger == snap.SessionEnd
}

type rootInHour struct {
	path string
	hour int64
}

func hourOf(s *snap.Snapshot, root int) rootInHour {
	return rootInHour{s.Roots[root].Path, s.Time.Truncate(time.Hour).Unix()}
}

// unsent returns the snapshots that the vault should have, or have more of, in order:
// landmarks, the last of each root in each hour that it has none of, and the newest of
// each root once its hour is over, or at once if withNewest.
func unsent(own []snap.Snapshot, vault *listing, now time.Time, withNewest bool) (found []*snap.Snapshot) {
	served := map[rootInHour]bool{}
	for i := range own {
		s := &own[i]
		_, isGone := vault.gone[s.ID]
		if !history.IsSafety(s) && (isLandmark(s) || isGone || vault.find(s.ID) != nil) {
			for root := range s.Roots {
				served[hourOf(s, root)] = true
			}
		}
	}
	wanted := make([]bool, len(own))
	hasNewer := map[string]bool{}
	for i := len(own) - 1; i >= 0; i-- {
		s := &own[i]
		wanted[i] = isLandmark(s)
		if history.IsSafety(s) {
			wanted[i] = s.Pinned
			continue
		}
		isSettled := withNewest || s.Time.Before(now.Truncate(time.Hour))
		for root := range s.Roots {
			wanted[i] = wanted[i] || !served[hourOf(s, root)] || isSettled && !hasNewer[s.Roots[root].Path]
		}
		for root := range s.Roots {
			hasNewer[s.Roots[root].Path] = true
			served[hourOf(s, root)] = served[hourOf(s, root)] || wanted[i]
		}
	}
	wantFirstCaptures(own, wanted)
	for i := range own {
		s := &own[i]
		held := vault.find(s.ID)
		byOwner, isGone := vault.gone[s.ID]
		switch {
		case held != nil && (!sameMoment(s, held) || vault.canComplete(s)):
			found = append(found, s)
		case held == nil && wanted[i] && (!isGone || s.Pinned && !byOwner):
			found = append(found, s)
		}
	}
	return found
}

// wantFirstCaptures adds the checkpoints that hold a path as a session's first call to
// name it found it. The session's start may have been sent before it gained that path.
func wantFirstCaptures(own []snap.Snapshot, wanted []bool) {
	seen := map[[2]string]bool{}
	for i := range own {
		for _, root := range own[i].Roots {
			if key := [2]string{string(own[i].Session.ID), root.Path}; root.Role == snap.Named && own[i].Trigger == snap.Checkpoint && !seen[key] {
				seen[key], wanted[i] = true, true
			}
		}
	}
}

func totalsOf(s *snap.Snapshot) snap.Totals {
	return (&snap.Root{Parts: repo.PartsIn(s.Roots)}).Totals()
}

// canComplete reports whether a snapshot may have what is a gap in the vault's copy.
func (l *listing) canComplete(s *snap.Snapshot) bool {
	held := l.find(s.ID)
	if totals, isSettled := l.settled[s.ID]; held == nil || !sameMoment(s, held) || isSettled && totals == totalsOf(s) {
		return false
	}
	for i := range held.Roots {
		if canCompleteRoot(&s.Roots[i], &held.Roots[i]) {
			return true
		}
	}
	return false
}

func canCompleteRoot(root, held *snap.Root) bool {
	ours, theirs := root.Totals(), held.Totals()
	return theirs.Pending > 0 && ours.Pending == 0 || theirs.Gaps > 0 && ours.Files > theirs.Files
}

// toRenew returns the pins that the vault holds, but not as pins, or not for half its hold more.
func toRenew(own []snap.Snapshot, vault *listing) (found []*snap.Snapshot) {
	for i := range own {
		s := &own[i]
		held := vault.find(s.ID)
		if s.Pinned && held != nil && sameMoment(s, held) && (!held.Pinned || held.Receipt.Until.Sub(vault.now) < vault.hold/2) {
			found = append(found, s)
		}
	}
	return found
}

// lost returns the vault's snapshots that the store lacks, and that its own retention
// would still keep.
func lost(own, held []snap.Snapshot, keep snap.Keep, now time.Time) (found []snap.Snapshot) {
	has := map[snap.ID]bool{}
	type rootInWeek struct {
		path string
		week int64
	}
	covered := map[rootInWeek]bool{}
	for i := range own {
		has[own[i].ID] = true
		for _, root := range own[i].Roots {
			covered[rootInWeek{root.Path, own[i].Time.Truncate(week).Unix()}] = true
		}
	}
	for _, s := range held {
		age := now.Sub(s.Time)
		isBound := s.Trigger == snap.SessionStart || s.Trigger == snap.SessionEnd
		isAlone := !covered[rootInWeek{s.Roots[0].Path, s.Time.Truncate(week).Unix()}]
		if !has[s.ID] && (len(own) == 0 || age < keep.All || isBound && age < keep.Sessions || isAlone && age < time.Duration(keep.Weekly)*week) {
			found = append(found, s)
		}
	}
	return found
}
