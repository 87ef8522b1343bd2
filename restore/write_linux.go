package restore

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/snap"
)

const tempPrefix, tempSuffix = ".snapguard-", ".tmp"

func tempName() string { return fmt.Sprintf("%s%016x%s", tempPrefix, rand.Uint64(), tempSuffix) }

func isTemp(name string) bool {
	rest, prefixed := strings.CutPrefix(name, tempPrefix)
	number, suffixed := strings.CutSuffix(rest, tempSuffix)
	return prefixed && suffixed && len(number) == 16 && strings.Trim(number, "0123456789abcdef") == ""
}

// errMetadata marks a path that is whole but for some of its metadata.
var errMetadata = errors.New("metadata could not be set")

// A syncing says when a new file's data is made safe from a power cut.
type syncing bool

// Most files wait for the sync that ends the restore. A database does not: SQLite
// takes one that a power cut has left empty for new, and deletes its log.
const (
	syncAtEnd syncing = false
	syncNow   syncing = true
)

// create makes anything but a directory, under a temporary name.
func (a *applier) create(temp inode.At, want snap.Node, when syncing) error {
	var err error
	flags := unix.O_PATH
	switch want.Kind {
	case snap.File:
		flags = unix.O_WRONLY | unix.O_CREAT | unix.O_EXCL
	case snap.Symlink:
		err = unix.Symlinkat(want.Target, temp.Dir, temp.Name)
	default:
		err = unix.Mknodat(temp.Dir, temp.Name, inode.TypeBits(want.Kind)|0o600, int(want.Rdev))
	}
	if err != nil {
		return err
	}
	fd, err := temp.Open(flags)
	if err != nil {
		return err
	}
	if want.Kind == snap.File {
		err = a.fill(fd, want)
		if err == nil && when == syncNow {
			err = os.NewSyscallError("fsync", unix.Fsync(fd))
		}
	}
	if err != nil {
		unix.Close(fd)
		return err
	}
	incomplete := setMetadata(temp, fd, want.Entry)
	if err := unix.Close(fd); err != nil {
		return os.NewSyscallError("close", err)
	}
	if !a.req.Touch {
		incomplete = errors.Join(incomplete, setMtime(temp, want.Mtime))
	}
	if incomplete != nil {
		return errors.Join(errMetadata, incomplete)
	}
	return nil
}

var copyBuffers = sync.Pool{New: func() any { return new([256 << 10]byte) }}

// fill writes a file's data and leaves its holes. It clones where it can.
func (a *applier) fill(fd int, want snap.Node) error {
	content, err := want.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	file, ok := content.(*inode.File)
	if ok && unix.IoctlFileClone(fd, file.Fd) == nil {
		return nil
	}
	buf := copyBuffers.Get().(*[256 << 10]byte)
	defer copyBuffers.Put(buf)
	var end int64
	for _, extent := range content.Data() {
		end = extent.Offset + extent.Length
		for at := extent.Offset; at < end; {
			data := buf[:min(int64(len(buf)), end-at)]
			n, err := content.ReadAt(data, at)
			if n < len(data) && errors.Is(err, io.EOF) {
				return fmt.Errorf("%w: a file is cut short", snap.ErrDamaged)
			} else if n < len(data) {
				return err
			}
			if err := errors.Join(writeAt(fd, data, at), a.ctx.Err()); err != nil {
				return err
			}
			at += int64(len(data))
		}
	}
	if end < want.Size {
		return unix.Ftruncate(fd, want.Size)
	}
	return nil
}

func writeAt(fd int, data []byte, offset int64) error {
	for len(data) > 0 {
		n, err := unix.Pwrite(fd, data, offset)
		if errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			return err
		}
		data, offset = data[n:], offset+int64(n)
	}
	return nil
}

// rename moves a temporary file into place. Where nothing was saved, it
// refuses to replace what may have appeared since.
func rename(temp, at inode.At, replace bool) error {
	if !replace {
		err := unix.Renameat2(temp.Dir, temp.Name, at.Dir, at.Name, unix.RENAME_NOREPLACE)
		if !errors.Is(err, unix.EINVAL) && !errors.Is(err, unix.ENOSYS) {
			return err
		}
		now, err := at.Stat()
		if err != nil || now.Kind != snap.Absent {
			return errChanged
		}
	}
	return unix.Renameat(temp.Dir, temp.Name, at.Dir, at.Name)
}

// openPath opens a directory below dir without following any symlink. With
// create, it makes what is missing.
func openPath(dir int, names []string, create bool) (int, error) {
	fd, err := inode.At{Dir: dir, Name: "."}.Open(unix.O_PATH | unix.O_DIRECTORY)
	for i := 0; i < len(names) && err == nil; i++ {
		at := inode.At{Dir: fd, Name: names[i]}
		fd, err = at.Open(unix.O_PATH | unix.O_DIRECTORY)
		if create && errors.Is(err, unix.ENOENT) {
			err = unix.Mkdirat(at.Dir, at.Name, 0o777)
			if err == nil {
				fd, err = at.Open(unix.O_PATH | unix.O_DIRECTORY)
			}
		}
		unix.Close(at.Dir)
	}
	return fd, err
}
