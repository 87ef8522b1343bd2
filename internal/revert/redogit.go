package revert

import (
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/snapguard/snapguard/internal/gitundo"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

var errRepositoryNotSaved = errors.New("no snapshot has the repository as it was")

// redoByValue has a redo put back a repository's values in place of the files that
// held them, which git's housekeeping may have replaced. items are what the job was
// going to write and remove.
func (p *Plan) redoByValue(j *job, safety *snap.Snapshot, gitDir string, items []restore.Item) error {
	source := p.history.Snapshot(safety.Reversal.Source)
	if source == nil {
		return errRepositoryNotSaved
	}
	sourceView, err := p.history.Reader.View(source, gitDir)
	if err != nil {
		return err
	}
	live, err := j.liveView()
	if err != nil {
		return err
	}
	req := gitundo.RedoRequest{
		Dir: gitDir, Source: sourceView, Live: live, Now: time.Now(),
		WasUndo: safety.Reversal.Kind == snap.ByUndo, Began: safety.Time, Finished: safety.Reversal.Finished,
		Wrote: func(path string) bool {
			saved, err := repo.EntryIn(j.sourceBase(), path)
			return err == nil && saved.Gap == 0
		},
	}
	var plan *gitundo.Plan
	if !req.WasUndo { // What a restore did not touch was as in its source.
		plan, err = p.planRedoOver(j, source, req, true)
	}
	if req.WasUndo || errors.Is(err, gitundo.ErrObjectsMissing) {
		plan, err = p.planRedoOver(j, p.lastHolding(gitDir, safety), req, false)
	}
	if err != nil {
		return err
	}
	j.plan = nil
	for _, item := range items {
		if item.Path == gitDir || !snap.Within(item.Path, gitDir) {
			continue
		}
		class := classIn(gitDir, item.Path)
		if class == gitundo.ByValue || class == gitundo.Objects || class == gitundo.Housekeeping || paths.WithinAny(item.Path, plan.Settled) {
			j.source.leave(item.Path)
		}
	}
	for i, edit := range plan.Edits {
		if err := j.addGitEdit(gitDir, edit, i+1, live); err != nil {
			return err
		}
	}
	return nil
}

// lastHolding returns the newest snapshot before a safety snapshot that has all of a
// repository, or nil.
func (p *Plan) lastHolding(gitDir string, safety *snap.Snapshot) *snap.Snapshot {
	h := p.history
	for i := h.Position(safety) - 1; i >= 0; i-- {
		s := &h.Snapshots[i]
		if history.IsSafety(s) || s.Root(gitDir) == nil {
			continue
		}
		if entry, err := h.Reader.Entry(s, gitDir); err == nil && entry.IsDir() && unlisted(snap.Node{Entry: entry}) == 0 {
			return s
		}
	}
	return nil
}

// planRedoOver plans a redo from the repository as the command found it. The safety
// snapshot has only the files that it replaced, so the rest are from base. Unless base
// isExact, git may have packed its refs between the two.
func (p *Plan) planRedoOver(j *job, base *snap.Snapshot, req gitundo.RedoRequest, isExact bool) (*gitundo.Plan, error) {
	gitDir := req.Dir
	if base == nil || base.Root(gitDir) == nil {
		return nil, errRepositoryNotSaved
	}
	view, err := p.history.Reader.View(base, gitDir)
	if err != nil {
		return nil, err
	}
	root, saved := base.Root(gitDir).Path, j.sourceBase()
	if _, holds := view[root]; !holds {
		return nil, errRepositoryNotSaved
	}
	mayBePacked := !isExact && !req.Wrote(snap.Join(gitDir, "packed-refs"))
	replaced := newOverlay(root, view[root])
	cursor := saved.Cursor()
	defer cursor.Close()
	for pending := []string{gitDir}; len(pending) > 0; pending = pending[1:] {
		path := pending[0]
		node, err := cursor.Find(path)
		switch {
		case err != nil:
			return nil, err
		case node.Gap != 0:
		case !isExact && node.Name == "reftable": // Its list may name tables that base lacks.
		case node.Kind == snap.Absent && mayBePacked && snap.Within(path, snap.Join(gitDir, "refs")):
		case node.Kind == snap.Absent:
			replaced.remove(path)
		case !node.IsDir():
			replaced.set(path, stateIn(saved, path, node.Entry))
		default:
			for _, name := range namesIn(cursor, path) {
				pending = append(pending, snap.Join(path, name))
			}
		}
	}
	req.Replaced = snap.View{root: replaced.node()}
	p.needed = append(p.needed, base)
	return gitundo.Redo(req)
}

// addGitEdit has the plan write or remove one of git's files. Edits are made in the
// order of their ranks.
func (j *job) addGitEdit(gitDir string, edit gitundo.Edit, rank int, live snap.View) error {
	isObject := snap.Within(edit.Path, snap.Join(gitDir, "objects")) // Those come first anyway.
	for path := edit.Path; path != gitDir; path = filepath.Dir(path) {
		j.notes.GitFiles[path] = true
		if !isObject {
			j.order[path] = rank
		}
	}
	j.source.needDirsAbove(edit.Path, live)
	switch edit.Action {
	case gitundo.Write:
		j.source.set(edit.Path, fileState(edit.Data, newEntry(snap.File, edit.Mode)))
	case gitundo.Remove:
		j.source.remove(edit.Path)
	case gitundo.Copy:
		return j.source.setTree(edit.Path, edit.From)
	}
	return nil
}

// isToldAsRefs reports whether a path in a repository only holds what the plan's
// Refs tell of, or is git's record of a linked worktree that comes or goes.
func isToldAsRefs(gitDir string, item restore.Item) bool {
	steps := snap.Steps(gitDir, item.Path)
	if len(steps) == 0 {
		return false
	}
	isRecord := slices.Equal(steps, []string{"worktrees"}) || len(steps) == 2 && steps[0] == "worktrees"
	return classIn(gitDir, item.Path) == gitundo.ByValue || isRecord && item.Was != item.Kind
}
