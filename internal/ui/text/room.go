package text

import (
	"fmt"
	"strings"

	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/upkeep"
	"github.com/snapguard/snapguard/snap"
)

// Thinned says what was dropped for space, in the same words wherever it is told.
func (p Page) Thinned(t upkeep.Thinned) string {
	when := textfmt.Moment(t.Oldest, p.Now)
	if newest := textfmt.Moment(t.Newest, p.Now); newest != when {
		when += " to " + newest
	}
	merged := ""
	if t.MidSession > 0 {
		merged = fmt.Sprintf(" That includes %s of a running session, so some of its steps are merged.", count(t.MidSession, "checkpoint"))
	}
	return fmt.Sprintf("Space was short, so snapguard dropped %s early, from %s.%s To keep more, raise store.max_size or free disk space.",
		count(t.Count, "snapshot"), when, merged)
}

func (p Page) noRoom(e *upkeep.NoRoomError) *Failure {
	s, advice := e.Space, p.roomAdvice(e.Holders)
	if s.Free-s.Floor < s.Budget-s.Used {
		return failure(NoSpace, "%s: the disk has %s free, and store.min_free keeps %s of it for you\n  Free some space, or lower store.min_free.%s",
			e, textfmt.Size(s.Free), textfmt.Size(s.Floor), advice)
	}
	return failure(NoSpace, "%s: the store holds %s, and store.max_size is %s\n  Raise store.max_size, or free some of it.%s",
		e, textfmt.Size(s.Used), textfmt.Size(s.Budget), advice)
}

var keepingWords = map[upkeep.Keeping]string{
	upkeep.KeptNewest:       "the newest snapshots",
	upkeep.KeptPinned:       "pinned snapshots",
	upkeep.KeptSessionStart: "the starts of the last sessions",
	upkeep.KeptMassDeletion: "snapshots from around a mass deletion",
	upkeep.KeptForRestore:   "snapshots kept for restores",
	upkeep.KeptSpare:        "older snapshots",
	upkeep.KeptUntilPrune:   "expired snapshots",
}

// roomAdvice says what holds the room in the store, and which command frees it.
// Each of its lines follows a line break.
func (p Page) roomAdvice(holders []upkeep.RoomHolder) string {
	if len(holders) == 0 {
		return "\n  See what takes the room with: " + p.command("status").String()
	}
	var advice strings.Builder
	for _, holder := range holders {
		fmt.Fprintf(&advice, "\n  %s is in %s; ", textfmt.Size(holder.Bytes), keepingWords[holder.Keeping])
		switch holder.Keeping {
		case upkeep.KeptNewest:
			fmt.Fprintf(&advice, "see what to exclude with: %s", p.command("status"))
		case upkeep.KeptUntilPrune:
			fmt.Fprintf(&advice, "free it with: %s", p.command("prune"))
		default:
			fmt.Fprintf(&advice, "free it with: %s", p.deleteCommand(holder.Snapshots))
		}
	}
	return advice.String()
}

// deleteCommand returns the command that drops snapshots, or the oldest of very many.
func (p Page) deleteCommand(snapshots []snap.Snapshot) string {
	const most = 20
	remove, unpin := p.command("delete"), p.command("unpin")
	anyPinned := false
	for _, s := range snapshots[:min(len(snapshots), most)] {
		remove = remove.ID(s.ID)
		if s.Pinned {
			unpin, anyPinned = unpin.ID(s.ID), true
		}
	}
	if anyPinned {
		return unpin.String() + " && " + remove.String()
	}
	return remove.String()
}
