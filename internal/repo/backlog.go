package repo

import (
	"context"

	"github.com/snapguard/snapguard/snap"
)

// HoldBacklog says that a checkpoint's files are still being read, until release is called.
func (r *Repo) HoldBacklog(ctx context.Context) (release func()) { return r.store.HoldBacklog(ctx) }

// AwaitBacklog waits for such reading.
func (r *Repo) AwaitBacklog(ctx context.Context) { r.store.AwaitBacklog(ctx) }

// SetSavedLate records the paths that changed before a session's start had saved them.
func (r *Repo) SetSavedLate(ctx context.Context, id snap.ID, paths []string) error {
	return r.amend(ctx, id, func(s *snap.Snapshot) { s.SavedLate = paths })
}
