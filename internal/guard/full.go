package guard

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/snap"
)

// noRoom is the error for a full store.
func (g *Guard) noRoom(s Space) error {
	advice := g.RoomAdvice(context.Background())
	if s.Free-s.Floor < s.Budget-s.Used {
		return fail(NoSpace, "%w: the disk has %s free, and store.min_free keeps %s of it for you\n  Free some space, or lower store.min_free.%s",
			backends.ErrNoRoom, term.Size(s.Free), term.Size(s.Floor), advice)
	}
	return fail(NoSpace, "%w: the store holds %s, and store.max_size is %s\n  Raise store.max_size, or free some of it.%s",
		backends.ErrNoRoom, term.Size(s.Used), term.Size(s.Budget), advice)
}

// A holder is a group of snapshots that are kept for the same reason.
type holder struct {
	what string
	has  func(id snap.ID) bool
	// freedBy returns the command that frees their room.
	freedBy func([]snap.Snapshot) string
}

// holders are in the order in which bytes that several share are counted.
func (g *Guard) holders(r retention) []holder {
	heldFor := func(reasons ...snap.Hold) func(snap.ID) bool {
		return func(id snap.ID) bool { return slices.Contains(reasons, r.Held[id]) }
	}
	command := func(name string) func([]snap.Snapshot) string {
		return func([]snap.Snapshot) string { return "snapguard " + name + g.Flags }
	}
	return []holder{
		{"in the newest snapshots; see what to exclude with", heldFor(snap.HeldNewest, snap.HeldLive), command("status")},
		{"in pinned snapshots; free it with", heldFor(snap.HeldPinned), g.deleteCommand},
		{"in the starts of the last sessions; free it with", heldFor(snap.HeldSessionStart), g.deleteCommand},
		{"in snapshots from around a mass deletion; free it with", heldFor(snap.HeldMassDeletion, snap.HeldShrinking), g.deleteCommand},
		{"in snapshots kept for restores; free it with", heldFor(snap.HeldSafety, HeldRestore), g.deleteCommand},
		{"in older snapshots; free it with", func(id snap.ID) bool { return slices.Contains(r.Spare, id) }, g.deleteCommand},
		{"in expired snapshots; free it with", heldFor(""), command("prune")},
	}
}

// RoomAdvice says what holds the room in the store, and which command frees it.
// Each of its lines follows a line break.
func (g *Guard) RoomAdvice(ctx context.Context) string {
	general := "\n  See what takes the room with: snapguard status" + g.Flags
	snapshots, err := g.Snapshots()
	if err != nil {
		return general
	}
	r, err := g.retention(ctx, snapshots)
	if err != nil {
		return general
	}
	holders := g.holders(r)
	members := make([][]snap.Snapshot, len(holders))
	groups := make([][]snap.Part, len(holders))
	for _, s := range snapshots {
		i := slices.IndexFunc(holders, func(h holder) bool { return h.has(s.ID) })
		if i >= 0 {
			members[i] = append(members[i], s)
			groups[i] = append(groups[i], partsIn(s.Roots)...)
		}
	}
	weights, err := g.portable.Weigh(ctx, groups)
	if err != nil || slices.Max(weights) == 0 {
		return general
	}
	const noticeable = 20 // One part in this many of the largest.
	var advice strings.Builder
	for i, h := range holders {
		if weights[i] > slices.Max(weights)/noticeable {
			fmt.Fprintf(&advice, "\n  %s is %s: %s", term.Size(weights[i]), h.what, h.freedBy(members[i]))
		}
	}
	return advice.String()
}

// deleteCommand returns the command that drops snapshots, or the oldest of very many.
func (g *Guard) deleteCommand(snapshots []snap.Snapshot) string {
	const most = 20
	var all, pinned string
	for _, s := range snapshots[:min(len(snapshots), most)] {
		all += " " + string(s.ID)
		if s.Pinned {
			pinned += " " + string(s.ID)
		}
	}
	command := "snapguard delete" + all + g.Flags
	if pinned != "" {
		command = "snapguard unpin" + pinned + g.Flags + " && " + command
	}
	return command
}
