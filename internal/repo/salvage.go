package repo

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/snapguard/snapguard/backends/portable"
	"github.com/snapguard/snapguard/internal/storage/catalog"
	"github.com/snapguard/snapguard/snap"
)

// SalvageDir is where snapshots show the salvaged directories whose own path is
// not known. There is no such directory on disk.
const SalvageDir = "/snapguard-salvage"

const (
	salvageLabel = "salvaged"
	// mostStrays is how many such directories one record holds.
	mostStrays = 1000
)

// replaceLostCatalog begins a new catalog if both copies are gone. That counts a
// lost record, so nothing is collected until salvage has run.
func (r *Repo) replaceLostCatalog(ctx context.Context, v *Verdict) error {
	_, err := r.contents()
	if !errors.Is(err, catalog.ErrGone) {
		return err
	}
	v.CatalogLost = true
	v.NativeLost = r.mayHaveNative()
	return r.catalog.Replace(ctx)
}

// salvage records what lost records may have named, as pinned snapshots.
func (r *Repo) salvage(ctx context.Context, v *Verdict, home string) error {
	contents, err := r.contents()
	if err != nil {
		return err
	}
	finds, err := r.portable.Salvage(ctx, PartsOf(contents.Snapshots))
	if err != nil {
		return err
	}
	salvaged := salvagedSnapshots(finds, home)
	_, err = r.catalog.Update(ctx, func(c *catalog.Contents) (bool, error) {
		for i := range salvaged {
			salvaged[i].ID = catalog.NewID(c.Snapshots)
			c.Snapshots = insertByTime(c.Snapshots, salvaged[i])
		}
		return len(salvaged) > 0, nil
	})
	if err == nil {
		v.Salvaged = salvaged
	}
	return err
}

// salvagedSnapshots makes a snapshot of each find that has a path, and gathers the
// others below SalvageDir, named by their times.
func salvagedSnapshots(finds []portable.Find, home string) (snapshots []snap.Snapshot) {
	rootOf := func(part snap.Part) snap.Root {
		role := snap.Extra
		if part.Path == home {
			role = snap.Home
		}
		return snap.Root{Path: part.Path, Role: role, Parts: []snap.Part{part}}
	}
	var strays []portable.Find
	for _, find := range finds {
		if find.Part.Path == "" {
			find.Part.Path = fmt.Sprintf("%s/%s-%d", SalvageDir, find.Time.Format("20060102-150405"), len(strays)+1)
			strays = append(strays, find)
			continue
		}
		snapshots = append(snapshots, snap.Snapshot{Time: find.Time, Roots: []snap.Root{rootOf(find.Part)}})
	}
	for group := range slices.Chunk(strays, mostStrays) {
		s := snap.Snapshot{Time: group[0].Time}
		for _, find := range group {
			s.Roots = append(s.Roots, rootOf(find.Part))
		}
		snapshots = append(snapshots, s)
	}
	for i := range snapshots {
		snapshots[i].Trigger, snapshots[i].Label, snapshots[i].Pinned = snap.Manual, salvageLabel, true
	}
	return snapshots
}

// insertByTime puts s after the last snapshot that is no later.
func insertByTime(snapshots []snap.Snapshot, s snap.Snapshot) []snap.Snapshot {
	at := len(snapshots)
	for at > 0 && snapshots[at-1].Time.After(s.Time) {
		at--
	}
	return slices.Insert(snapshots, at, s)
}
