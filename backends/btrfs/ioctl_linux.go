package btrfs

import (
	"errors"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/sys/inode"
)

// The requests of linux/btrfs.h that the library lacks, allows only to root, or
// that must also work without cgo.
const (
	iocSubvolCreate  = 0x5000940e
	iocSnapDestroy   = 0x5000940f
	iocGetFlags      = 0x80089419
	iocSetFlags      = 0x4008941a
	iocFSInfo        = 0x8400941f
	iocGetRootRefs   = 0xd000943d
	iocLookupForUser = 0xd000943e

	readOnly = 1 << 1
)

func ioctl[T any](dir string, request uintptr, args *T) error {
	fd, err := inode.At{Dir: unix.AT_FDCWD, Name: dir}.Open(unix.O_RDONLY | unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return inode.Retry(func() error {
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(unsafe.Pointer(args))); errno != 0 {
			return errno
		}
		return nil
	})
}

// nameIoctl creates or destroys the subvolume at a path.
func nameIoctl(path string, request uintptr) error {
	var args struct {
		_    int64
		name [4088]byte
	}
	copy(args.name[:len(args.name)-1], filepath.Base(path))
	return ioctl(filepath.Dir(path)+"/", request, &args)
}

// subvolumeFlags fails for a plain directory.
func subvolumeFlags(path string) (flags uint64, err error) {
	err = ioctl(path, iocGetFlags, &flags)
	return flags, err
}

func makeWritable(subvolume string) error { return ioctl(subvolume, iocSetFlags, new(uint64)) }

// filesystemOf returns the UUID of the btrfs filesystem at dir, or else zeros.
func filesystemOf(dir string) [16]byte {
	var args struct {
		_    [2]uint64
		uuid [16]byte
		_    [992]byte
	}
	if !onBtrfs(dir) || ioctl(dir+"/", iocFSInfo, &args) != nil {
		return [16]byte{}
	}
	return args.uuid
}

// subvolumesBelow returns the subvolumes that are nested directly in dir's and
// lie below dir, with no walk.
func subvolumesBelow(dir string) ([]string, error) {
	var found []string
	var list struct {
		from  uint64
		refs  [255]struct{ subvolume, parent uint64 }
		count uint8
		_     [7]byte
	}
	for more := true; more; {
		err := ioctl(dir, iocGetRootRefs, &list)
		more = errors.Is(err, unix.EOVERFLOW) // The list is full, and list.from says where to go on.
		if err != nil && !more {
			return nil, err
		}
		for _, ref := range list.refs[:list.count] {
			lookup := struct {
				parent, subvolume uint64
				name              [256]byte
				path              [3824]byte
			}{parent: ref.parent, subvolume: ref.subvolume}
			// This fails for those elsewhere. One that is missed shows as a gap.
			if ioctl(dir, iocLookupForUser, &lookup) == nil {
				found = append(found, filepath.Join(dir, unix.ByteSliceToString(lookup.path[:]), unix.ByteSliceToString(lookup.name[:])))
			}
		}
	}
	return found, nil
}
