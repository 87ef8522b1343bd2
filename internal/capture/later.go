package capture

// The checkpoint after a tool call notes large files that were edited in place as pending, and
// reads them once the hook has answered. One that changes again first is a gap in it, so no later
// edit is put down to the call. The next call waits for that reading, and so do commands.

import (
	"context"
	"fmt"
	"sync"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/sys/proc"
	"github.com/snapguard/snapguard/snap"
)

// largeFile is the size above which a file takes long enough to read for an agent to notice.
const largeFile = 64 << 20

func (r *reach) mayLeaveLarge() bool { return r != nil && r.leavesLarge }

// captureAllButLarge is captureWhole, but may leave large files pending.
func (c *capturer) captureAllButLarge(ctx context.Context, req backends.Request, r *reach) ([]snap.Part, error) {
	req.Pace = &backends.Pace{MaxSize: min(firstPassSize(req), largeFile)}
	parts, err := c.reader.Capture(ctx, req)
	if err != nil {
		return nil, err
	}
	// A clone takes no time, and room is made only for a snapshot that is not yet recorded.
	left := totalsOf(parts).PendingBytes
	if left <= largeFile || left >= req.Room.Load() || parts[0].Backend != snap.Copy || r.needsHome() {
		return c.fill(ctx, req, parts)
	}
	// A file that is open for writing is likely to change again, so it is read at once.
	written := sync.OnceValue(inodesOpenForWriting)
	req.Pace = &backends.Pace{MaxSize: largeFile, Urgent: func(path string, e *snap.Entry) bool {
		return !c.wasEditedInPlace(req, path, e) || written()[e.Stamp.Inode]
	}}
	return c.reader.Resume(ctx, req, parts)
}

// wasEditedInPlace reports whether the last capture holds the same file, and no larger. Any
// other has no copy yet, or must be read to tell a move from a loss while the agent listens.
func (c *capturer) wasEditedInPlace(req backends.Request, path string, now *snap.Entry) bool {
	if req.Previous == nil {
		return false
	}
	top, err := c.reader.Open(req.Previous)
	if err != nil {
		return false
	}
	before, err := repo.EntryIn(snap.View{req.Path: top}, path)
	return err == nil && before.Present() && before.Kind == snap.File && before.Stamp.Inode == now.Stamp.Inode && before.Size <= now.Size
}

func inodesOpenForWriting() map[uint64]bool {
	inodes := map[uint64]bool{}
	running, _ := proc.All() // What cannot be seen here shows as a gap if it does change.
	for _, p := range running {
		files, _ := p.OpenForWriting()
		for _, f := range files {
			if inode, err := f.Inode(); err == nil {
				inodes[inode.Number] = true
			}
		}
	}
	return inodes
}

// readLater makes what a checkpoint has left pending the backlog.
func (s *Session) readLater(ctx context.Context, checkpoint *snap.Snapshot) {
	s.notePending(checkpoint)
	ctx = context.WithoutCancel(ctx) // The end snapshot waits for it.
	b := &backlog{done: make(chan struct{})}
	s.backlog.Store(b)
	release := s.env.Repo.HoldBacklog(ctx)
	go func() {
		defer close(b.done)
		defer release()
		s.filling.Lock()
		defer s.filling.Unlock()
		if err := s.fillAll(ctx); err != nil {
			s.env.Warn(fmt.Errorf("checkpoint %s lacks its large files: %w", checkpoint.ID, err))
		}
	}()
}
