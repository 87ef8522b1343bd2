package doctor

import (
	"cmp"
	"context"
	"slices"

	"github.com/snapguard/snapguard/internal/capture"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/snap"
)

func sizeOf(e *snap.Entry) int64 {
	var totals snap.Totals
	totals.Add(e)
	return totals.Bytes
}

// largest returns the few largest paths in a directory. In place of a directory
// that is nearly all one path, it gives that one.
func largest(path string, dir snap.Node) []capture.Share {
	const listed = 3
	list, _ := dir.List() // What cannot be listed is not named.
	defer list.Close()
	largerFirst := func(a, b snap.Entry) int { return cmp.Compare(sizeOf(&b), sizeOf(&a)) }
	entries := slices.SortedStableFunc(slices.Values(list.Entries), largerFirst)
	var shares []capture.Share
	for _, e := range entries[:min(listed, len(entries))] {
		share := capture.Share{Path: snap.Join(path, e.Name), Bytes: sizeOf(&e)}
		if share.Bytes == 0 {
			break
		}
		shares = append(shares, dominant(share, list.Get(e.Name)))
	}
	return shares
}

// dominant goes down from a node for as long as one entry is nine tenths of it.
func dominant(share capture.Share, node snap.Node) capture.Share {
	list, _ := node.List() // What cannot be listed is not named.
	defer list.Close()
	for i := range list.Entries {
		e := &list.Entries[i]
		if size := sizeOf(e); size > share.Bytes/10*9 {
			return dominant(capture.Share{Path: snap.Join(share.Path, e.Name), Bytes: size}, list.At(i))
		}
	}
	return share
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
