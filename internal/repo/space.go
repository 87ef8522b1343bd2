package repo

import (
	"context"

	"github.com/snapguard/snapguard/backends/portable"
	"github.com/snapguard/snapguard/snap"
)

// Limits give the budget and the free-space floor, in bytes, for a filesystem of
// the given size.
type Limits struct {
	MaxSize, MinFree func(total int64) int64
}

// Space is the store's size and its limits, in bytes.
type Space struct {
	// Used may grow to Budget, as long as Free stays above Floor.
	Used, Budget, Free, Floor int64
}

// Room is how much more may be stored. It is negative past a limit.
func (s Space) Room() int64 { return min(s.Budget-s.Used, s.Free-s.Floor) }

// Space measures the store, which must exist.
func (r *Repo) Space(limits Limits) (Space, error) {
	disk, err := r.store.Disk()
	if err != nil {
		return Space{}, err
	}
	used, err := r.Used()
	return Space{Used: used, Budget: limits.MaxSize(disk.Total), Free: disk.Free, Floor: limits.MinFree(disk.Total)}, err
}

// Used returns the bytes of captured data. Clones and native snapshots count for nothing.
func (r *Repo) Used() (int64, error) { return r.portable.Size() }

// FixedSize returns what the catalog, the reserve and the copies take, besides Used.
func (r *Repo) FixedSize() int64 { return r.store.FixedSize() }

// Reserve sets some room aside, if that leaves floor bytes free. A write that
// frees room, or that a restore needs, spends it on a full disk.
func (r *Repo) Reserve(floor int64) { r.store.Reserve(floor) }

// SpendReserve gives the reserve up if the disk is nearly full.
func (r *Repo) SpendReserve() { r.store.SpendReserve() }

// Weigh returns, for each group of parts, the bytes that it needs and that no
// group before it does.
func (r *Reader) Weigh(ctx context.Context, groups [][]snap.Part) ([]int64, error) {
	return r.repo.portable.Weigh(ctx, groups)
}

// A BlobKey tells one piece of stored data from the others.
type BlobKey = uint64

// BlobsOf returns the pieces that a stored entry needs. Clones and native snapshots have none.
func BlobsOf(e *snap.Entry) ([]BlobKey, error) { return portable.BlobsOf(e) }

// BlobSizes calls visit for every piece in the store, with the bytes that it takes.
func (r *Reader) BlobSizes(visit func(key BlobKey, bytes int64)) error {
	if len(r.Snapshots) == 0 {
		return nil // There may be no store.
	}
	return r.repo.portable.BlobSizes(visit)
}
