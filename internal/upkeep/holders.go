package upkeep

import (
	"context"
	"slices"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/snap"
)

// A Keeping is a reason for which a group of snapshots is still there.
type Keeping uint8

// The keepings, in the order in which bytes that several groups share are counted.
const (
	KeptNewest Keeping = iota
	KeptPinned
	KeptSessionStart
	KeptMassDeletion
	KeptForRestore
	KeptSpare
	KeptUntilPrune
	keepings
)

var keepingOfHold = map[snap.Hold]Keeping{
	snap.HeldNewest:       KeptNewest,
	snap.HeldLive:         KeptNewest,
	snap.HeldPinned:       KeptPinned,
	snap.HeldSessionStart: KeptSessionStart,
	snap.HeldMassDeletion: KeptMassDeletion,
	snap.HeldShrinking:    KeptMassDeletion,
	snap.HeldSafety:       KeptForRestore,
	HeldPulled:            KeptForRestore,
	HeldRestore:           KeptForRestore,
}

// A RoomHolder is a group of snapshots that are kept for the same reason.
type RoomHolder struct {
	Keeping   Keeping
	Snapshots []snap.Snapshot
	Bytes     int64
}

// NoRoom returns the error for a store that is at one of its limits.
func NoRoom(ctx context.Context, e *env.Env, space repo.Space) error {
	if space.Free+space.Used <= space.Floor { // Even an empty store would have no room.
		return &NoRoomError{Space: space}
	}
	return &NoRoomError{Space: space, Holders: RoomHolders(ctx, e)}
}

// RoomHolders returns the groups that take a noticeable part of the store's room.
// It returns none if that cannot be found out.
func RoomHolders(ctx context.Context, e *env.Env) []RoomHolder {
	reader, err := e.Repo.Peek()
	if err != nil {
		return nil
	}
	r, err := decide(ctx, e, reader)
	if err != nil {
		return nil
	}
	members := make([][]snap.Snapshot, keepings)
	groups := make([][]snap.Part, keepings)
	for _, s := range reader.Snapshots {
		keeping := r.keepingOf(s.ID)
		members[keeping] = append(members[keeping], s)
		groups[keeping] = append(groups[keeping], repo.PartsIn(s.Roots)...)
	}
	weights, err := reader.Weigh(ctx, groups)
	if err != nil {
		return nil
	}
	const noticeable = 20 // One part in this many of the largest.
	var holders []RoomHolder
	for keeping := range keepings {
		if weights[keeping] > slices.Max(weights)/noticeable {
			holders = append(holders, RoomHolder{Keeping: keeping, Snapshots: members[keeping], Bytes: weights[keeping]})
		}
	}
	return holders
}

func (r *retention) keepingOf(id snap.ID) Keeping {
	switch {
	case r.Held[id] != "":
		return keepingOfHold[r.Held[id]]
	case slices.Contains(r.Spare, id):
		return KeptSpare
	default:
		return KeptUntilPrune
	}
}
