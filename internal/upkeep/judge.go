package upkeep

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/risks"
	"github.com/snapguard/snapguard/snap"
)

// A judge tells a mass deletion from a clean build or a reinstall, which look
// the same in the catalog's counts. It uses the test that flags one in a diff.
type judge struct {
	env    *env.Env
	reader *repo.Reader
	ctx    context.Context
	// known are the verdicts from the store, and given those of this judge.
	known, given map[string]bool
}

func newJudge(ctx context.Context, e *env.Env, reader *repo.Reader) *judge {
	return &judge{env: e, reader: reader, ctx: ctx, known: verdictsNote.Read(e.Repo), given: map[string]bool{}}
}

// lostWork is snap.Facts.LostWork. Snapshots that cannot be compared count as a loss.
func (j *judge) lostWork(root string, before, after *snap.Snapshot) bool {
	key := fmt.Sprint(keyOf(root), " ", before.ID, before.Time.UnixNano(), " ", after.ID, after.Time.UnixNano())
	if len(before.Moves) > 0 { // What looked like a loss may have been found since.
		key += fmt.Sprint(" ", len(before.Moves))
	}
	lost, seen := j.given[key]
	if !seen {
		lost, seen = j.known[key]
	}
	if !seen {
		var err error
		lost, err = j.compare(root, before, after)
		if err != nil {
			return true
		}
	}
	j.given[key] = lost
	return lost
}

func (j *judge) compare(root string, from, to *snap.Snapshot) (lost bool, err error) {
	before, err := j.reader.View(from, root)
	if err != nil {
		return false, err
	}
	after, err := j.reader.View(to, root)
	if err != nil {
		return false, err
	}
	diff, err := snap.Compare(j.ctx, before, after, []string{root})
	if err != nil {
		return false, err
	}
	// Two losses are not flagged as mass deletions, and are no less grave: a whole
	// repository, and whatever cannot be seen any more.
	repositoryGone := func(c snap.Change) bool { return c.Type == snap.Deleted && path.Base(c.Path) == ".git" }
	unseen := func(gap snap.Gap) bool { return gap.Gone && !gap.Reason.ByRule() }
	if slices.ContainsFunc(diff.Changes, repositoryGone) || slices.ContainsFunc(diff.Gaps, unseen) {
		return true, nil
	}
	workspace := cmp.Or(workspaceOf(to), workspaceOf(from))
	flags := risks.Check(j.ctx, risks.Input{Diff: diff, Before: before, After: after, Workspace: workspace, Home: j.env.Home}, j.env.Agents)
	flagged := slices.ContainsFunc(flags.Lines, func(line risks.Line) bool { return line.Rule == risks.MassDeletion })
	return flagged, j.ctx.Err()
}

func workspaceOf(s *snap.Snapshot) string {
	for _, root := range s.Roots {
		if root.Role == snap.Workspace {
			return root.Path
		}
	}
	return ""
}

// keepVerdicts saves the verdicts of a judge that was asked about every snapshot.
func (j *judge) keepVerdicts() {
	if !maps.Equal(j.known, j.given) && j.ctx.Err() == nil {
		_ = verdictsNote.Write(j.env.Repo, j.given) // See verdictsNote.
	}
}

func (j *judge) massDeletions() []snap.MassDeletion {
	return snap.Facts{LostWork: j.lostWork}.MassDeletions(j.reader.Snapshots)
}

// MassDeletions returns the mass deletions that lost work, oldest first. It
// notes in the store what it has found out.
func MassDeletions(ctx context.Context, e *env.Env, reader *repo.Reader) []snap.MassDeletion {
	j := newJudge(ctx, e, reader)
	found := j.massDeletions()
	j.keepVerdicts()
	return found
}

// UnrestoredDeletions returns the last mass deletion of each root that has not got
// at least half as many files back. It changes nothing.
func UnrestoredDeletions(ctx context.Context, h *history.History) []snap.MassDeletion {
	var deletions []snap.MassDeletion
	seen := map[string]bool{}
	for _, d := range slices.Backward(newJudge(ctx, h.Env, h.Reader).massDeletions()) {
		if seen[d.Root] {
			continue
		}
		seen[d.Root] = true
		before := history.RootAt(h.Snapshot(d.Before), d.Root)
		now := h.LastRootWhere(d.Root, func(s *snap.Snapshot) bool {
			totals := s.Root(d.Root).Totals()
			return totals.Counted && totals.Pending == 0
		})
		if now.Totals().Files < before.Totals().Files-d.Files/2 {
			deletions = append(deletions, d)
		}
	}
	return deletions
}
