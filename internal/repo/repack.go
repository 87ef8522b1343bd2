package repo

import (
	"context"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/storage/pack"
)

// Upgrade comes before the first write of what only the latest format can hold. It reports
// whether that may be written, which it may not while an earlier release uses the store.
func (r *Repo) Upgrade() bool { return r.store.Upgrade(r.daemonLock()) }

// CanRepack reports whether the store holds data that was written fast, and could take less room.
func (r *Repo) CanRepack() bool { return r.portable.CanRepack() }

// Repack compresses that data tightly, for as long as more agrees. It
// keeps no one out, and what it has done stays done. If it meets damage it goes on, and its
// error wraps snap.ErrDamaged.
func (r *Repo) Repack(ctx context.Context, effort pack.Effort, progress *backends.Progress, more func() bool) error {
	if !r.CanRepack() {
		return nil
	}
	if progress == nil {
		progress = new(backends.Progress)
	}
	return writeError(r.portable.Repack(ctx, effort, progress, func() bool {
		goesOn := more()
		if goesOn {
			r.store.SpendReserve()
		}
		return goesOn
	}))
}
