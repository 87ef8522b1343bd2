package portable

import (
	"time"

	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/snap"
)

// These are the two locks that a reader of a database in WAL mode takes, as
// https://sqlite.org/walformat.html describes. Neither stops a commit.
var (
	// readMarkZero is in the -shm file. A checkpoint needs it to write to the
	// database's file, and does nothing while a reader has it.
	readMarkZero = snap.Extent{Offset: 123, Length: 1}
	// sharedRange is in the database's file. The last connection to close needs it
	// for a checkpoint that heeds no other lock, and otherwise leaves the log as it is.
	sharedRange = snap.Extent{Offset: 1<<30 + 2, Length: 510}
)

// lockPatience is how long, in all, the capture of one database waits for
// checkpoints to end. A program may also keep a database locked for good.
const lockPatience = 2 * time.Second

// A walLock keeps the file of a database in WAL mode from changing, where it can.
type walLock struct {
	dir      *dirtree.Dir
	name     string
	patience time.Duration
	held     []*inode.File
}

func (l *walLock) holdCheckpoints() { l.take(l.name+indexSuffix, readMarkZero) }

// holdOpen is for programs that open and close the database for each write. It
// takes no lock in rollback mode, where that would make a writer fail.
func (l *walLock) holdOpen() {
	if !l.isInWALMode() {
		return
	}
	l.take(l.name, sharedRange)
	if !l.isInWALMode() {
		l.release()
	}
}

func (l *walLock) isInWALMode() bool {
	const versionsAt, versions = 18, "\x02\x02"
	header := readHeader(l.dir, l.name, versionsAt+len(versions))
	return len(header) > versionsAt && header[versionsAt:] == versions
}

func (l *walLock) take(name string, bytes snap.Extent) {
	f, err := l.dir.At(name).OpenFile(false)
	if err != nil {
		return
	}
	l.held = append(l.held, f)
	deadline := time.Now().Add(l.patience)
	for f.ReadLock(bytes) && time.Now().Before(deadline) {
		time.Sleep(200 * time.Microsecond)
	}
	l.patience = time.Until(deadline)
}

func (l *walLock) release() {
	for _, f := range l.held {
		f.Close()
	}
	l.held = nil
}
