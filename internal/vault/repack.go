package vault

// A client's store may hold blobs that were written fast. The vault keeps them so only for a while.

import (
	"context"
	"time"

	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/storage/pack"
)

// tightIfNeeded returns the record to store for one that has come.
func (c *connection) tightIfNeeded(id pack.ID, record []byte) ([]byte, error) {
	if !pack.IsFast(record) || c.repacks && c.roomy && c.upgraded() {
		return record, nil
	}
	return pack.Tighten(id, record)
}

// repackFor repacks until a blob fits, so that none is refused for room that repacking would give.
func (s *Server) repackFor(ctx context.Context, cost int64) {
	s.repack(ctx, func(space repo.Space) bool { return roomForBlobs(space) < cost })
}

// repackWhileIdle works until ctx ends.
func (s *Server) repackWhileIdle(ctx context.Context, isIdle func() bool) {
	for tick := time.Tick(min(max(s.Hold/14, time.Second), 5*time.Minute)); ; {
		select {
		case <-tick:
			s.repack(ctx, func(repo.Space) bool { return isIdle() })
		case <-ctx.Done():
			return
		}
	}
}

func (s *Server) repack(ctx context.Context, wanted func(repo.Space) bool) {
	more := func() bool {
		// A client can make records that grow, so it stops once the vault is past its limits.
		space, err := s.space()
		return err == nil && space.Room() >= 0 && wanted(space)
	}
	if !s.repo.CanRepack() || !more() {
		return
	}
	s.repacking.Lock()
	defer s.repacking.Unlock()
	if err := s.repo.Repack(ctx, pack.Effort{Workers: 1}, nil, more); err != nil && ctx.Err() == nil {
		s.Log(err)
	}
}
