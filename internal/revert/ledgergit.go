package revert

import (
	"path/filepath"
	"slices"

	"github.com/snapguard/snapguard/internal/gitundo"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/risks"
)

// A repositoryStretch is one git directory during one stretch.
type repositoryStretch struct {
	gitDir  string
	stretch *history.Stretch
}

// A valueChange is a change to a ref, a HEAD or a stash.
type valueChange struct {
	gitundo.Change
	repositoryStretch
	isOurs bool
}

// readRepositories works out whose the changes in git are, given the edits of its
// files. It reads only the repositories in which something may be another's.
func (l *Ledger) readRepositories(edits map[repositoryStretch][]*history.Edit) {
	var inOrder []repositoryStretch
	hadCompany := map[string]bool{}
	for key, ofFiles := range edits {
		inOrder = append(inOrder, key)
		hadCompany[key.gitDir] = hadCompany[key.gitDir] || slices.ContainsFunc(ofFiles, func(edit *history.Edit) bool {
			return l.byUndo[edit] || len(edit.Others(l.session)) > 0
		})
	}
	slices.SortFunc(inOrder, func(a, b repositoryStretch) int {
		return l.history.Position(a.stretch.From) - l.history.Position(b.stretch.From)
	})
	for _, key := range inOrder {
		if hadCompany[key.gitDir] {
			l.readRepository(key, edits[key])
		}
	}
}

func (l *Ledger) readRepository(in repositoryStretch, edits []*history.Edit) {
	changes, err := gitundo.Changes(gitundo.Span{Before: in.stretch.Before, After: in.stretch.After}, in.gitDir)
	if err != nil || len(changes) == 0 {
		return // A repository that was made, deleted or wrecked is told of by its files.
	}
	// A mere look at a work tree rewrites its index, so that says nothing of who did the rest.
	byUndo := !slices.ContainsFunc(edits, func(edit *history.Edit) bool {
		return !l.byUndo[edit] && classIn(in.gitDir, edit.Path) == gitundo.ByValue && filepath.Base(edit.Path) != "index"
	}) && slices.ContainsFunc(edits, func(edit *history.Edit) bool { return l.byUndo[edit] })

	trees := readWorkTrees(in.gitDir, in.stretch.Before, in.stretch.After)
	var allOwners []history.Work
	ownersOfFile := map[string][]history.Work{}
	for _, change := range changes {
		by := in.stretch.GitOwners(trees.of(change.Item))
		allOwners = history.AppendWorks(allOwners, by...)
		file := GitFact{Fact: gitundo.Fact{Item: change.Item}, GitDir: in.gitDir}.Path()
		ownersOfFile[file] = by
		if change.Kind != gitundo.Index {
			l.values = append(l.values, valueChange{change, in, !byUndo && shareOf(l.session, by) != foreign})
		}
	}
	for _, edit := range edits {
		if by, holdsOneValue := ownersOfFile[edit.Path]; holdsOneValue {
			l.owners[edit] = by
		} else if classIn(in.gitDir, edit.Path) != gitundo.Ordinary {
			l.owners[edit] = allOwners
		}
	}
}

func classIn(gitDir, path string) gitundo.Class { return gitundo.Classify(path[len(gitDir)+1:]) }

// sharedRefs returns the session's own part in the refs that others changed during a span.
func (l *Ledger) sharedRefs(span history.Span) map[risks.Ref]risks.RefPart {
	parts := map[risks.Ref]risks.RefPart{}
	theyChanged := map[risks.Ref]bool{}
	for _, change := range l.values {
		overlaps := l.history.Position(change.stretch.To) > l.history.Position(span.From) &&
			l.history.Position(change.stretch.From) < l.history.Position(span.To)
		if !overlaps || change.Worktree != "" {
			continue
		}
		ref := risks.Ref{GitDir: change.gitDir, Name: change.Name}
		part := parts[ref]
		if change.isOurs {
			if !part.Changed {
				part.From, part.FromBranch = change.Before.ID, change.Before.Target
			}
			part.Changed, part.To, part.ToBranch = true, change.After.ID, change.After.Target
		}
		parts[ref], theyChanged[ref] = part, theyChanged[ref] || !change.isOurs
	}
	for ref := range parts {
		if !theyChanged[ref] {
			delete(parts, ref)
		}
	}
	return parts
}
