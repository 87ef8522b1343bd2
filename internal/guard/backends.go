package guard

import (
	"context"
	"slices"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/backends/btrfs"
	"github.com/snapguard/snapguard/backends/zfs"
	"github.com/snapguard/snapguard/internal/storage/native"
	"github.com/snapguard/snapguard/snap"
)

func (g *Guard) chooseBackends() backends.Set {
	floor := g.Config.Store.MinFree.Of
	set := backends.Set{
		All: []backends.Backend{zfs.New(g.store.Dir, floor), btrfs.New(g.store.Dir, floor), g.portable.Reflinking(), g.portable},
		// Another tool's snapshots cannot change, and can be a hundred times the root.
		Leave: btrfs.ReadOnly,
	}
	for _, backend := range set.All {
		if g.Backend == "" || g.Backend == backend.Name() {
			set.Candidates = append(set.Candidates, backend)
		}
	}
	return set
}

func isNative(name snap.BackendName) bool { return name == snap.ZFS || name == snap.Btrfs }

// makeStoreDir makes the directory that holds all of the store's data.
func (g *Guard) makeStoreDir(path string) error { return btrfs.Mkdir(path) }

// ownDirs are the directories that no capture shows.
func (g *Guard) ownDirs() []string { return append([]string{g.Store}, btrfs.Annexes(g.store.Dir)...) }

// count fills in the totals of the native parts that were taken in a hurry, for
// the given roots or else all. Mass deletions are found by them. A part that
// cannot be counted stays as it is, for verify to report.
func (g *Guard) count(ctx context.Context, roots ...Target) error {
	wanted := func(root snap.Root) bool {
		return !root.Totals().Counted && (len(roots) == 0 || slices.ContainsFunc(roots, func(t Target) bool { return t.Path == root.Path }))
	}
	snapshots, err := g.Snapshots()
	known := map[string]snap.Totals{}
	for _, part := range partsOf(snapshots) {
		if part.Totals.Counted && isNative(part.Backend) {
			known[part.Ref] = part.Totals
		}
	}
	for i := 0; i < len(snapshots) && err == nil; i++ {
		if todo := slices.DeleteFunc(slices.Clone(snapshots[i].Roots), func(r snap.Root) bool { return !wanted(r) }); len(todo) > 0 {
			err = g.countParts(ctx, snapshots[i].ID, partsIn(todo), known)
		}
	}
	return err
}

// countParts holds the shared lock for one snapshot only, to let collectors in.
func (g *Guard) countParts(ctx context.Context, id snap.ID, parts []snap.Part, known map[string]snap.Totals) error {
	snapshots, release, err := g.share(ctx)
	if err != nil {
		return err
	}
	defer release()
	gained := false
	for _, part := range parts {
		if part.Totals.Counted {
			continue
		}
		if !known[part.Ref].Counted {
			if top, err := g.backends.Open([]snap.Part{part}); err == nil {
				known[part.Ref], _ = native.Count(ctx, top)
			}
		}
		gained = gained || known[part.Ref].Counted
	}
	if !gained || !slices.ContainsFunc(snapshots, func(s snap.Snapshot) bool { return s.ID == id }) {
		return ctx.Err()
	}
	return g.catalog.Amend(ctx, id, func(s *snap.Snapshot) {
		for _, root := range s.Roots {
			for i := range root.Parts {
				if totals := known[root.Parts[i].Ref]; totals.Counted {
					root.Parts[i].Totals = totals
				}
			}
		}
	})
}
