package inode

import (
	"errors"
	"io"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/snap"
)

// A File is an open regular file. It is a snap.Content.
type File struct {
	Fd int
	// Entry is what fstat told when the file was opened.
	Entry snap.Entry
	stat  unix.Stat_t
	data  []snap.Extent
}

// OpenFile opens a regular file, and does not hang if a FIFO has taken its place.
// With unlock, a file that its owner has made unreadable is opened all the same.
func (a At) OpenFile(unlock bool) (*File, error) {
	const flags = unix.O_RDONLY | unix.O_NONBLOCK
	fd, err := a.Open(flags | unix.O_NOATIME)
	if errors.Is(err, unix.EPERM) { // Only the owner may ask for O_NOATIME.
		fd, err = a.Open(flags)
	}
	if unlock && errors.Is(err, unix.EACCES) {
		relock, unlockErr := a.Unlock(unix.S_IRUSR)
		if unlockErr == nil {
			fd, err = a.Open(flags)
			relock()
		}
	}
	if err != nil {
		return nil, AsGap(err)
	}
	f := &File{Fd: fd}
	now := time.Now()
	err = unix.Fstat(fd, &f.stat)
	if err == nil && f.stat.Mode&unix.S_IFMT != unix.S_IFREG {
		err = unix.EINVAL
	}
	if err != nil {
		unix.Close(fd)
		return nil, AsGap(err)
	}
	f.Entry = FromStat(a.Name, &f.stat, now)
	return f, nil
}

// Changed reports whether the file has been touched since it was opened.
func (f *File) Changed() bool {
	var st unix.Stat_t
	return unix.Fstat(f.Fd, &st) != nil || st.Ctim != f.stat.Ctim || st.Mtim != f.stat.Mtim || st.Size != f.stat.Size
}

// AwaitTruncate waits for a truncation in flight, so that Changed sees it: ext4
// shows the new size before the new ctime. This seek takes the inode's lock.
func (f *File) AwaitTruncate() { _, _ = unix.Seek(f.Fd, 0, unix.SEEK_DATA) }

// ReadToEnd writes a growing file to w until it has caught up, and from then on f
// stands for the file at that moment. It gives up, with false, past limit bytes.
func (f *File) ReadToEnd(w io.Writer, limit int64) (caughtUp bool, err error) {
	size, err := io.Copy(w, io.NewSectionReader(f, 0, limit))
	if err != nil || size == limit {
		return false, err
	}
	if err := unix.Fstat(f.Fd, &f.stat); err != nil {
		return false, AsGap(err)
	}
	f.stat.Size, f.data = size, nil
	f.Entry.Size, f.Entry.Stamp.Ctime = size, snap.Time{}
	f.Entry.Mtime.Sec, f.Entry.Mtime.Nsec = f.stat.Mtim.Unix()
	return true, nil
}

// ReadLock takes a shared lock on some bytes, until f is closed. It does not wait:
// busy says that another holds them exclusively. Where the filesystem has no
// locks, it does nothing.
func (f *File) ReadLock(bytes snap.Extent) (busy bool) {
	lock := unix.Flock_t{Type: unix.F_RDLCK, Start: bytes.Offset, Len: bytes.Length}
	err := unix.FcntlFlock(uintptr(f.Fd), unix.F_OFD_SETLK, &lock)
	return errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES)
}

// ReadAt implements io.ReaderAt.
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	done := 0
	for done < len(p) {
		n, err := unix.Pread(f.Fd, p[done:], offset+int64(done))
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return done, AsGap(err)
		case n == 0:
			return done, io.EOF
		default:
			done += n
		}
	}
	return done, nil
}

// smallestHole is the smallest block size of any filesystem.
const smallestHole = 512

// Data returns the ranges that are not holes. Where the filesystem cannot
// tell, that is the whole file.
func (f *File) Data() []snap.Extent {
	if f.data == nil && f.stat.Size > 0 {
		f.data = f.findData()
	}
	return f.data
}

func (f *File) findData() []snap.Extent {
	size := f.stat.Size
	whole := []snap.Extent{{Length: size}}
	if size < smallestHole {
		return whole
	}
	firstHole, err := unix.Seek(f.Fd, 0, unix.SEEK_HOLE)
	if err != nil || firstHole >= size {
		return whole
	}
	extents := []snap.Extent{}
	for at := int64(0); at < size; {
		start, err := unix.Seek(f.Fd, at, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) || start >= size {
			break // The rest is a hole.
		}
		if err != nil {
			return whole
		}
		end, err := unix.Seek(f.Fd, start, unix.SEEK_HOLE)
		if err != nil || end <= start {
			return whole
		}
		extents = append(extents, snap.Extent{Offset: start, Length: min(end, size) - start})
		at = end
	}
	return extents
}

// Check does nothing, since a file on disk has no checksum of ours.
func (f *File) Check() error { return nil }

// Close closes the file.
func (f *File) Close() error { return unix.Close(f.Fd) }
