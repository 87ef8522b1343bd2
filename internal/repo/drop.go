package repo

// This file, forget.go and purge.go are the only ways in which snapshots or their data go.

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/storage/catalog"
	"github.com/snapguard/snapguard/internal/sys/durable"
	"github.com/snapguard/snapguard/snap"
)

// A Veto returns the snapshots that must stay, of those that there are now. With
// an error, all stay. It may be called twice, and must not write to the catalog.
type Veto func(now *Reader) (map[snap.ID]bool, error)

// Drop takes snapshots out of the catalog, and returns those that went and those
// that are left. It asks veto while nothing else can change the catalog, since a
// pin may have come after the plan. Their data stays until Collect. Drop may
// collect, so any Reader must be closed first.
func (r *Repo) Drop(ctx context.Context, ids []snap.ID, veto Veto) (dropped, left []snap.Snapshot, err error) {
	r.store.SpendReserve()
	remove := func(c *catalog.Contents) (bool, error) {
		if c.Lost > 0 {
			return false, &UnverifiedLossError{}
		}
		stays, err := veto(&Reader{Snapshots: c.Snapshots, repo: r})
		if err != nil {
			return false, err
		}
		going := slices.DeleteFunc(slices.Clone(ids), func(id snap.ID) bool { return stays[id] })
		dropped, left = Partition(c.Snapshots, going)
		c.Snapshots = left
		return len(dropped) > 0, nil
	}
	_, err = r.catalog.Update(ctx, remove)
	// Where the reserve has been spent, what killed runs left may make the room.
	if IsFull(err) && r.Collect(ctx) == nil {
		_, err = r.catalog.Update(ctx, remove)
	}
	if err != nil {
		return nil, nil, writeError(err)
	}
	return dropped, left, nil
}

// Collect gives back the space of whatever no snapshot needs. It takes the
// exclusive lock, so any Reader must be closed first. It finishes a Scrub that is owed.
func (r *Repo) Collect(ctx context.Context) error { return r.collect(ctx, r.owesScrub()) }

// Scrub is a Collect that leaves no byte of what it collects in the store.
func (r *Repo) Scrub(ctx context.Context) error { return r.collect(ctx, true) }

// CollectChecked is Collect for a vault, in which every part has passed Exchange.Check.
func (r *Repo) CollectChecked(ctx context.Context) error {
	r.store.SpendReserve()
	return writeError(r.Exchange().Collect(ctx, records{r}))
}

// scrubFile is there, empty, from OweScrub until a scrub has succeeded.
const scrubFile = "scrub"

// OweScrub comes before a change of the catalog that Scrub will follow, and that makes
// it durable. If that Scrub is cut off, the next collection stands in for it.
func (r *Repo) OweScrub() {
	_ = os.WriteFile(r.store.Path(scrubFile), nil, 0o600) // Scrub itself does not depend on it.
}

func (r *Repo) owesScrub() bool { return paths.MayExist(r.store.Path(scrubFile)) }

func (r *Repo) collectPortable(ctx context.Context, scrub bool) error {
	if !scrub {
		return r.portable.Collect(ctx, records{r})
	}
	if err := r.portable.Scrub(ctx, records{r}); err != nil {
		return err
	}
	return durable.Remove(r.store.Path(scrubFile))
}

func (r *Repo) collect(ctx context.Context, scrub bool) error {
	r.store.SpendReserve()
	failures := errors.Join(r.collectNative(ctx, records{r}), r.collectPortable(ctx, scrub))
	if !errors.Is(failures, snap.ErrDamaged) {
		return writeError(failures)
	}
	reader, err := r.Peek()
	if err != nil {
		return failures
	}
	return cmp.Or(reader.CheckListable(ctx), failures)
}

// CollectNative is Collect for the native snapshots alone.
func (r *Repo) CollectNative(ctx context.Context) error { return r.collectNative(ctx, records{r}) }

// CheckListable returns an UnlistableError if damage would stop Collect.
func (r *Reader) CheckListable(ctx context.Context) error {
	groups := make([][]snap.Part, len(r.Snapshots))
	for i := range r.Snapshots {
		groups[i] = PartsIn(r.Snapshots[i].Roots)
	}
	positions, err := r.repo.portable.Unlistable(ctx, groups)
	if err != nil || len(positions) == 0 {
		return err
	}
	unlistable := &UnlistableError{}
	for _, i := range positions {
		unlistable.Snapshots = append(unlistable.Snapshots, r.Snapshots[i])
	}
	return unlistable
}

// records is the catalog as backends.Records.
type records struct{ repo *Repo }

func (r records) Parts() ([]snap.Part, error) {
	contents, err := r.repo.contents()
	return PartsOf(contents.Snapshots), err
}

func (r records) Exclusive(ctx context.Context, release func([]snap.Part) error) error {
	lock, err := r.repo.store.Exclusive(ctx)
	if err != nil {
		return err
	}
	defer lock.Release()
	r.repo.store.SweepSessions()
	var parts []snap.Part
	// Through Update, so that no power cut can bring back a record of what is deleted.
	_, err = r.repo.catalog.Update(ctx, func(c *catalog.Contents) (bool, error) {
		if c.Lost > 0 {
			return false, &UnverifiedLossError{}
		}
		parts = PartsOf(c.Snapshots)
		return false, nil
	})
	if err != nil {
		return err
	}
	return release(parts)
}
