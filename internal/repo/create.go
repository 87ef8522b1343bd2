package repo

import (
	"context"
	"errors"

	"github.com/snapguard/snapguard/backends/btrfs"
	"github.com/snapguard/snapguard/internal/storage/catalog"
	"github.com/snapguard/snapguard/internal/storage/store"
)

// Create makes the store if need be, and puts its seal in place.
func (r *Repo) Create(ctx context.Context) error {
	err := r.create(ctx)
	if err == nil || IsFull(err) || IsBusy(err) || errors.Is(err, catalog.ErrGone) {
		return err
	}
	return &CreateError{Err: err}
}

func (r *Repo) create(ctx context.Context) error {
	state, err := r.store.Check()
	if err != nil {
		return err
	}
	if state != store.Ready {
		if err := r.makeStore(ctx); err != nil {
			return err
		}
	}
	return r.store.Seal(r.opts.Seal)
}

func (r *Repo) makeStore(ctx context.Context) error {
	// An empty catalog must not take the place of one that was lost.
	if _, err := r.contents(); err != nil {
		return err
	}
	if err := r.store.Make(btrfs.Mkdir); err != nil {
		return err
	}
	lock, err := r.store.Share(ctx)
	if err != nil {
		return err
	}
	defer lock.Release()
	if err := r.catalog.Create(ctx); err != nil {
		return err
	}
	// Where the format file was lost, the packs tell what it must say.
	if r.CanRepack() {
		return r.store.Mark(store.Format)
	}
	return r.store.Mark(store.FirstFormat)
}

// Sealed reports whether the seal is in place.
func (r *Repo) Sealed() bool { return r.store.Sealed() }
