package repo

import (
	"context"
	"errors"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/backends/portable"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/storage/catalog"
	"github.com/snapguard/snapguard/internal/storage/store"
	"github.com/snapguard/snapguard/snap"
)

// A Verdict is what MendRecords and Verify have found.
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

// Sound reports whether everything that was recorded is still there.
func (v *Verdict) Sound() bool { return v.LostRecords == 0 && len(v.Damaged) == 0 }

// A Mend is a part of the store that has been rebuilt.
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

// A Share is the N'th of Of equal shares of the stored data, counting from zero.
type Share = portable.Share

// CheckCatalog returns a CatalogGoneError if both copies of the catalog are gone.
func (r *Repo) CheckCatalog() error {
	_, err := r.contents()
	if errors.Is(err, catalog.ErrGone) {
		return err
	}
	return nil
}

// MendRecords rebuilds the format file, the seal and the catalog, and salvages
// what lost records named. A salvaged root at the path home is given that role.
func (r *Repo) MendRecords(ctx context.Context, v *Verdict, home string) error {
	r.store.SpendReserve()
	if err := r.replaceLostCatalog(ctx, v); err != nil {
		return writeError(err)
	}
	if state, _ := r.store.Check(); state != store.Ready { // Open has reported what else is wrong.
		v.Mended = append(v.Mended, MendedFormat)
	}
	if r.opts.Seal && !r.store.Sealed() {
		v.Mended = append(v.Mended, MendedSeal)
	}
	if err := r.Create(ctx); err != nil {
		return err
	}
	mended, err := r.catalog.Update(ctx, func(c *catalog.Contents) (bool, error) {
		v.LostRecords = c.Lost
		return false, nil
	})
	if mended {
		v.Mended = append(v.Mended, MendedCatalog)
	}
	if err == nil && v.LostRecords > 0 {
		err = r.salvage(ctx, v, home)
	}
	return writeError(err)
}

// Verify follows MendRecords. It checks that every snapshot has all its data, and
// reads and hashes a share of that. Damaged data is taken out of use, so that it
// is captured afresh.
func (r *Repo) Verify(ctx context.Context, v *Verdict, share Share, progress *backends.Progress) error {
	if err := r.verifyData(ctx, v, share, progress); err != nil {
		return writeError(err)
	}
	// Native snapshots cannot be salvaged, so the user first gets to copy from them.
	if v.LostRecords == 0 || v.NativeLost {
		return nil
	}
	// Now that the lost records have been reported, collection may go on without them.
	_, err := r.catalog.Update(ctx, func(c *catalog.Contents) (bool, error) {
		c.Lost = max(c.Lost-v.LostRecords, 0)
		return true, nil
	})
	return writeError(err)
}

// A partKey is the same for parts that hold the same data.
type partKey struct{ path, ref string }

func (r *Repo) verifyData(ctx context.Context, v *Verdict, share Share, progress *backends.Progress) error {
	before, err := r.contents()
	if err != nil {
		return err
	}
	parts := PartsOf(before.Snapshots)
	found, err := r.portable.Verify(ctx, parts, share, progress)
	if err != nil {
		return err
	}
	v.Snapshots, v.Bytes, v.Clones = len(before.Snapshots), found.Bytes, found.Clones
	if found.DamagedPacks > 0 {
		v.Mended = append(v.Mended, MendedPacks)
	}
	lost := map[partKey][]string{}
	for i, part := range parts {
		key := partKey{part.Path, part.Ref}
		if _, seen := lost[key]; seen {
			continue
		}
		lost[key] = found.Lost[i]
		if !IsNative(part.Backend) {
			continue
		}
		v.Native++
		if r.checkTop([]snap.Part{part}) != nil {
			lost[key] = []string{part.Path}
		}
	}
	// What has been dropped and collected meanwhile is not damage.
	after, err := r.contents()
	v.Damaged = damageIn(after.Snapshots, lost)
	return err
}

func damageIn(snapshots []snap.Snapshot, lost map[partKey][]string) []Damage {
	var damaged []Damage
	for _, s := range snapshots {
		damage := Damage{Snapshot: s}
		for _, part := range PartsIn(s.Roots) {
			inPart := lost[partKey{part.Path, part.Ref}]
			damage.Paths = append(damage.Paths, inPart...)
			damage.More = damage.More || len(inPart) == portable.MaxLost
		}
		damage.Paths = paths.Outermost(damage.Paths)
		if len(damage.Paths) > 0 {
			damaged = append(damaged, damage)
		}
	}
	return damaged
}
