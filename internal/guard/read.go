package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/snapguard/snapguard/internal/sys/flock"
	"github.com/snapguard/snapguard/snap"
)

// read is share for a caller that writes nothing to the store, and goes on without
// the lock if that cannot be had. Such a caller can lose nothing: stored data is
// checked as it is read, so a snapshot that is collected meanwhile gives an error.
func (g *Guard) read(ctx context.Context) (snapshots []snap.Snapshot, release func(), err error) {
	if g.isMissing() {
		return nil, func() {}, nil
	}
	lock, err := g.store.ShareBriefly(ctx)
	if err == nil {
		return g.snapshotsUnder(lock)
	}
	if ctx.Err() != nil {
		return nil, nil, ctx.Err()
	}
	if busy, ok := errors.AsType[*flock.BusyError](err); ok {
		g.Warn(busy.Who() + "; reading goes on without that lock")
	}
	snapshots, err = g.Snapshots()
	return snapshots, func() {}, err
}

// CutShort explains a failure that came while output was being written from
// snapshots, which no lock keeps for as long as a pipe may take. Nil ones are passed over.
func (g *Guard) CutShort(err error, sources ...*snap.Snapshot) error {
	if !errors.Is(err, snap.ErrDamaged) {
		return err
	}
	now, unknown := g.Snapshots()
	for _, source := range sources {
		if source != nil && unknown == nil && !slices.ContainsFunc(now, func(s snap.Snapshot) bool { return s.ID == source.ID }) {
			return fail(NotFound, "the output is incomplete: snapshot %s was dropped while it was being read", source.ID)
		}
	}
	return fmt.Errorf("the output is incomplete: %w", err)
}
