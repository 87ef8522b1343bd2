package upkeep

import (
	"context"
	"slices"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/snap"
)

// countAll comes before retention, which would otherwise miss a mass deletion in
// a native snapshot.
func countAll(ctx context.Context, e *env.Env) error {
	err := Count(ctx, e, nil)
	if repo.IsFull(err) {
		e.Repo.SpendReserve()
		err = Count(ctx, e, nil)
	}
	return err
}

// Count records the totals of the native parts that were taken in a hurry, for
// the given roots or else all. A part that cannot be counted stays as it is, for
// verify to report.
func Count(ctx context.Context, e *env.Env, targets []env.Target) error {
	snapshots, err := e.Repo.Snapshots()
	if err != nil {
		return err
	}
	known := map[string]snap.Totals{}
	for _, part := range repo.PartsOf(snapshots) {
		if part.Totals.Counted && repo.IsNative(part.Backend) {
			known[part.Ref] = part.Totals
		}
	}
	for i := range snapshots {
		parts := uncountedParts(&snapshots[i], targets)
		if len(parts) == 0 {
			continue
		}
		if err := countParts(ctx, e, snapshots[i].ID, parts, known); err != nil {
			return err
		}
	}
	return nil
}

func uncountedParts(s *snap.Snapshot, targets []env.Target) []snap.Part {
	var parts []snap.Part
	for _, root := range s.Roots {
		isTarget := func(t env.Target) bool { return t.Path == root.Path }
		if len(targets) > 0 && !slices.ContainsFunc(targets, isTarget) {
			continue
		}
		for _, part := range root.Parts {
			if !part.Totals.Counted {
				parts = append(parts, part)
			}
		}
	}
	return parts
}

// countParts takes a Reader for one snapshot only, to let collectors in.
func countParts(ctx context.Context, e *env.Env, id snap.ID, parts []snap.Part, known map[string]snap.Totals) error {
	reader, err := e.Repo.Read(ctx)
	if err != nil {
		return err
	}
	defer reader.Close()
	gained := false
	for _, part := range parts {
		if !known[part.Ref].Counted {
			known[part.Ref], _ = reader.Count(ctx, part) // With an error they are not Counted.
		}
		gained = gained || known[part.Ref].Counted
	}
	stillThere := slices.ContainsFunc(reader.Snapshots, func(s snap.Snapshot) bool { return s.ID == id })
	if !gained || !stillThere {
		return ctx.Err()
	}
	return reader.SetTotals(ctx, id, known)
}
