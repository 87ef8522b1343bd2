package inode

import (
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/sys/proc"
	"github.com/snapguard/snapguard/snap"
)

// Mappings deals with files that are written through mmap. A second write to a
// page that is already dirty moves no timestamp, so the pages must be cleaned
// before the read for the next write to show. One value serves one capture.
type Mappings struct {
	flushed atomic.Int32
	once    sync.Once
	scanned time.Time
	inodes  map[uint64]bool
}

// Flushing a few small files costs less than reading /proc to see if they need it.
const (
	blindFlushes   = 32
	blindFlushSize = 256 << 10
)

// Settle is called before f is read. If a later write to f could go unnoticed,
// it clears the ctime in f.Entry, so that the next capture reads f again.
func (m *Mappings) Settle(f *File, filesystem int64) {
	if f.Entry.Size == 0 || f.Entry.Stamp.Ctime == (snap.Time{}) {
		return
	}
	// Elsewhere, as on tmpfs and overlayfs, a write after a flush moves no timestamp either.
	flushWorks := filesystem == unix.EXT4_SUPER_MAGIC || filesystem == unix.XFS_SUPER_MAGIC ||
		filesystem == unix.BTRFS_SUPER_MAGIC || filesystem == unix.F2FS_SUPER_MAGIC
	flushBlindly := flushWorks && f.Entry.Size <= blindFlushSize && m.flushed.Add(1) <= blindFlushes
	if !flushBlindly && !m.mayBeMapped(&f.Entry) {
		return
	}
	if flushWorks {
		err := unix.SyncFileRange(f.Fd, 0, 0, unix.SYNC_FILE_RANGE_WAIT_BEFORE|unix.SYNC_FILE_RANGE_WRITE)
		if err == nil {
			return
		}
	}
	f.Entry.Stamp.Ctime = snap.Time{}
}

// mayBeMapped reports whether e was mapped when /proc was read, or has changed
// since, as it does at the first write through a newer mapping.
func (m *Mappings) mayBeMapped(e *snap.Entry) bool {
	m.once.Do(m.scan)
	return m.inodes[e.Stamp.Inode] || ChangedSince(e, m.scanned.Add(-Tick))
}

// scan notes the inodes that some process has mapped and shared.
func (m *Mappings) scan() {
	m.scanned, m.inodes = time.Now(), map[uint64]bool{}
	running, _ := proc.All() // Without /proc, no live tree can be opened either.
	for _, p := range running {
		for _, mapping := range p.SharedMappings() {
			m.inodes[mapping.Inode] = true
		}
	}
}
