package repo

// This is how snapshots come and go between a store and its vault.

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/snapguard/snapguard/backends/portable"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/storage/catalog"
	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/internal/storage/store"
	"github.com/snapguard/snapguard/internal/sys/durable"
	"github.com/snapguard/snapguard/snap"
)

// Exchange returns the means to send and receive the data of snapshots. Whoever
// receives holds a Reader until the records are written.
func (r *Repo) Exchange() portable.Exchange { return r.portable.Exchange() }

// OpenPart returns the top of one part as it was captured, with nothing nested or moved in it.
func (r *Reader) OpenPart(part snap.Part) (snap.Node, error) { return r.repo.openAlone(part) }

// Unfinished returns the bytes of the packs that are still being written, by any process.
func (r *Repo) Unfinished() (total int64, err error) {
	files, err := pack.List(r.store.Path("tmp"))
	for _, f := range files {
		total += f.Size
	}
	return total, err
}

// Accept records a snapshot under the id that it has, in place of any earlier form
// of it. It keeps each copy of the catalog to about maxCatalog bytes, if the records fit.
func (r *Reader) Accept(ctx context.Context, s *snap.Snapshot, maxCatalog int64) error {
	if err := r.checkLocked(); err != nil {
		return err
	}
	if err := r.repo.catalog.Compact(ctx, maxCatalog); err != nil {
		return writeError(err)
	}
	return writeError(r.repo.catalog.Put(ctx, s))
}

// CreateToRefill is Create for a store of which any part may have been deleted. It
// reports whether records are lost, which Verify then deals with.
func (r *Repo) CreateToRefill(ctx context.Context) (lost bool, err error) {
	if _, err := r.contents(); errors.Is(err, catalog.ErrGone) {
		if err := r.catalog.Replace(ctx); err != nil {
			return false, writeError(err)
		}
	}
	if err := r.Create(ctx); err != nil {
		return false, err
	}
	if err := durable.MkdirAll(r.store.Path("tmp")); err != nil {
		return false, writeError(err)
	}
	contents, err := r.contents()
	return contents.Lost > 0, err
}

// Refill writes records whose data has been fetched. merge is given the record that
// has the same id, or nil, and returns those that take its place. One with no id is
// given one.
func (r *Reader) Refill(ctx context.Context, ids []snap.ID, merge func(id snap.ID, own *snap.Snapshot) []snap.Snapshot) error {
	if err := r.checkLocked(); err != nil {
		return err
	}
	_, err := r.repo.catalog.Update(ctx, func(c *catalog.Contents) (bool, error) {
		for _, id := range ids {
			var own *snap.Snapshot
			at := slices.IndexFunc(c.Snapshots, func(s snap.Snapshot) bool { return s.ID == id })
			if at >= 0 {
				own = &c.Snapshots[at]
			}
			records := merge(id, own)
			if own != nil && records[0].Time.Equal(own.Time) {
				*own, records = records[0], records[1:]
			} else if own != nil {
				c.Snapshots = slices.Delete(c.Snapshots, at, at+1)
			}
			for _, s := range records {
				for s.ID == "" || s.ID != id && slices.Contains(ids, s.ID) {
					s.ID = catalog.NewID(c.Snapshots)
				}
				c.Snapshots = insertByTime(c.Snapshots, s)
			}
		}
		return len(ids) > 0, nil
	})
	return writeError(err)
}

// CatalogSize returns the bytes that the records take, in both copies.
func (r *Repo) CatalogSize() int64 { return r.catalog.Size() }

// MayBeStore reports whether a directory holds a store, or nothing that would keep one out.
func MayBeStore(dir string) bool {
	entries, _ := os.ReadDir(dir) // One that cannot be read cannot be captured either.
	return len(entries) == 0 || paths.MayExist(store.At(dir).Dir)
}
