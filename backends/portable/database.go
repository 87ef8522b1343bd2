package portable

import (
	"os"
	"slices"
	"strings"
	"time"

	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/snap"
)

// SQLite recovers from a crash at any moment. So a copy is sound if the database's
// file did not change from before it was read until after its sidecars were, and each
// of those was read as it once stood. Soundness rests on that check alone. The locks
// in wallock.go only keep the file still, so that the check passes.

const (
	logSuffix   = "-wal"
	indexSuffix = "-shm"
	// logHeaderSize takes in the salts, which are new whenever a log starts again.
	logHeaderSize = 32
	minPageSize   = 512
)

func isSidecar(e *snap.Entry) bool { return e.Kind == snap.File && snap.Database(e.Name) != e.Name }

func hasDatabaseHeader(d *dirtree.Dir, e *snap.Entry) bool {
	return e.Size%minPageSize == 0 && snap.MayBeDatabase(snap.Node{Entry: e, In: d})
}

// isOfBusyDatabase reports whether a file belongs to a database whose log or journal has just
// been written. Captured by itself, with no directory around it, it may not fit the others.
func isOfBusyDatabase(path string) bool {
	const recently = 5 * time.Second
	db := snap.Database(path)
	return slices.ContainsFunc([]string{db + logSuffix, db + "-journal"}, func(sidecar string) bool {
		if info, err := os.Lstat(sidecar); err != nil || time.Since(info.ModTime()) > recently {
			return false
		}
		n, err := dirtree.Open(dirtree.Options{Path: sidecar})
		return err == nil && snap.MayBeDatabase(n)
	})
}

// isDatabase reads the files on disk, including those that the capture leaves out.
func (u *unit) isDatabase() bool {
	var files []snap.Node
	for i := range u.files {
		files = append(files, snap.Node{Entry: &u.files[i], In: u.dir}.WithGap(0))
	}
	return u.files[0].Name == u.name && u.files[0].Kind == snap.File && snap.MayBeDatabase(files...)
}

// settleDatabase reads a database until it has a sound copy. Failing that, it keeps a torn one.
func (u *unit) settleDatabase() error {
	if u.postponeDatabase() {
		return nil
	}
	lock := walLock{dir: u.dir, name: u.name, patience: lockPatience}
	defer lock.release()
	var readAt time.Time
	for attempt := range attempts {
		if attempt > 0 {
			lock.holdOpen()
		}
		lock.holdCheckpoints()
		sound, err := u.readDatabase(&readAt)
		if sound || err != nil {
			return err
		}
		time.Sleep(time.Duration(attempt) * time.Millisecond)
	}
	lock.release()
	return u.readTorn()
}

// postponeDatabase leaves all of a database for a later pass if a sidecar must wait for one.
func (u *unit) postponeDatabase() bool {
	waits := slices.ContainsFunc(u.files[1:], func(e snap.Entry) bool {
		return e.Kind == snap.File && (e.Gap == snap.Changing || e.Gap == snap.Pending) && u.postponed(snap.Join(u.at.path, e.Name), &e)
	})
	if waits {
		u.leaveOut(snap.Pending)
	}
	return waits
}

func (u *unit) leaveOut(why snap.Reason) {
	for i := range u.files {
		if e := &u.files[i]; e.Kind == snap.File && e.Gap != snap.Excluded {
			markGap(e, why)
		}
	}
}

// readDatabase makes one attempt. It keeps the database's file from the last one if that
// has not changed since readAt.
func (u *unit) readDatabase(readAt *time.Time) (sound bool, err error) {
	db := &u.files[0]
	now, err := u.dir.Stat(db.Name)
	if err != nil {
		return false, err
	}
	if isStale(db, &now) {
		if now.Size >= minClone { // To wait is quicker than to read it twice.
			time.Sleep(min(inode.Tick, inode.Tick-time.Since(now.Mtime.Time())))
		}
		*readAt = time.Now()
		next, err := u.read(db.Name, &snap.Entry{})
		if err != nil || next.Gap == snap.Changing {
			return false, err
		}
		u.replace(db, next)
	}
	if db.Gap != 0 && db.Gap != snap.Excluded {
		u.leaveOut(db.Gap)
		return true, nil
	}
	for i := range u.files[1:] {
		if whole, err := u.readSidecar(&u.files[1+i]); !whole || err != nil {
			return false, err
		}
	}
	return u.isAsRead(db, *readAt)
}

func (u *unit) readSidecar(e *snap.Entry) (whole bool, err error) {
	header := readHeader(u.dir, e.Name, logHeaderSize)
	next, err := u.read(e.Name, nil)
	if err != nil {
		return false, err
	}
	u.replace(e, next)
	// SQLite builds the index anew. Until a log starts again its commits are only added
	// to, and checksums tell where the last whole one ends.
	isLog := strings.HasSuffix(e.Name, logSuffix)
	restarted := isLog && header != readHeader(u.dir, e.Name, logHeaderSize)
	if e.Torn && (isLog || strings.HasSuffix(e.Name, indexSuffix)) {
		e.Torn, e.Stamp.Ctime = false, snap.Time{}
	}
	return !restarted && !e.Torn && e.Gap != snap.Changing, nil
}

// readHeader returns the first bytes of a file, or as many as can be read.
func readHeader(d *dirtree.Dir, name string, size int) string {
	f, err := d.At(name).OpenFile(d.Unlock)
	if err != nil {
		return ""
	}
	defer f.Close()
	header := make([]byte, size)
	n, _ := f.ReadAt(header, 0)
	return string(header[:n])
}

// isAsRead reports whether a file has not changed since readAt. If it had been
// written just before, its times cannot tell, and it is read again and compared.
func (u *unit) isAsRead(e *snap.Entry, readAt time.Time) (bool, error) {
	now, err := u.dir.Stat(e.Name)
	if err != nil || isStale(e, &now) {
		return false, err
	}
	timesTell := e.Untouched(&now) || readAt.Sub(e.Mtime.Time()) >= inode.Granularity(e.Mtime)
	if timesTell || !e.Present() || e.Kind != snap.File {
		return true, nil
	}
	again, err := u.read(e.Name, &snap.Entry{})
	same := again.Present() && again.Digest == e.Digest && (e.Digest.Known() || e.Size == 0)
	if !same {
		u.replace(&again, *e)
		e.Torn = true
	}
	return same, err
}

func (u *unit) readTorn() error {
	for i := range u.files {
		e := &u.files[i]
		for range attempts {
			next, err := u.read(e.Name, nil)
			if err != nil {
				return err
			}
			if u.replace(e, next); e.Gap != snap.Changing {
				break
			}
		}
		e.Torn = e.Present() && e.Kind == snap.File
	}
	return nil
}

// shareGap leaves out all of a database if any of it is left out, since a part
// is worse than nothing. The -shm file does not count: SQLite rebuilds it.
func (u *unit) shareGap() {
	var why snap.Reason
	var files []snap.Node
	for i := range u.files {
		e := &u.files[i]
		if e.Kind != snap.File {
			continue
		}
		files = append(files, snap.Node{Entry: e, In: u.dir})
		if e.Gap != 0 && e.Gap != snap.Excluded && !strings.HasSuffix(e.Name, indexSuffix) && (why == 0 || why == snap.Pending) {
			why = e.Gap
		}
	}
	isPart := func(n snap.Node) bool { return snap.MayBeDatabase(n.WithGap(0)) }
	if why == 0 || len(files) < 2 || !slices.ContainsFunc(files, isPart) {
		return
	}
	u.leaveOut(why)
}
