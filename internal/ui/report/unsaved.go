package report

import (
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/snap"
)

// unsaved returns rows for the paths that are seen to have changed, though a snapshot
// does not hold them. Those that are gone or have moved have rows of their own. What
// programs change all day is left out, unless everyday is set.
func (c *Changes) unsaved(style term.Style, everyday, full bool) (table []cells) {
	const named = 3
	arrivals := map[string]bool{}
	for _, to := range c.MovedTo {
		arrivals[to] = true
	}
	changes := slices.DeleteFunc(slices.Clone(c.Known.Unsaved), func(change snap.Change) bool {
		return change.Type == snap.Deleted || arrivals[change.Path] || !everyday && c.IsEveryday(change)
	})
	slices.SortStableFunc(changes, func(a, b snap.Change) int { return boolOrder(c.IsEveryday(a)) - boolOrder(c.IsEveryday(b)) })
	for i, change := range changes {
		if !full && i == named-1 && len(changes) > named {
			return append(table, cells{past.mixed + " ", textfmt.Count(int64(len(changes)-i), "more path"), "not saved either"})
		}
		note := "is not saved (" + change.After.Gap.String() + ")"
		switch {
		case change.Before.Gap != 0:
			note = "was not saved (" + change.Before.Gap.String() + ")"
		case change.Before.Present():
			note = "was saved, and no longer is (" + change.After.Gap.String() + ")"
		}
		table = append(table, cells{past.paint(style, verbOf(change.Type)), c.name(change.Path, c.Workspace, change.Kind() == snap.Dir), note})
	}
	return table
}

// IsEveryday reports whether an unsaved change is of the kind that any session
// brings: one to an application's state, or in a place that the user has excluded.
func (c *Changes) IsEveryday(change snap.Change) bool {
	isExcluded := change.Before.Gap == snap.Excluded || change.After.Gap == snap.Excluded && !change.Before.Present()
	_, isState := c.owner(&change)
	return isExcluded && (change.Kind() == snap.Dir || change.Type == snap.Added) || isState && change.Type != snap.Deleted
}

// Reversible returns those of the unsaved changes whose earlier state is held.
func (c *Changes) Reversible() []snap.Change {
	return slices.DeleteFunc(slices.Clone(c.Known.Unsaved), func(change snap.Change) bool { return !change.Before.Present() })
}

// Undoable returns the changes that a snapshot can take back, in order.
func (c *Changes) Undoable() []snap.Change {
	return (&snap.Diff{Changes: c.Changes, Unsaved: c.Reversible()}).WithUnsaved()
}

// Mendable returns the files outside the workspace that undo takes back only by name,
// and that are no everyday matter: state that was cut down, and files that have outgrown the snapshots.
func (c *Changes) Mendable() (paths []string) {
	for _, change := range c.Undoable() {
		isLost := c.State != nil && c.State.IsLoss(change) || change.After.Gap != 0 && !c.IsEveryday(change)
		isEmptiedLog := strings.HasSuffix(change.Path, ".log") && change.Before.Size > 0 && change.After.Size == 0 && !c.isState(change.Path)
		if (isLost || isEmptiedLog) && change.Type == snap.Modified && !snap.Within(change.Path, c.Workspace) {
			paths = append(paths, change.Path)
		}
	}
	return paths
}
