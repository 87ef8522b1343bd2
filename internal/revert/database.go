package revert

import (
	"math"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/snap"
)

// withChangedSidecars returns the paths that would be databases, if some of the changed
// ones are what their names suggest.
func withChangedSidecars(changed []string) map[string]bool {
	databases := map[string]bool{}
	for _, path := range changed {
		if database := snap.Database(path); database != path {
			databases[database] = true
		}
	}
	return databases
}

// unitOf returns a path or, if it belongs to a SQLite database of which other files
// have changed too, all the paths of that.
func (d *decider) unitOf(path string) []string {
	if snap.Database(path) == path && !d.databases[path] {
		return []string{path}
	}
	unit := snap.Unit(snap.Database(path))
	var files []snap.Node
	changedMembers := 0
	for _, member := range unit {
		edits := d.trace.Edits(member)
		if len(edits) > 0 {
			changedMembers++
			files = append(files, before(&edits[0]).node(), after(&edits[len(edits)-1]).node())
		}
	}
	if changedMembers < 2 && unit[0] == path || !snap.MayBeDatabase(files...) {
		return []string{path}
	}
	return unit
}

// splitsDatabase returns a conflict if someone else wrote to one of a database's
// files after the undone work had begun to, or while it did.
func (d *decider) splitsDatabase(path string) *Conflict {
	unit := d.unitOf(path)
	if len(unit) == 1 {
		return nil
	}
	firstTaken, lastStaying := math.MaxInt, -1
	conflict := &Conflict{Cause: NotMergeable}
	for _, member := range unit {
		if strings.HasSuffix(member, "-shm") { // Readers write to it too, and it holds no data.
			continue
		}
		now, err := d.now(member)
		if err != nil {
			return &Conflict{Cause: Unreadable, Err: err}
		}
		v := d.verdictOn(member, now)
		if len(v.sharedWith) > 0 {
			return &Conflict{Cause: Shared, By: v.sharedWith}
		}
		if v.first != nil {
			firstTaken = min(firstTaken, d.sel.history.Position(v.first.Stretch.From))
		}
		edits := d.trace.Edits(member)
		for i := range edits {
			edit := &edits[i]
			if v.first == nil || slices.Contains(v.stay, edit) {
				lastStaying = max(lastStaying, d.sel.history.Position(edit.Stretch.From))
				conflict.By = history.AppendWorks(conflict.By, edit.By...)
			}
		}
	}
	if lastStaying < firstTaken {
		return nil
	}
	return conflict
}
