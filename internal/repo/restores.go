package repo

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/storage/store"
	"github.com/snapguard/snapguard/snap"
)

// An Intent is a restore that has begun and not ended.
type Intent = store.Intent

// Intents returns the restores that have begun and not ended. A record that cannot
// be read is an error, unless it is from before since.
func (r *Repo) Intents(since time.Time) ([]Intent, error) { return r.store.ReadIntents(since) }

// Intend records that a restore begins. On a full disk it gives up the reserve.
func (r *Repo) Intend(intent Intent) error {
	r.store.SpendReserve()
	return writeError(r.store.Intend(intent))
}

// Forget records that a restore has ended.
func (r *Repo) Forget(intent Intent) error { return writeError(r.store.Forget(intent)) }

// Touched is what a restore is about to change in one root.
type Touched struct {
	Root  string
	Role  snap.Role
	Rules snap.Rules
	// Parts are the nested filesystems to enter, and Paths what to save.
	Parts, Paths []string
}

// SaveTouched captures just the touched paths as the roots of a safety snapshot,
// and records that. It may pass the budget and the floor, since without it nothing
// can be restored.
func (r *Reader) SaveTouched(ctx context.Context, safety *snap.Snapshot, touched []Touched, progress *backends.Progress) error {
	if err := r.checkLocked(); err != nil {
		return err
	}
	r.repo.store.SpendReserve()
	disk, err := r.repo.store.Disk()
	if err != nil {
		return err
	}
	// Some of the disk is left for the files that the restore then writes.
	const forRestored = 64 << 20
	req := backends.Request{Room: new(atomic.Int64), Overdraft: disk.Free, Progress: progress}
	req.Room.Store(disk.Free - min(disk.Free/4, forRestored))

	saver := r.repo.portable
	if r.repo.opts.Backend != snap.Copy {
		saver = saver.Reflinking()
	}
	for _, one := range touched {
		req.Path, req.Rules = one.Root, one.Rules
		part, err := saver.Save(ctx, req, one.Parts, one.Paths)
		if err != nil {
			return writeError(err)
		}
		safety.Roots = append(safety.Roots, snap.Root{Path: one.Root, Role: one.Role, Parts: []snap.Part{part}})
	}
	return writeError(r.repo.catalog.Add(ctx, safety))
}

// MarkFinished records when the restore that took a safety snapshot was done. It
// notes which directories the roots are now, since a restore may have made them.
func (r *Repo) MarkFinished(ctx context.Context, safety snap.ID, at time.Time) error {
	return r.amend(ctx, safety, func(s *snap.Snapshot) {
		s.Reversal.Finished = at
		for i := range s.Roots {
			s.Roots[i].Identity = IdentityOf(s.Roots[i].Path)
		}
	})
}
