package revert

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	"github.com/snapguard/snapguard/internal/allclear"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/snap"
)

// A remainder is what a plan has found to differ, whether or not it takes that back.
type remainder struct {
	// known has no Left or State. Those are the standing changes that the plan leaves.
	known    allclear.Facts
	standing []snap.Change
	// around is what changed outside the workspace, and offered are the jobs that
	// --all would add for it.
	around  *surroundings
	offered []*job
}

// IsPart reports whether an undo is of only some of a session's steps or paths.
func (p *Plan) IsPart() bool {
	return p.Undone != nil && (p.scope.Named || p.Picked || p.Undone[0].Step != nil)
}

// cannotLook warns that what lies beyond the plan is not known. That only costs advice.
func (p *Plan) cannotLook(err error) {
	p.rest.known.Failed = true
	p.history.Env.Warn(&OutsideUnknownError{Err: err})
}

// lookAtTheRest gathers the facts for the plan's verdict, once the jobs are planned.
func (p *Plan) lookAtTheRest(ctx context.Context) error {
	var err error
	switch {
	case p.Undone != nil:
		err = p.lookAfterUndo(ctx)
	case p.To == "" && !history.IsSafety(p.Source.Snapshot):
		err = p.lookAfterRestore(ctx)
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, snap.ErrDamaged) { // The plan lists what is damaged.
		p.cannotLook(err)
	}
	p.rest.known.Failed = p.rest.known.Failed || err != nil
	return ctx.Err()
}

func (p *Plan) lookAfterUndo(ctx context.Context) error {
	session := p.Undone[0].Session
	p.Session = session.ID
	if p.rest.around != nil {
		p.noteSurroundings(session)
	} else if err := p.compareSession(ctx, session); err != nil {
		return err
	}
	if p.IsPart() {
		return nil
	}
	p.rest.known.Late = session.LateRoots()
	if err := p.rest.known.LookAfter(ctx, p.history, session); err != nil {
		return err
	}
	// What the session made is better gone, and the rest is wanted as it found it.
	start, err := p.history.Reader.View(session.From)
	if err != nil {
		return err
	}
	cursor := start.Cursor()
	defer cursor.Close()
	isNew := func(path string) bool {
		was, err := cursor.Find(path)
		return err == nil && was.Kind == snap.Absent
	}
	after := &p.rest.known.After
	after.Source, after.Gone, after.Changed = session.From.ID, slices.DeleteFunc(after.Gone, isNew), slices.DeleteFunc(after.Changed, isNew)
	return nil
}

// noteSurroundings notes what changed outside the workspace. The jobs for that know
// which changes are the session's, as far as both its ends hold the paths.
func (p *Plan) noteSurroundings(session *history.Session) {
	c := p.rest.around.Comparison
	spared := map[string]bool{}
	for _, j := range slices.Concat(p.jobs, p.rest.offered) {
		for _, path := range j.leftByPolicy {
			spared[path] = true
		}
	}
	for _, item := range skippedBy(p.rest.offered) {
		spared[item.Path] = true
	}
	p.note(c, session, slices.DeleteFunc(slices.Clone(c.Changes), func(change snap.Change) bool {
		_, isState := p.history.Env.AppState.Owner(change.Path)
		return !spared[change.Path] && !isState && !paths.WithinAny(change.Path, c.Tagged)
	}))
}

// compareSession notes what a session changed, for an undo that has not looked
// around. Home is left out where it would have to be walked.
func (p *Plan) compareSession(ctx context.Context, session *history.Session) error {
	wanted := []string{session.Workspace}
	isNative := func(part snap.Part) bool { return part.Backend == snap.Btrfs || part.Backend == snap.ZFS }
	if session.To != nil && !slices.ContainsFunc(repo.PartsIn(session.To.Roots), isNative) {
		wanted = paths.Outermost(history.RootPaths(session.From))
	}
	c, err := p.history.Compare(ctx, session.Span, wanted)
	if err != nil {
		return err
	}
	var unasked []snap.Change
	for _, change := range c.Changes {
		isAsked := !p.IsPart() || p.scope.Named && p.Undone[0].Step == nil && paths.WithinAny(change.Path, p.Paths)
		if !isAsked && GitDirOf(session, change.Path) == "" && change.Kind() != snap.Dir {
			unasked = append(unasked, change)
		}
	}
	p.note(c, session, unasked)
	return nil
}

// note adds to the remainder some of a comparison's changes, and all that it knows of
// uncovered paths. What has been taken back already, by an undo or by hand, is left out.
func (p *Plan) note(c *history.Comparison, session *history.Session, changes []snap.Change) {
	beyond := allclear.Beyond(p.history.Env, c)
	p.rest.known.Unchecked = append(p.rest.known.Unchecked, beyond.Unchecked...)
	p.rest.known.SavedLate = append(p.rest.known.SavedLate, beyond.SavedLate...)
	changes = slices.Concat(changes, beyond.Unsaved)
	if session != nil {
		p.rest.known.OnlyWorkspace = allclear.HoldsOnlyWorkspace(session.From)
		changes = p.history.NotReplacedSince(session.From, changes)
	}
	p.rest.standing = append(p.rest.standing, slices.DeleteFunc(changes, isBackOnDisk)...)
}

