package guard

import (
	"context"
	"errors"
	"slices"

	"github.com/snapguard/snapguard/backends/portable"
	"github.com/snapguard/snapguard/internal/storage/catalog"
	"github.com/snapguard/snapguard/internal/storage/counters"
	"github.com/snapguard/snapguard/internal/storage/store"
	"github.com/snapguard/snapguard/snap"
)

// A Verdict is the result of Verify.
type Verdict struct {
	// Snapshots were looked through, and Bytes read and hashed.
	Snapshots int
	Bytes     int64
	// Clones counts cloned files, of which only the size can be checked, and
	// Native the native snapshots, which are only checked to be there.
	Clones, Native int
	// Mended names what was damaged and has been rebuilt.
	Mended []Mend
	// LostRecords counts snapshots whose records are gone for good.
	LostRecords int
	// CatalogLost is set if both copies were gone, so that the count is only the
	// least. NativeLost is set if native snapshots may then be left with no record.
	CatalogLost, NativeLost bool
	// Salvaged are the snapshots that were made of what lost records left behind.
	Salvaged []snap.Snapshot
	Damaged  []Damage
}

// A Mend is a part of the store that Verify has rebuilt.
type Mend string

// The mends. MendedPacks means that what was sound in damaged packs was saved.
const (
	MendedFormat  Mend = "format"
	MendedCatalog Mend = "catalog"
	MendedPacks   Mend = "packs"
	MendedSeal    Mend = "seal"
)

// Damage is a snapshot that cannot restore some paths.
type Damage struct {
	Snapshot snap.Snapshot
	// Paths lists at most portable.MaxLost for each part. More says if that was reached.
	Paths []string
	More  bool
}

// Sound reports whether everything that was recorded is still there.
func (v *Verdict) Sound() bool { return v.LostRecords == 0 && len(v.Damaged) == 0 }

// Verify checks that every snapshot has all its data, reads and hashes the n'th
// of some equal shares of that, counting from zero, and rebuilds what can be
// rebuilt. Damaged data is taken out of use, so that it is captured afresh.
func (g *Guard) Verify(ctx context.Context, n, shares int) (*Verdict, error) {
	v := new(Verdict)
	if g.isNew() {
		return v, nil
	}
	if _, err := g.contents(); shares > 1 && errors.Is(err, catalog.ErrGone) {
		return v, err // The daemon leaves that to the user, who must see what is salvaged.
	}
	g.store.SpendReserve()
	err := g.verifyRecords(ctx, v)
	if err == nil && v.LostRecords > 0 {
		err = g.salvage(ctx, v)
	}
	// The daemon checks shares, and may be an older snapguard than the copy is.
	if err == nil && shares == 1 {
		g.renewCopies(ctx)
	}
	if err == nil {
		err = g.verifyData(ctx, v, portable.Share{N: n, Of: shares})
	}
	if err == nil && v.LostRecords > 0 && !v.NativeLost {
		// Now that they have been reported, collection may go on without them. Native
		// snapshots cannot be salvaged, so the user first gets to copy from them.
		_, err = g.catalog.Update(ctx, func(c *catalog.Contents) (bool, error) {
			c.Lost = max(c.Lost-v.LostRecords, 0)
			return true, nil
		})
	}
	if err == nil || errors.Is(err, snap.ErrDamaged) {
		counters.In(g.store.Dir).Verify(g.Now(), err == nil && v.Sound())
	}
	return v, g.storeError(err)
}

// verifyRecords mends the format file, the seal and the catalog.
func (g *Guard) verifyRecords(ctx context.Context, v *Verdict) error {
	if err := g.replaceLostCatalog(ctx, v); err != nil {
		return err
	}
	if state, _ := g.store.Check(); state != store.Ready { // Open has reported what else is wrong.
		v.Mended = append(v.Mended, MendedFormat)
	}
	if g.Config.Store.Seal && !g.store.Sealed() {
		v.Mended = append(v.Mended, MendedSeal)
	}
	if err := g.Create(ctx); err != nil {
		return err
	}
	mended, err := g.catalog.Update(ctx, func(c *catalog.Contents) (bool, error) {
		v.LostRecords = c.Lost
		return false, nil
	})
	if mended {
		v.Mended = append(v.Mended, MendedCatalog)
	}
	return err
}

// renewCopies replaces the store's copies of snapguard and of the configuration
// where they differ, if it ever had any.
func (g *Guard) renewCopies(ctx context.Context) {
	snapshots, release, err := g.share(ctx)
	if err != nil {
		return // What follows meets the same failure.
	}
	defer release()
	space, err := g.Space()
	if err != nil || !exists(g.store.Binary()) && !slices.ContainsFunc(snapshots, func(s snap.Snapshot) bool { return s.Trigger == snap.SessionStart }) {
		return
	}
	if err := errors.Join(g.store.KeepBinary(space.Floor, true), g.store.KeepConfig(g.Config.Source)); err != nil {
		g.Warn("the store's copies of snapguard and its configuration could not be renewed: " + err.Error())
	}
}

func (g *Guard) verifyData(ctx context.Context, v *Verdict, share portable.Share) error {
	before, err := g.contents()
	if err != nil {
		return err
	}
	parts := partsOf(before.Snapshots)
	found, err := g.portable.Verify(ctx, parts, share, g.Progress)
	if err != nil {
		return err
	}
	if v.Snapshots, v.Bytes, v.Clones = len(before.Snapshots), found.Bytes, found.Clones; found.DamagedPacks > 0 {
		v.Mended = append(v.Mended, MendedPacks)
	}
	lost := map[[2]string][]string{}
	for i, part := range parts {
		key := [2]string{part.Path, part.Ref}
		if _, seen := lost[key]; seen {
			continue
		}
		if lost[key] = found.Lost[i]; isNative(part.Backend) {
			if v.Native++; g.readable(parts[i:i+1]) != nil {
				lost[key] = []string{part.Path}
			}
		}
	}
	// What has been dropped and collected meanwhile is not damage.
	after, err := g.contents()
	for _, s := range after.Snapshots {
		damage := Damage{Snapshot: s}
		for _, part := range partsIn(s.Roots) {
			paths := lost[[2]string{part.Path, part.Ref}]
			damage.Paths, damage.More = append(damage.Paths, paths...), damage.More || len(paths) == portable.MaxLost
		}
		if damage.Paths = outermost(damage.Paths); len(damage.Paths) > 0 {
			v.Damaged = append(v.Damaged, damage)
		}
	}
	return err
}

// readable returns why the top of a captured root cannot be listed, or nil.
func (g *Guard) readable(parts []snap.Part) error {
	top, err := g.backends.Open(parts)
	if err != nil {
		return err
	}
	list, err := top.List()
	list.Close()
	if snap.GapOf(err) != 0 {
		return nil
	}
	return err
}
