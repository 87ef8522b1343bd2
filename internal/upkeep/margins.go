package upkeep

// This file decides how much room to make, and how. All of it is pure.

import (
	"math/bits"
	"slices"
	"sync/atomic"
	"time"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/snap"
)

// MaxResume is how long a restore that was cut off is taken to be still wanted.
const MaxResume = 24 * time.Hour

// A marginTable holds every margin by which snapguard drops less than it might.
// A share of n means one part in n.
type marginTable struct {
	// recentSessions is for how long, in time in use, sessions and safety
	// snapshots are not given up for a large demand, nor for a disk that clones or
	// native snapshots may not have filled. It can take a week to notice that a file
	// is missing.
	recentSessions time.Duration
	// A demand is large if it is over largeOfStore of all the room there is, or
	// over largeOfHistory of the room that held snapshots leave. Smaller ones are
	// the ordinary growth that history has to give way to.
	largeOfStore, largeOfHistory int64
	// A large demand can arrive in pieces, of which the first ones fit. So what the
	// roots have grown by since the recent sessions counts towards it, unless it is
	// under slightOfStore of all the room. Edits must still find room then.
	slightOfStore int64
	// The lists of names may pass the budget by overdraftOfBudget of it, and at
	// least by leastRoom. To get back from there is not worth a recent session.
	overdraftOfBudget int64
	// unfinishedRestore is how long a restore that was cut off holds its source:
	// for as long as the same command would resume it.
	unfinishedRestore time.Duration
	// pulled is how long a snapshot is held after it has come back from the vault,
	// whatever its age. Whoever pulls it has lost something, and is looking for it.
	pulled time.Duration
	// Thinning frees headroomOfBudget more than it must, so that the next few
	// snapshots need not thin again. That may cost at most headroomOfHistory of
	// the history that would have fitted.
	headroomOfBudget, headroomOfHistory int64
	// wasteShare of what is kept may stay as garbage, since collection does not
	// rewrite a pack that is under a twentieth garbage.
	wasteShare int64
	// sharedShare of the spare clones and native snapshots go at a time, because
	// what they hold cannot be weighed. More go only if that freed helpedShare of
	// what was missing. Otherwise something else has filled the disk.
	sharedShare, helpedShare int64
	// Files leave namesShare of the room, up to namesMost, for the lists of names,
	// and forRecords above store.min_free for the catalog.
	namesShare, namesMost, forRecords int64
	// A rescue leaves rescueLeavesShare of all the room, up to rescueLeavesMost, for the
	// session's checkpoints. What it stores cannot be dropped while the session runs.
	rescueLeavesShare, rescueLeavesMost int64
	// A live session's checkpoint that takes under slightOfCheckpoints of what its
	// others do on average is among the last to go, since that frees little.
	slightOfCheckpoints int64
	// leastRoom is the room that is worth making for a snapshot of unknown size.
	leastRoom int64
	// sweepEvery is how long what killed runs left may lie while nothing expires.
	// A sweep reads every directory of every snapshot.
	sweepEvery time.Duration
}

var margins = marginTable{
	recentSessions:      7 * 24 * time.Hour,
	largeOfStore:        4,
	largeOfHistory:      2,
	slightOfStore:       32,
	overdraftOfBudget:   8,
	unfinishedRestore:   MaxResume,
	pulled:              7 * 24 * time.Hour,
	headroomOfBudget:    20,
	headroomOfHistory:   2,
	wasteShare:          19,
	sharedShare:         4,
	helpedShare:         10,
	namesShare:          16,
	namesMost:           256 << 20,
	forRecords:          64 << 10,
	rescueLeavesShare:   10,
	rescueLeavesMost:    1 << 30,
	slightOfCheckpoints: 4,
	leastRoom:           1 << 20,
	sweepEvery:          time.Hour,
}

// Capacity is the most that the store could hold.
func Capacity(space repo.Space) int64 {
	return min(space.Budget, space.Used+space.Free-space.Floor-margins.forRecords)
}

// IsCramped reports whether there is too little room to count on another snapshot.
func IsCramped(space repo.Space) bool { return space.Room() < margins.leastRoom }

// Limit sets what a capture may store. Files leave some room for the lists of
// names, which may also pass the budget a little, but never the floor.
func Limit(req *backends.Request, space repo.Space) {
	toFloor := max(space.Free-space.Floor-margins.forRecords, 0)
	room := max(min(space.Room(), toFloor), 0)
	room -= min(room/margins.namesShare, margins.namesMost)
	req.Room = new(atomic.Int64)
	req.Room.Store(room)
	req.Overdraft = min(toFloor-room, overdraft(space))
}

func overdraft(space repo.Space) int64 {
	return max(space.Budget/margins.overdraftOfBudget, margins.leastRoom)
}

// isOverdrawn reports whether the store is past its limits by no more than the
// lists of names may take it.
func isOverdrawn(space repo.Space) bool {
	return space.Room() < 0 && -space.Room() <= overdraft(space)
}

