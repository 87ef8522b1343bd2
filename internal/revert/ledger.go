package revert

import (
	"context"
	"slices"
	"sort"
	"strings"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/risks"
	"github.com/snapguard/snapguard/snap"
)

// A Ledger tells a session's own changes from those of other sessions and of undos,
// by the rules that an undo goes by. It can be used while its History is open.
type Ledger struct {
	history *history.History
	session *history.Session
	trace   *history.Trace
	// byUndo holds the edits that are wholly the work of an undo or a redo.
	byUndo map[*history.Edit]bool
	// owners holds the edits of git's files whose owners follow from the values in them.
	owners map[*history.Edit][]history.Work
	// values are the changes to refs, HEADs and stashes, oldest first in each repository.
	values []valueChange
}

// OpenLedger works out whose the changes are during a span of a session, at and below
// some paths. It reads no stored data if no one else can have made any.
func OpenLedger(ctx context.Context, h *history.History, session *history.Session, span history.Span, wanted []string) (*Ledger, error) {
	l := &Ledger{
		history: h, session: session, trace: new(history.Trace),
		byUndo: map[*history.Edit]bool{}, owners: map[*history.Edit][]history.Work{},
	}
	if !h.HadCompany(session, span, wanted) {
		return l, nil
	}
	// A step that is not all the session's own must not be joined with its neighbours.
	cuts := map[snap.ID]bool{}
	for _, step := range session.AllSteps() {
		if h.Position(step.To) > h.Position(step.From)+1 {
			cuts[step.From.ID] = true
			if step.To != nil {
				cuts[step.To.ID] = true
			}
		}
	}
	var err error
	l.trace, err = h.Trace(ctx, history.TraceRequest{Session: session, Span: span, Paths: wanted, Cuts: cuts})
	if err != nil {
		return nil, err
	}
	earlier := newEarlierUndos(&selection{history: h})
	defer earlier.close()
	inGit := map[repositoryStretch][]*history.Edit{}
	for _, path := range l.trace.Paths() {
		gitDir := GitDirOf(session, path)
		edits := l.trace.Edits(path)
		for i := range edits {
			edit := &edits[i]
			l.byUndo[edit] = earlier.made(edit)
			if gitDir != "" {
				key := repositoryStretch{gitDir, edit.Stretch}
				inGit[key] = append(inGit[key], edit)
			}
		}
	}
	l.readRepositories(inGit)
	return l, ctx.Err()
}

// GitDirOf returns the git directory that a path lies in, or "". Besides the session's
// own repository, it knows those that are named .git.
func GitDirOf(session *history.Session, path string) string {
	if before, _, found := strings.Cut(path, "/.git/"); found {
		return before + "/.git"
	}
	// A bare repository may hold the work trees.
	repository := session.Repository()
	inWorkTree := snap.Within(session.Workspace, repository) && snap.Within(path, session.Workspace)
	if path != repository && snap.Within(path, repository) && !inWorkTree {
		return repository
	}
	return ""
}

// A Split is the changes of a span, sorted by whose they are.
type Split struct {
	// Own are the session's, with those that were made while no tool call ran.
	Own []snap.Change
	// Others are the rest.
	Others []OthersChange
	// Shared narrows the files and the refs that others changed too.
	Shared risks.Shared
}

// An OthersChange is a change that is not the session's.
type OthersChange struct {
	snap.Change
	// Session is the one that made it, or "" if an undo or a redo did.
	Session snap.ID
}

// Split sorts the changes between the ends of the ledger's span, or of a step in it.
func (l *Ledger) Split(span history.Span, changes []snap.Change) Split {
	if l.trace.IsEmpty() {
		return Split{Own: changes}
	}
	split := Split{Shared: risks.Shared{Files: map[string]risks.Ends{}, Refs: l.sharedRefs(span)}}
	for _, change := range changes {
		var ours, theirs []*history.Edit
		edits := l.editsDuring(span, change.Path)
		for i := range edits {
			if l.isOurs(&edits[i]) {
				ours = append(ours, &edits[i])
			} else {
				theirs = append(theirs, &edits[i])
			}
		}
		if len(theirs) == 0 {
			split.Own = append(split.Own, change)
			continue
		}
		lastOfTheirs := theirs[len(theirs)-1]
		theyDeletedIt := change.Type == snap.Deleted && lastOfTheirs == &edits[len(edits)-1]
		onlyUndos := !slices.ContainsFunc(theirs, func(edit *history.Edit) bool { return !l.byUndo[edit] })
		ourPart, isChange := joinEdits(ours)
		switch {
		case !isChange || theyDeletedIt:
			split.Others = append(split.Others, OthersChange{Change: change, Session: l.sessionOf(lastOfTheirs)})
		case onlyUndos: // What an undo has taken back of the session's work is no longer there to be told.
			split.Own = append(split.Own, change)
		default:
			split.Own = append(split.Own, ourPart)
			split.Shared.Files[change.Path] = risks.Ends{Before: ours[0].Stretch.Before, After: ours[len(ours)-1].Stretch.After}
		}
	}
	return split
}

// editsDuring returns a path's edits in the stretches that overlap a span.
func (l *Ledger) editsDuring(span history.Span, path string) []history.Edit {
	edits, position := l.trace.Edits(path), l.history.Position
	first := sort.Search(len(edits), func(i int) bool { return position(edits[i].Stretch.To) > position(span.From) })
	end := sort.Search(len(edits), func(i int) bool { return position(edits[i].Stretch.From) >= position(span.To) })
	return edits[first:max(first, end)]
}

func (l *Ledger) ownersOf(edit *history.Edit) []history.Work {
	if by, known := l.owners[edit]; known {
		return by
	}
	return edit.By
}

func (l *Ledger) isOurs(edit *history.Edit) bool {
	return !l.byUndo[edit] && shareOf(l.session, l.ownersOf(edit)) != foreign
}

func (l *Ledger) sessionOf(theirs *history.Edit) snap.ID {
	if l.byUndo[theirs] {
		return ""
	}
	return l.ownersOf(theirs)[0].Session.ID
}

// joinEdits returns the one change that some edits of a path amount to, if they amount to any.
func joinEdits(edits []*history.Edit) (snap.Change, bool) {
	if len(edits) == 0 {
		return snap.Change{}, false
	}
	change := *edits[len(edits)-1].Change
	change.Before = edits[0].Before
	switch {
	case change.Before.Kind == snap.Absent:
		change.Type = snap.Added
	case change.After.Kind == snap.Absent:
		change.Type = snap.Deleted
	case change.Before.Kind != change.After.Kind:
		change.Type = snap.Retyped
	case slices.ContainsFunc(edits, func(edit *history.Edit) bool { return edit.Type != snap.Metadata }):
		change.Type = snap.Modified
	}
	return change, change.Kind() != snap.Absent
}
