package revert

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

// Notes are what a plan has to say about its paths, beyond what it writes and removes.
type Notes struct {
	// Merged are the files that are written with later changes kept, and Marked
	// those that are written with conflict markers.
	Merged, Marked []string
	// Followed gives, for a file that has been renamed since, the name that it had
	// when the undone work changed it.
	Followed map[string]string
	// Unowned are the paths taken back that changed while no tool call ran.
	Unowned []string
	// Kept are the paths that stay, because their changes are someone else's.
	Kept []Kept
	// Conflicts says more about the paths that are skipped as conflicts, or marked.
	Conflicts map[string]*Conflict
	// Overridden are the conflicts that Force replaces.
	Overridden map[string]*Conflict
	// Git is what becomes of refs, HEADs, stashes and index entries.
	Git []GitFact
	// GitFiles are the paths in git directories that Git tells of, each with all below it.
	GitFiles map[string]bool
	// AlreadyUndone is set if some of the work had been taken back before.
	AlreadyUndone bool
}

// Kept is a path that stays as it is.
type Kept struct {
	Path string
	// Session is the one that changed it, or "" for the person or a background process.
	Session snap.ID
}

func keptBy(path string, by []history.Work) Kept {
	if len(by) == 0 {
		return Kept{Path: path}
	}
	return Kept{Path: path, Session: by[0].Session.ID}
}

// A Cause says why a path is a conflict.
type Cause uint8

// The causes.
const (
	// ChangedAgain: it has changed since, in a way that no merge can keep.
	ChangedAgain Cause = iota + 1
	// NotEmpty: it is a directory that would go, and holds something that stays.
	NotEmpty
	// Renamed: the undone work made it under another name, which Notes.Followed has.
	Renamed
	// SameLines: the same lines have changed since.
	SameLines
	// NotMergeable: it has changed since, and is binary, a database, or too large.
	NotMergeable
	// Shared: it changed while calls of several sessions ran, and none of them named it.
	Shared
	// UsedSince: it is a new repository or worktree in which others have worked.
	UsedSince
	// Unreadable: Conflict.Err kept it from being merged, or a repository from being read.
	Unreadable
	// InGit: a GitFact says why.
	InGit
	// Pruned: it is a repository whose refs would name objects that are gone.
	Pruned
)

// A Conflict is why a path is not taken back.
type Conflict struct {
	Cause Cause
	// By are the steps and sessions that changed it again or, if Shared, that may
	// have changed it. ByNoCall adds the person or a background process. Both are
	// unset where that was not looked up.
	By       []history.Work
	ByNoCall bool
	Err      error
}

// IsGitFile reports whether a path only holds what Git tells of.
func (n Notes) IsGitFile(path string) bool { return isAtOrBelow(path, n.GitFiles) }

func newNotes() Notes {
	return Notes{
		Followed: map[string]string{}, GitFiles: map[string]bool{},
		Conflicts: map[string]*Conflict{}, Overridden: map[string]*Conflict{},
	}
}

// Notes returns the notes on what the plan will do or, after Apply, on what it did.
func (p *Plan) Notes() Notes {
	all := newNotes()
	for _, j := range p.jobs {
		all.Merged = append(all.Merged, j.notes.Merged...)
		all.Marked = append(all.Marked, j.notes.Marked...)
		all.Unowned = append(all.Unowned, j.notes.Unowned...)
		all.Kept = append(all.Kept, j.notes.Kept...)
		all.Git = append(all.Git, j.notes.Git...)
		maps.Copy(all.Followed, j.notes.Followed)
		maps.Copy(all.Conflicts, j.notes.Conflicts)
		maps.Copy(all.Overridden, j.notes.Overridden)
		maps.Copy(all.GitFiles, j.notes.GitFiles)
		all.AlreadyUndone = all.AlreadyUndone || j.notes.AlreadyUndone
	}
	// If any repository but the workspace's own is told of, each is named.
	needsPlace := slices.ContainsFunc(all.Git, func(fact GitFact) bool { return fact.GitDir != p.Undone[0].Session.Repository() })
	for i := range all.Git {
		all.Git[i].NeedsPlace = needsPlace
	}
	changed := map[string]bool{}
	if len(all.Merged)+len(all.Marked)+len(all.Unowned)+len(all.Overridden) > 0 {
		report := p.Report()
		for _, items := range [][]restore.Item{report.Written, report.Removed} {
			for _, item := range items {
				changed[item.Path] = true
			}
		}
	}
	for _, list := range []*[]string{&all.Merged, &all.Marked, &all.Unowned} {
		*list = slices.DeleteFunc(*list, func(path string) bool { return !changed[path] })
		slices.SortFunc(*list, snap.ComparePaths)
	}
	maps.DeleteFunc(all.Overridden, func(path string, conflict *Conflict) bool {
		isRepository := conflict.Cause == UsedSince || conflict.Cause == Unreadable
		return !changed[path] && !isRepository
	})
	slices.SortFunc(all.Kept, func(a, b Kept) int { return snap.ComparePaths(a.Path, b.Path) })
	return all
}

// conflict lists a path that a job leaves alone without its plan having a say.
func (j *job) conflict(path string, why *Conflict) {
	j.skipped = append(j.skipped, restore.Item{Path: path, Reason: snap.Conflict})
	j.notes.Conflicts[path] = why
}

// causeOnDisk says why package restore lists a path as a conflict.
func causeOnDisk(path string) Cause {
	if names, _ := os.ReadDir(path); len(names) > 0 { // What is no directory has none.
		return NotEmpty
	}
	return ChangedAgain
}

// maxExplained is for how many conflicts it is looked up who made them. Each takes
// a search of the later snapshots.
const maxExplained = 200

// explainConflicts names who changed each conflicting path again.
func (p *Plan) explainConflicts(ctx context.Context) error {
	explained := 0
	for _, j := range p.jobs {
		for _, item := range j.plan.Skipped() {
			if item.Reason == snap.Conflict && j.notes.Conflicts[item.Path] == nil {
				j.notes.Conflicts[item.Path] = &Conflict{Cause: causeOnDisk(item.Path)}
			}
		}
		for _, conflicts := range []map[string]*Conflict{j.notes.Conflicts, j.notes.Overridden} {
			for _, path := range slices.SortedFunc(maps.Keys(conflicts), snap.ComparePaths) {
				conflict, after := conflicts[path], j.lastTaken[keyOf(path)]
				if after == nil || explained == maxExplained || conflict.Cause == Shared || conflict.Cause == NotEmpty {
					continue
				}
				explained++
				later, byNoCall, err := p.history.ChangedBy(ctx, p.Undone[0].Session, path, after)
				if err != nil && !errors.Is(err, snap.ErrDamaged) { // Damage only leaves the names out.
					return err
				}
				conflict.By = history.AppendWorks(conflict.By, later...)
				conflict.ByNoCall = conflict.ByNoCall || byNoCall
			}
		}
		j.lastTaken = nil // It is large, and has now been used.
	}
	return nil
}
