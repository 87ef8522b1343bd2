package proc

import (
	"bytes"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// An OpenFile is a file that some process has open.
type OpenFile struct {
	// Path is empty if the kernel does not give it, as for one of over 4,096 bytes.
	Path string
	// link is the descriptor's entry in /proc/PID/fd.
	link string
}

// An Inode identifies a file, with the numbers that stat gives.
type Inode struct{ Device, Number uint64 }

// Inode fails if the process has closed f. It does not wait for the server of a
// network filesystem.
func (f OpenFile) Inode() (Inode, error) {
	var st unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, f.link, unix.AT_STATX_DONT_SYNC, unix.STATX_INO, &st)
	return Inode{Device: unix.Mkdev(st.Dev_major, st.Dev_minor), Number: st.Ino}, err
}

// OpenForWriting returns the files that p has open for writing, without pipes
// and sockets. It fails if p has ended or is another user's.
func (p Process) OpenForWriting() ([]OpenFile, error) {
	dir, err := openDir(p.path("fd"))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	links, _ := dir.Readdirnames(-1) // It fails only when the process has ended.
	dirFd := int(dir.Fd())
	var files []OpenFile
	var target [unix.PathMax]byte
	for _, link := range links {
		// The link's own mode tells how the file was opened.
		var st unix.Stat_t
		err := unix.Fstatat(dirFd, link, &st, unix.AT_SYMLINK_NOFOLLOW)
		if err != nil || st.Mode&unix.S_IWUSR == 0 {
			continue
		}
		var path string
		if n, err := unix.Readlinkat(dirFd, link, target[:]); err == nil {
			path = string(target[:n])
		}
		if path == "" || path[0] == '/' {
			files = append(files, OpenFile{Path: path, link: dir.Name() + "/" + link})
		}
	}
	return files, nil
}

// A Mapping is memory whose changes reach a file.
type Mapping struct {
	// Inode comes without a device, because /proc and stat number devices
	// differently on btrfs and overlayfs.
	Inode uint64
	// Path is absolute, or empty if there is none. In it, \012 stands either for
	// a newline or for itself: the kernel writes both alike.
	Path string
}

// SharedMappings returns none if p has ended or is another user's.
func (p Process) SharedMappings() []Mapping {
	buf := mapsBuffers.Get().(*[]byte)
	defer mapsBuffers.Put(buf)
	*buf = appendFile((*buf)[:0], p.path("maps"))
	return parseSharedMappings(*buf)
}

var mapsBuffers = sync.Pool{New: func() any { return new([]byte) }}

// parseSharedMappings reads lines of "ADDRESSES rw-s OFFSET DEVICE INODE PATH",
// and keeps those whose permissions end in s.
func parseSharedMappings(list []byte) []Mapping {
	var mappings []Mapping
	for line := range bytes.Lines(list) {
		_, rest, _ := bytes.Cut(line, []byte(" "))
		if len(rest) < len("rw-s") || rest[3] != 's' {
			continue
		}
		fields := bytes.Fields(rest)
		if len(fields) < 4 {
			continue
		}
		inode, err := strconv.ParseUint(string(fields[3]), 10, 64)
		if err != nil {
			continue
		}
		m := Mapping{Inode: inode}
		if start := bytes.IndexByte(rest, '/'); start >= 0 {
			m.Path = string(bytes.TrimSuffix(rest[start:], []byte("\n")))
		}
		mappings = append(mappings, m)
	}
	return mappings
}

// appendFile appends as much of a file as can be read. Like openDir, it keeps
// clear of Go's poller.
func appendFile(buf []byte, path string) []byte {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return buf
	}
	defer unix.Close(fd)
	for {
		buf = slices.Grow(buf, 4096)
		n, _ := unix.Read(fd, buf[len(buf):cap(buf)])
		if n <= 0 {
			return buf
		}
		buf = buf[:len(buf)+n]
	}
}
