package guard

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/storage/catalog"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/snap"
)

// Space is the store's size and its limits, in bytes.
type Space struct {
	// Used may grow to Budget, as long as Free stays above Floor.
	Used, Budget, Free, Floor int64
}

// Space measures the store, which must exist.
func (g *Guard) Space() (Space, error) {
	disk, err := g.store.Disk()
	if err != nil {
		return Space{}, err
	}
	used, err := g.portable.Size()
	limits := g.limits()
	return Space{Used: used, Budget: limits.MaxSize.Of(disk.Total), Free: disk.Free, Floor: limits.MinFree.Of(disk.Total)}, err
}

// Room is how much more may be stored. It is negative past a limit.
func (s Space) Room() int64 { return min(s.Budget-s.Used, s.Free-s.Floor) }

// limit sets what a capture may store. Files leave some room for the lists of
// names, which may also pass the budget a little, but never the floor.
func (s Space) limit(req *backends.Request) {
	toFloor := max(s.Free-s.Floor-margins.forRecords, 0)
	room := max(min(s.Room(), toFloor), 0)
	room -= min(room/margins.namesShare, margins.namesMost)
	req.Room = new(atomic.Int64)
	req.Room.Store(room)
	req.Overdraft = min(toFloor-room, max(s.Budget/8, 1<<20))
}

// collect gives back the space of whatever no snapshot needs. The caller does
// not hold the shared lock.
func (g *Guard) collect(ctx context.Context) (failures error) {
	g.store.SpendReserve()
	for _, backend := range g.backends.All {
		if backend.Name() != snap.Reflink { // It is the same store as Copy.
			failures = errors.Join(failures, backend.Collect(ctx, records{g}))
		}
	}
	if errors.Is(failures, snap.ErrDamaged) {
		snapshots, _ := g.Snapshots() // Without them, the first error is told as it is.
		return cmp.Or(g.checkListable(ctx, snapshots), failures)
	}
	return failures
}

// checkListable returns an error that names the snapshots which stop every
// collection, since it cannot be told what they need.
func (g *Guard) checkListable(ctx context.Context, snapshots []snap.Snapshot) error {
	groups := make([][]snap.Part, len(snapshots))
	for i := range snapshots {
		groups[i] = partsIn(snapshots[i].Roots)
	}
	positions, err := g.portable.Unlistable(ctx, groups)
	if err != nil || len(positions) == 0 {
		return err
	}
	var damaged []snap.Snapshot
	for _, i := range positions {
		damaged = append(damaged, snapshots[i])
	}
	return fail(Damaged, "%w in %s, so no stored data is deleted.\n  See what is affected with: snapguard verify%s\n  If it is gone for good: %s",
		snap.ErrDamaged, term.Count(int64(len(damaged)), "snapshot"), g.Flags, g.deleteCommand(damaged))
}

var errLostRecords = fail(Damaged, "some records in the store are damaged, so nothing is deleted; run snapguard verify")

// records is the catalog as backends.Records.
type records struct{ g *Guard }

func (r records) Parts() ([]snap.Part, error) {
	contents, err := r.g.contents()
	return partsOf(contents.Snapshots), err
}

func (r records) Exclusive(ctx context.Context, release func([]snap.Part) error) error {
	lock, err := r.g.store.Exclusive(ctx)
	if err != nil {
		return err
	}
	defer lock.Release()
	r.g.store.SweepSessions()
	var parts []snap.Part
	// Through Update, so that no power cut can bring back a record of what is deleted.
	if _, err := r.g.catalog.Update(ctx, func(c *catalog.Contents) (bool, error) {
		if c.Lost > 0 {
			return false, errLostRecords
		}
		parts = partsOf(c.Snapshots)
		return false, nil
	}); err != nil {
		return err
	}
	return release(parts)
}

func partsOf(snapshots []snap.Snapshot) (parts []snap.Part) {
	for i := range snapshots {
		parts = append(parts, partsIn(snapshots[i].Roots)...)
	}
	return parts
}

func partsIn(roots []snap.Root) (parts []snap.Part) {
	for _, root := range roots {
		parts = append(parts, root.Parts...)
	}
	return parts
}