// Deferred returns the files, of those that the last snapshot left out, that a
// capture with this much room should not try. Stored a few at a time, they would
// take the room that is made for other files, and so use up the history bit by bit.
// They wait until their whole size class fits. A file that is alone in its class
// is always tried, since it may compress.
func Deferred(leftOut []snap.Gap, room int64) map[string]int64 {
	var byClass [sizeClasses][]snap.Gap
	for _, gap := range leftOut {
		if gap.Reason == snap.NoSpace {
			class := sizeClass(gap.Size)
			byClass[class] = append(byClass[class], gap)
		}
	}
	deferred := map[string]int64{}
	for _, gaps := range byClass {
		for _, gap := range gaps {
			room -= storedSize(gap.Size)
		}
		if room >= 0 || len(gaps) == 1 {
			continue
		}
		for _, gap := range gaps {
			deferred[gap.Path] = gap.Size
		}
	}
	return deferred
}

const sizeClasses = 65

// sizeClass is the power of two that a file's size is rounded up to.
func sizeClass(size int64) int { return bits.Len64(uint64(max(size-1, 0))) }

// storedSize is the most that a file takes in the store.
func storedSize(size int64) int64 { return size + size>>10 + pack.Overhead }

// isLarge reports whether a demand for need bytes is large, when held snapshots
// take held, and the roots have grown by grown since the recent sessions.
func isLarge(need, held, grown int64, space repo.Space) bool {
	capacity := max(Capacity(space), 0)
	if need > capacity/margins.slightOfStore && need+grown > capacity/margins.largeOfStore {
		return true
	}
	return need > max(capacity-held, 0)/margins.largeOfHistory
}

// growth returns how many more bytes of files the copied parts have now than at
// their smallest in some earlier snapshots.
func growth(now []snap.Part, earlier []snap.Snapshot) int64 {
	smallest := map[string]int64{}
	for i := range earlier {
		if history.IsSafety(&earlier[i]) {
			continue // It has only a few paths.
		}
		for _, part := range repo.PartsIn(earlier[i].Roots) {
			least, seen := smallest[part.Path]
			isWhole := part.Totals.Counted && part.Totals.Pending == 0
			if isWhole && (!seen || part.Totals.Bytes < least) {
				smallest[part.Path] = part.Totals.Bytes
			}
		}
	}
	var grown int64
	for _, part := range now {
		least, seen := smallest[part.Path]
		if seen && part.Backend == snap.Copy {
			grown += max(part.Totals.Bytes-least, 0)
		}
	}
	return grown
}

// overfilledByRestore reports whether the store is past its limits and holds a
// large safety snapshot. That is the one way in for a large file that does not fit.
func overfilledByRestore(snapshots []snap.Snapshot, r snap.Retention, space repo.Space) bool {
	return space.Room() < 0 && slices.ContainsFunc(snapshots, func(s snap.Snapshot) bool {
		return r.Held[s.ID] == snap.HeldSafety && totalsOf(repo.PartsIn(s.Roots)).Bytes > Capacity(space)/margins.largeOfStore
	})
}

func totalsOf(parts []snap.Part) snap.Totals { return (&snap.Root{Parts: parts}).Totals() }

// needs returns the amounts of room that are worth making for files that were
// left out, the largest first: for all of them, then for all but the largest,
// and so on. A capture stores files by powers of two of their size, so room for
// only some files of one such class is not worth any history.
func needs(files []int64) []int64 {
	if len(files) == 0 {
		return []int64{0}
	}
	var byClass [sizeClasses]int64
	for _, size := range files {
		byClass[sizeClass(size)] += storedSize(size)
	}
	var amounts []int64
	var sum int64
	for _, bytes := range byClass {
		if bytes > 0 {
			sum += bytes
			amounts = append(amounts, sum)
		}
	}
	slices.Reverse(amounts)
	return amounts
}

// withNames adds to need what a capture holds back for the lists of names, when
// it must also store again what it has stored already.
func withNames(need, stored int64) int64 {
	return need + min((need+stored)/(margins.namesShare-1), margins.namesMost)
}

// fewest returns how many of the last weights to give up for need more bytes to
// fit, and whether they do then. The first weight is never given up.
func fewest(weights []int64, space repo.Space, need int64) (count int, fits bool) {
	var kept int64
	for _, weight := range weights {
		kept += weight
	}
	limit := Capacity(space) - need
	afterCollection := func(kept int64) int64 { return kept + min(max(space.Used-kept, 0), kept/margins.wasteShare) }
	if afterCollection(kept) <= limit {
		return 0, true
	}
	headroom := max(min(space.Budget/margins.headroomOfBudget, (limit-weights[0])/margins.headroomOfHistory), 0)
	for i := len(weights) - 1; i > 0 && afterCollection(kept) > limit-headroom; i-- {
		if weights[i] > 0 {
			kept -= weights[i]
			count = len(weights) - i
		}
	}
	return count, afterCollection(kept) <= limit
}

// sharedToDrop returns how many of the spare snapshots that share blocks with
// the user's files to give up, on disks that lack missing bytes. lastMissing is
// what was missing when some last went for the same shortage, or zero.
func sharedToDrop(spare []snap.Snapshot, missing, lastMissing int64) int {
	if lastMissing > 0 && lastMissing-missing < max(lastMissing/margins.helpedShare, 1) {
		return 0
	}
	// They cannot free more than the size of all their files.
	all := totalsOf(repo.PartsOf(spare))
	if all.Counted && all.Bytes < missing {
		return 0
	}
	return int((int64(len(spare)) + margins.sharedShare - 1) / margins.sharedShare)
}
