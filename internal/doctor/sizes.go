package doctor

import (
	"context"
	"slices"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/search"
	"github.com/snapguard/snapguard/snap"
)

// findLargest gives each root the paths in it that take the most room, as du has them.
// Native snapshots are left out: they take none of the store's room, and long to walk.
func findLargest(ctx context.Context, h *history.History, roots []RootStatus) error {
	const listed = 3
	isNative := func(root snap.Root) bool {
		return slices.ContainsFunc(root.Parts, func(part snap.Part) bool { return part.Backend != snap.Copy && part.Backend != snap.Reflink })
	}
	snapshots := slices.Clone(h.Snapshots)
	for i := range snapshots {
		snapshots[i].Roots = slices.DeleteFunc(slices.Clone(snapshots[i].Roots), isNative)
	}
	stored := *h
	stored.Timeline = history.NewTimeline(snapshots, nil)
	usage, err := search.Weigh(ctx, &stored, history.Scope{})
	if err != nil {
		return err
	}
	for _, share := range usage.Shares {
		var innermost *RootStatus
		for i := range roots {
			if root := &roots[i]; root.Root != nil && snap.Within(share.Path, root.Path) && (innermost == nil || len(root.Path) > len(innermost.Path)) {
				innermost = root
			}
		}
		if innermost != nil && len(innermost.Largest) < listed {
			innermost.Largest = append(innermost.Largest, share)
		}
	}
	return nil
}

// weighRoots shares the stored bytes out among the roots: first to the newest
// snapshot of each, inner roots before outer ones, and then to their histories.
func weighRoots(ctx context.Context, reader *repo.Reader, roots []RootStatus) error {
	order := make([]*RootStatus, len(roots))
	for i := range roots {
		order[i] = &roots[i]
	}
	slices.SortStableFunc(order, func(a, b *RootStatus) int { return len(b.Path) - len(a.Path) })
	partsByRoot := map[string][]snap.Part{}
	for i := range reader.Snapshots {
		for _, root := range reader.Snapshots[i].Roots {
			partsByRoot[root.Path] = append(partsByRoot[root.Path], root.Parts...)
		}
	}
	newest := make([][]snap.Part, len(order))
	histories := make([][]snap.Part, len(order))
	for i, root := range order {
		if root.Root != nil {
			newest[i], histories[i] = root.Root.Parts, partsByRoot[root.Path]
		}
	}
	weights, err := reader.Weigh(ctx, slices.Concat(newest, histories))
	if err != nil {
		return err
	}
	for i, root := range order {
		root.Newest, root.History = weights[i], weights[len(order)+i]
	}
	return nil
}
