package text

import (
	"errors"
	"fmt"

	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/upkeep"
	"github.com/snapguard/snapguard/snap"
)

// holdWords say why a snapshot would never be dropped unasked.
var holdWords = map[snap.Hold]string{
	snap.HeldNewest:       "is the newest snapshot of a place",
	snap.HeldSessionStart: "is the start of a workspace's last session, which undo needs",
	snap.HeldMassDeletion: "is kept because of a mass deletion, and may hold the only copy of those files",
	snap.HeldShrinking:    "holds files that have just been deleted",
	snap.HeldSafety:       "holds what a restore replaced",
	upkeep.HeldPulled:     "has just come back from the vault",
	upkeep.HeldRestore:    "is the source of a restore that has not finished",
}

// DropPlan shows what prune or delete is about to drop. configFile is where the
// user's configuration should be.
func (p Page) DropPlan(d *upkeep.Drop, configFile string) string {
	var out lines
	if d.KeptConfig {
		out.addf("%s is missing, so the store's copy of it decides. For the defaults, write an empty file there.", p.path(configFile))
	}
	if len(d.Snapshots) == 0 {
		out.addf("Nothing is due to be dropped, out of %s.", count(d.Kept, "snapshot"))
		return out.String()
	}
	out.addf("To drop: %s of %s, freeing about %s.", number(len(d.Snapshots)), count(len(d.Snapshots)+d.Kept, "snapshot"), textfmt.Size(d.Frees))
	p.listSnapshots(&out, d.Snapshots)
	if d.ForRoom > 0 {
		out.addf("Space is short (store.max_size, store.min_free): %s of them would go early.", number(d.ForRoom))
	}
	for _, s := range d.Snapshots {
		hold := d.Held[s.ID]
		if hold != "" {
			out.addf("%s %s %s.", p.Style.Yellow("!"), s.ID, holdWords[hold])
		}
	}
	return out.String()
}

// Dropped says what prune or delete did, and how much space there is now.
func Dropped(d *upkeep.Drop, space repo.Space) string {
	var out lines
	if len(d.Snapshots) > 0 {
		out.addf("Dropped %s and freed %s.", count(len(d.Snapshots), "snapshot"), textfmt.Size(d.Frees))
	} else if d.Frees > 0 {
		out.addf("Freed %s that no snapshot needed.", textfmt.Size(d.Frees))
	}
	if d.Repacked > 0 {
		out.addf("Packed the store tighter, which freed %s.", textfmt.Size(d.Repacked))
	}
	out.addf("The store holds %s of a budget of %s.", textfmt.Size(space.Used), textfmt.Size(space.Budget))
	return out.String()
}

// StillShort follows Dropped if the store is still past a limit.
func (p Page) StillShort(holders []upkeep.RoomHolder) string {
	return "Space is still short." + p.roomAdvice(holders) + "\n"
}

// SpaceNotGivenBack is the message for a drop whose space could not all be released.
func (p Page) SpaceNotGivenBack(why error) string {
	if notRepacked, ok := errors.AsType[*upkeep.NotRepackedError](why); ok {
		return "some space could not be given back, since " + p.Explain(notRepacked).Message
	}
	return "some space could not be given back yet, and the next prune tries again: " + p.Cause(why)
}

// PurgePlan shows what purge is about to remove.
func (p Page) PurgePlan(plan *upkeep.Purge) string {
	if !plan.Exists {
		return fmt.Sprintf("There is no store in %s.\n", p.path(p.Store))
	}
	var out lines
	out.addf("To remove: the whole store, %s", p.path(p.Store))
	out.addf("  %s, %s pinned, %s", count(plan.Snapshots, "snapshot"), number(plan.Pinned), textfmt.Size(plan.Bytes))
	return out.String()
}

// Purged ends the page of a purge that was carried out.
const Purged = "Removed. Nothing is protected until the next snapshot.\n"
