package revert

import (
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/snap"
)

// A verdict sorts one path's edits by what is to become of them.
type verdict struct {
	// runs are to be taken back, oldest first. first and last are their outer edits.
	runs        []run
	first, last *history.Edit
	// allTaken says that no edit of the path stays.
	allTaken bool
	// unowned says that some of the runs came about while no call ran.
	unowned bool
	// sharedWith are the calls that one of the runs may belong to, if they are of several sessions.
	sharedWith []history.Work
	// stay are the edits that stay and follow the first run.
	stay []*history.Edit
	// kept, if set, is the last edit that stays because it is not the session's.
	kept *history.Edit
}

// verdictOn goes through a path's edits. now is the path on disk.
func (d *decider) verdictOn(path string, now state) verdict {
	v := verdict{allTaken: true}
	var inHunks *partialPick
	edits := d.trace.Edits(path)
	for i := range edits {
		edit := &edits[i]
		if pick := d.sel.pickedHunks(edit.Stretch, path); pick != nil {
			v.allTaken = false
			if pick != inHunks {
				hunks := pick.hunks[path]
				wanted := fileState(hunks.Wanted, edit.After)
				wanted.Mtime = currentTime()
				v.add(edit, run{before: wanted, after: fileState(hunks.Left, edit.After)})
			}
			inHunks = pick
			continue
		}
		whose := d.shareOfEdit(edit, now)
		if whose == foreign || whose == unowned && d.opts.AgentOnly {
			v.kept = edit
		}
		if whose == unpicked || v.kept == edit {
			v.allTaken = false
			if len(v.runs) > 0 {
				v.stay = append(v.stay, edit)
			}
			continue
		}
		v.unowned = v.unowned || whose == unowned
		// To bring a file back takes nothing from anyone, and a directory goes only when it is empty.
		if whose == shared && edit.Type != snap.Deleted && edit.Kind() != snap.Dir {
			v.sharedWith = history.AppendWorks(v.sharedWith, edit.By...)
		}
		v.add(edit, run{before: before(edit), after: after(edit)})
	}
	return v
}

// add appends an edit's change to the runs, as part of the last one if it continues that.
func (v *verdict) add(edit *history.Edit, change run) {
	last := len(v.runs) - 1
	if last >= 0 && (v.allTaken || surelySame(v.runs[last].after, change.before)) {
		v.runs[last].after = change.after
	} else {
		v.runs = append(v.runs, change)
	}
	if v.first == nil {
		v.first = edit
	}
	v.last = edit
}

func (d *decider) shareOfEdit(edit *history.Edit, now state) share {
	if !d.sel.picks(edit.Stretch, d.unitOf(edit.Path)...) {
		return unpicked
	}
	whose := shareOf(d.sel.session, edit.By)
	if d.earlier.made(edit) {
		return unpicked
	}
	if whose != foreign && !d.opts.Force && d.earlier.tookBack(edit, whose, now) {
		d.notes.AlreadyUndone = true
		return unpicked
	}
	return whose
}
