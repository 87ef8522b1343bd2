package revert

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/gitundo"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/snap"
)

// sortItems notes whose a stretch's changes are, and reports whether any is to be
// taken back. What changed while no call ran always stays: it may be a commit, and
// no undo takes a commit off its branch that the agent did not make.
func (r *repository) sortItems(stretch *history.Stretch, changes []gitundo.Change) bool {
	session := r.sel.session
	if len(changes) == 0 { // Objects may have been deleted, or a reflog erased.
		whose := shareOf(session, stretch.GitOwners(""))
		return whose != foreign && (whose != unowned || !r.opts.AgentOnly)
	}
	trees := readWorkTrees(r.dir, stretch.Before, stretch.After)
	staying := map[gitundo.Item]GitFact{}
	anyOurs := false
	isGutted := r.reach == onlyGutted && r.guts(stretch, changes)
	for _, change := range changes {
		fact := GitFact{GitDir: r.dir, WorkTree: trees.of(change.Item)}
		fact.Fact = gitundo.Fact{Item: change.Item, Kept: gitundo.NotOurs, Now: change.After, Next: change.After, Was: change.Before}
		by := stretch.GitOwners(fact.WorkTree)
		fact.By = slices.DeleteFunc(slices.Clone(by), func(w history.Work) bool { return w.Session == session })
		whose := shareOf(session, by)
		if whose == foreign || whose == unowned {
			staying[change.Item], r.movedByOthers[change.Item] = fact, fact
			continue
		}
		anyOurs = true
		switch {
		case !r.isWithinReach(stretch, change, isGutted):
			fact.By, fact.MayBeYours = nil, true
		case r.isStillNeeded(stretch, change, fact.WorkTree):
			fact.StillNeeded = true
		case r.isOutOfReach(fact.WorkTree):
			fact.Outside = true
		case r.inProgress[fact.WorkTree] && !r.opts.Force:
			fact.InProgress, fact.Conflict = true, true
		case whose == shared && !r.opts.Force:
			fact.Conflict = true
		default:
			continue
		}
		staying[change.Item] = fact
	}
	if anyOurs {
		maps.Copy(r.notOurs, staying)
	}
	return anyOurs
}

// isStillNeeded reports whether a change made a worktree or a stash whose files stay.
func (r *repository) isStillNeeded(stretch *history.Stretch, change gitundo.Change, workTree string) bool {
	switch {
	case change.Before != gitundo.Value{}:
		return false
	case change.Kind == gitundo.Worktree:
		return !r.removesTree(workTree)
	default:
		return change.Kind == gitundo.Stash && !r.opts.Force && (r.isOutside || !r.filesGoBack(stretch))
	}
}

// isOutOfReach reports whether a work tree's files are none of this undo's business.
func (r *repository) isOutOfReach(workTree string) bool {
	if workTree == "" || r.opts.All || !paths.MayExist(workTree) {
		return false
	}
	if r.isOutside && (paths.WithinAny(workTree, r.request.Paths) || workTree == filepath.Dir(r.dir)) {
		return false
	}
	return !snap.Within(workTree, r.sel.session.Workspace) && !paths.WithinAny(workTree, r.opts.Scope.Paths)
}

// filesGoBack reports whether all that changed in the work tree during a stretch can be taken back.
func (r *repository) filesGoBack(stretch *history.Stretch) bool {
	if r.root.Role == snap.GitCommon {
		return !r.workTreeStays
	}
	if !paths.WithinAny(r.sel.session.Workspace, r.request.Paths) {
		return false
	}
	return !slices.ContainsFunc(stretch.Changes, func(change snap.Change) bool {
		if snap.Within(change.Path, r.dir) || change.Kind() == snap.Dir {
			return false
		}
		now, err := r.now(change.Path)
		if err != nil {
			return true
		}
		v := r.verdictOn(change.Path, now)
		_, conflict := rewind(now, v.runs, nil)
		return conflict != nil || len(v.sharedWith) > 0
	})
}

// noteFacts turns gitundo's facts into the job's notes and conflicts.
func (r *repository) noteFacts(facts []gitundo.Fact) {
	trees := readWorkTrees(r.dir, r.sourceBase(), r.liveRoot)
	if r.reach == onlyGutted { // What would have stayed anyway is not worth a word.
		facts = slices.DeleteFunc(facts, func(fact gitundo.Fact) bool { return !fact.Changes })
		clear(r.movedByOthers)
	}
	for _, fact := range facts {
		item := fact.Item
		if fact.Kind == gitundo.Index && len(fact.Paths) > 0 {
			item.Name = fact.Paths[0]
		}
		note := GitFact{GitDir: r.dir, WorkTree: trees.of(item), MayBeYours: r.isOutside && r.sel.session.Hooked()}
		switch fact.Kept {
		case 0, gitundo.Committed, gitundo.Migrated:
		case gitundo.NotOurs:
			note = r.notOurs[item]
			note.GitDir = r.dir
		default:
			note.Conflict = true
		}
		note.Fact = fact
		r.notes.Git = append(r.notes.Git, note)
		delete(r.movedByOthers, item)
	}
	byName := func(a, b GitFact) int { return strings.Compare(a.Name, b.Name) }
	for _, note := range slices.SortedFunc(maps.Values(r.movedByOthers), byName) {
		if note.Kind == gitundo.Ref || note.Kind == gitundo.Stash {
			r.notes.Git = append(r.notes.Git, note)
		}
	}
	for _, note := range r.notes.Git {
		path := note.Path()
		switch {
		case note.GitDir != r.dir || r.notes.Conflicts[path] != nil:
		case note.Conflict:
			r.conflict(path, &Conflict{Cause: InGit, By: note.By, Err: note.Err})
		case note.Kept == gitundo.NotOurs && !note.Outside && !note.StillNeeded && !note.MayBeYours && note.Kind != gitundo.Index:
			r.notes.Kept = append(r.notes.Kept, keptBy(path, note.By))
			r.notes.GitFiles[path] = true
		}
	}
}