// isBackOnDisk reports whether stat shows a path as it was before a change.
func isBackOnDisk(change snap.Change) bool {
	was := change.Before
	info, err := os.Lstat(change.Path)
	if err != nil {
		return was.Kind == snap.Absent && !paths.MayExist(change.Path)
	}
	isBack := info.ModTime().Equal(was.Mtime.Time()) && uint32(info.Mode().Perm()) == was.Mode&0o777
	return isBack && was.Kind == snap.File && info.Mode().IsRegular() && info.Size() == was.Size && change.Type != snap.Metadata &&
		change.After.Mtime != was.Mtime
}

// lookAfterRestore compares the source with the disk, if the plan may be silent on a
// difference: where the source has gaps, or holds applications' state.
func (p *Plan) lookAfterRestore(ctx context.Context) error {
	source := p.Source.Snapshot
	p.rest.known.Fuller = p.Source.LastGood
	if p.Empty() {
		p.rest.known.Fuller = cmp.Or(p.Source.LastGood, p.history.Fuller(source, p.Paths))
		if around := p.rest.around; around != nil && around.From.Session.ID != "" {
			p.Session = around.From.Session.ID
			p.noteSurroundings(p.history.Session(p.Session))
		}
	}
	mayHaveGaps := len(p.history.Env.Config.Exclude) > 0 // A native snapshot does not count its gaps.
	maybeSilent := func(j *job) bool { return j.root.Role == snap.Home || j.root.Totals().Gaps > 0 || mayHaveGaps }
	if !p.Empty() && (p.OnlyMissing || !slices.ContainsFunc(p.jobs, maybeSilent)) {
		return nil
	}
	c, err := p.history.Compare(ctx, history.Span{From: source}, p.Paths)
	if err != nil {
		return err
	}
	if p.OnlyMissing {
		c.Unsaved = slices.DeleteFunc(c.Unsaved, func(change snap.Change) bool { return change.Type != snap.Deleted })
	}
	p.note(c, nil, slices.DeleteFunc(c.Changes, func(change snap.Change) bool {
		_, isState := p.history.Env.AppState.Owner(change.Path)
		return !isState || p.OnlyMissing && change.Type != snap.Deleted
	}))
	return nil
}

// Facts returns all that is known against saying that, once the plan is carried out,
// everything is as it was.
func (p *Plan) Facts() allclear.Facts {
	facts, notes := p.sortRemainder(), p.Notes()
	facts.Shown = len(p.Skipped()) + len(notes.Kept) + len(notes.Marked) + len(p.Elsewhere) + len(p.Worktrees)
	facts.Irreversible = len(history.Irreversibles(p.Undone...))
	for _, fact := range notes.Git {
		if !fact.Changes {
			facts.Shown++
		}
	}
	if p.Outside != nil {
		for _, item := range p.Outside.Items {
			facts.Left = append(facts.Left, item.Path)
		}
		slices.SortFunc(facts.Left, snap.ComparePaths)
	}
	return facts
}

// Unasked returns the changed paths that the plan leaves and does not otherwise tell
// of, applications' state aside. A new directory stands for all that is in it.
func (p *Plan) Unasked() []string { return p.sortRemainder().Left }

// sortRemainder sorts the standing changes that the plan does not tell of by why they stay.
func (p *Plan) sortRemainder() allclear.Facts {
	if len(p.rest.standing) == 0 {
		return p.rest.known
	}
	report := p.Report()
	items := slices.Concat(report.Written, report.Removed, report.Skipped)
	if p.Outside != nil {
		items = append(items, p.Outside.Items...)
	}
	told := map[string]bool{}
	for _, item := range items {
		told[item.Path] = true
	}
	for _, kept := range p.Notes().Kept {
		told[kept.Path] = true
	}
	facts, state := p.rest.known, p.history.Env.AppState
	for _, change := range p.rest.standing {
		_, isState := state.Owner(change.Path)
		isReversible := change.Before.Present() || change.Type == snap.Added && change.After.Gap != snap.Excluded
		switch {
		case told[change.Path]:
		case isState && !state.IsLoss(change):
			facts.State = append(facts.State, change.Path)
		case isReversible:
			facts.Left = append(facts.Left, change.Path)
		default:
			facts.Unsaved = append(facts.Unsaved, change)
		}
	}
	facts.Left = paths.Outermost(facts.Left)
	return facts
}

// LeftOutside returns those of Unasked that lie outside the workspace, for the undo of a whole session.
func (p *Plan) LeftOutside() []string {
	if p.rest.around == nil {
		return nil
	}
	return slices.DeleteFunc(p.Unasked(), func(path string) bool { return paths.WithinAny(path, p.rest.around.own) })
}
