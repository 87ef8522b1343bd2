package revert

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/upkeep"
	"github.com/snapguard/snapguard/snap"
)

// maxResume is how long a restore that was cut off is taken to be still wanted.
const maxResume = upkeep.MaxResume

// restoreKey returns the Command of a restore's intent. Keys are kept in the store,
// so their form is part of its format.
func restoreKey(req RestoreRequest) string {
	return strings.Join([]string{
		"restore", strconv.Quote(strings.ToLower(req.When.Typed)), quoteList(req.Scope.Paths), strconv.Quote(req.To),
		strconv.FormatBool(req.All), strconv.FormatBool(req.Missing),
	}, " ")
}

// undoKey is restoreKey for an undo.
func undoKey(works []history.Work, wanted []string, all bool) string {
	starts := make([]string, len(works))
	for i, work := range works {
		starts[i] = string(work.From.ID)
	}
	return strings.Join([]string{
		"undo", strings.Join(starts, ","), strconv.FormatBool(works[0].Step == nil), quoteList(wanted), strconv.FormatBool(all),
	}, " ")
}

func quoteList(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = strconv.Quote(item)
	}
	return "[" + strings.Join(quoted, " ") + "]"
}

// resume takes over the intent of the same command, if that was cut off and no
// session has begun since. It returns that command's source, or nil.
func (p *Plan) resume() *snap.Snapshot {
	e := p.history.Env
	intents, err := e.Repo.Intents(e.Now().Add(-maxResume))
	if err != nil { // That must not stand between users and their files.
		e.Warn(&UnknownRestoresError{Err: err})
	}
	for _, intent := range intents {
		source := p.history.Snapshot(intent.Source)
		if intent.Command != p.intent.Command || source == nil || e.Now().Sub(intent.Began) > maxResume {
			continue
		}
		if p.firstSince(intent, snap.SessionStart) != "" {
			continue
		}
		p.Resumed, p.intent = true, intent
		p.Earlier = p.firstSince(intent, snap.BeforeRestore)
		return source
	}
	return nil
}

// firstSince returns the first snapshot with this trigger that was taken where a
// restore works, after it began.
func (p *Plan) firstSince(intent repo.Intent, trigger snap.Trigger) snap.ID {
	for i := range p.history.Snapshots {
		s := &p.history.Snapshots[i]
		if s.Trigger == trigger && !s.Time.Before(intent.Began) && paths.Overlap([]string{history.MainRoot(s).Path}, intent.Paths) {
			return s.ID
		}
	}
	return ""
}

// forgetSettled removes this restore's intent, and those that it leaves nothing to finish of.
func (p *Plan) forgetSettled() error {
	store := p.history.Env.Repo
	if err := store.Forget(p.intent); err != nil {
		return err
	}
	others, _ := store.Intents(time.Time{}) // One that cannot be read stays, and lapses after a day.
	for _, other := range others {
		if !p.settles(other) {
			continue
		}
		if err := store.Forget(other); err != nil {
			return err
		}
	}
	return nil
}

// settles reports whether this restore, once finished, ends another: by taking it
// back, or by restoring all of its roots.
func (p *Plan) settles(other repo.Intent) bool {
	source := p.Source.Snapshot
	switch {
	case !other.Began.Before(p.intent.Began):
		return false
	case p.history.Env.Now().Sub(other.Began) > maxResume:
		return paths.Overlap(other.Paths, p.intent.Paths)
	case p.To != "" || p.OnlyMissing || p.Undone != nil:
		return false
	case history.IsSafety(source):
		return !p.scope.Named && source.ID == p.firstSince(other, snap.BeforeRestore)
	}
	var restored []string
	for _, j := range p.jobs {
		restored = append(restored, j.request.Paths...)
	}
	return !slices.ContainsFunc(other.Paths, func(root string) bool { return !paths.WithinAny(root, restored) })
}

// begun returns the paths in a root where the restore that this one finishes found
// no directory. The directories that are there now are its unfinished work.
func (p *Plan) begun(root string) map[string]bool {
	safety := p.history.Snapshot(p.Earlier)
	if safety == nil {
		return nil
	}
	view, err := p.history.Reader.View(safety, root)
	top, held := view[root]
	if err != nil || !held {
		return nil
	}
	found := map[string]bool{}
	// What damage hides from this list is only treated with more caution.
	_ = snap.Walk(root, top, nil, func(path string, n snap.Node) error {
		if n.Gap == 0 && n.Kind != snap.Dir {
			found[path] = true
		}
		return nil
	})
	return found
}
