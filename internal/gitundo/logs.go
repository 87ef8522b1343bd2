package gitundo

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/snapguard/snapguard/internal/gitdir"
)

// logName is the author of the entries that a plan adds to reflogs.
const logName = "snapguard"

// logEntry returns no entry for a ref that is left with no commit.
func (u *undo) logEntry(from, to gitdir.ID) []gitdir.LogEntry {
	if to == "" {
		return nil
	}
	if !u.objects.live.Has(from) {
		from = ""
	}
	message := "snapguard: undo"
	if u.isRedo {
		message = "snapguard: redo"
	}
	return []gitdir.LogEntry{{Old: from, New: to, Name: logName, Time: max(u.Now.Unix(), 1), Message: message}}
}

// A logReader keeps the last state from before a step open, since the refs of
// one step tend to follow one another.
type logReader struct {
	*undo
	step   *step
	before *repo
}

func (l *logReader) close() {
	if l.before != nil {
		l.before.close()
	}
}

// additions returns what a ref's log gains: one entry if it has a log, and the
// entries that went with it if a step deleted the ref.
func (l *logReader) additions(base *repo, s *step, item Item, to gitdir.ID) ([]gitdir.LogEntry, error) {
	entry := l.logEntry(base.values[item].ref().ID(), to)
	log, err := base.stores[item.Worktree].Log(base.cursor, item.Name)
	if len(log) > 0 || err != nil {
		return entry, err
	}
	if l.step != s {
		l.close()
		l.step = s
		l.before, err = openRepo(s.Before, l.Dir)
		if err != nil {
			return nil, err
		}
	}
	log, err = l.before.stores[item.Worktree].Log(l.before.cursor, item.Name)
	if len(log) == 0 || err != nil {
		return nil, err
	}
	pruned := func(id gitdir.ID) bool { return id != "" && id != to && !l.objects.live.Has(id) }
	log = slices.DeleteFunc(log, func(e gitdir.LogEntry) bool { return pruned(e.Old) || pruned(e.New) })
	return append(log, entry...), nil
}

// logLife is how long git keeps any entry of a reflog, unless it is told otherwise.
const logLife = 30 * 24 * time.Hour

// erasedLogs returns the entries that went from the logs of refs that stayed,
// if they are too young for git's housekeeping to have expired them.
func erasedLogs(before, after *repo, now time.Time) (map[Item][]gitdir.LogEntry, error) {
	erased := map[Item][]gitdir.LogEntry{}
	for _, item := range slices.SortedFunc(maps.Keys(before.values), compareItems) {
		if item.Kind != Ref && item.Kind != Head || after.values[item] == "" {
			continue
		}
		if !before.stores[item.Worktree].Reftable() {
			was, is, err := findBoth(before.cursor, after.cursor, gitDirOf(before.dir, item.Worktree)+"/logs/"+item.Name)
			if err != nil {
				return nil, err
			}
			if plainlySame(was, is) || was.Gap != 0 || is.Gap != 0 {
				continue
			}
		}
		was, err := before.stores[item.Worktree].Log(before.cursor, item.Name)
		if err != nil {
			return nil, err
		}
		is, err := after.stores[item.Worktree].Log(after.cursor, item.Name)
		if err != nil {
			return nil, err
		}
		gone := slices.DeleteFunc(entriesNotIn(is, was), func(e gitdir.LogEntry) bool { return e.Time < now.Add(-logLife).Unix() })
		if len(gone) > 0 {
			erased[Item{Reflog, item.Worktree, item.Name}] = gone
		}
	}
	return erased, nil
}

// entriesNotIn ignores an entry's old id, which git rewrites when it expires the one before.
func entriesNotIn(log, entries []gitdir.LogEntry) []gitdir.LogEntry {
	known := map[gitdir.LogEntry]bool{}
	for _, e := range log {
		e.Old = ""
		known[e] = true
	}
	return slices.DeleteFunc(slices.Clone(entries), func(e gitdir.LogEntry) bool {
		e.Old = ""
		return known[e]
	})
}

// A regainedLog is a live log with the entries that steps erased from it.
type regainedLog struct {
	entries []gitdir.LogEntry
	// needs are the steps from before which objects must come back for it.
	needs []*step
}

// regainLogs returns the logs that gain old entries, among those of the refs
// that exist now and stay.
func (u *undo) regainLogs(result *rewinder) (map[Item]regainedLog, error) {
	regained := map[Item]regainedLog{}
	for _, s := range slices.Backward(u.steps) {
		for item, erased := range s.erased {
			owner := ownerOfLog(item)
			if u.now[owner] == "" || result.values[owner] == "" || u.Keep != nil && u.Keep(item) {
				continue
			}
			log, known := regained[item]
			if !known {
				live, err := u.live.stores[item.Worktree].Log(u.live.cursor, item.Name)
				if err != nil {
					return nil, err
				}
				log.entries = live
			}
			lost, err := u.objects.lossSince(s)
			if err != nil {
				return nil, err
			}
			absent := func(id gitdir.ID) bool { return id != "" && !u.objects.live.Has(id) }
			beyondReach := func(id gitdir.ID) bool { return absent(id) && (lost.unsaved || !u.objects.of(s).Has(id)) }
			erased = slices.DeleteFunc(entriesNotIn(log.entries, erased), func(e gitdir.LogEntry) bool { return beyondReach(e.Old) || beyondReach(e.New) })
			if len(erased) == 0 {
				continue
			}
			if slices.ContainsFunc(erased, func(e gitdir.LogEntry) bool { return absent(e.Old) || absent(e.New) }) {
				log.needs = append(log.needs, s)
			}
			log.entries = append(erased, log.entries...)
			slices.SortStableFunc(log.entries, func(a, b gitdir.LogEntry) int { return cmp.Compare(a.Time, b.Time) })
			regained[item] = log
		}
	}
	return regained, nil
}

func ownerOfLog(log Item) Item {
	if log.Name == "HEAD" {
		return headOf(log.Worktree)
	}
	return Item{Ref, log.Worktree, log.Name}
}

// withRegainedLogs adds the logs that gain old entries to one worktree's updates.
func (u *undo) withRegainedLogs(updates []gitdir.RefUpdate, worktree string) []gitdir.RefUpdate {
	for _, item := range slices.SortedFunc(maps.Keys(u.regained), compareItems) {
		if item.Worktree != worktree {
			continue
		}
		at := slices.IndexFunc(updates, func(update gitdir.RefUpdate) bool { return update.Name == item.Name })
		if at < 0 {
			at = len(updates)
			updates = append(updates, gitdir.RefUpdate{Name: item.Name, Value: u.now[ownerOfLog(item)].ref()})
		}
		// Only the undo's own entry is new, since the rest came from the same log.
		own := entriesNotIn(u.regained[item].entries, updates[at].Log)
		updates[at].Log, updates[at].ReplaceLog = slices.Concat(u.regained[item].entries, own), true
	}
	return updates
}
