package catalog

import (
	"bytes"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Every command reads the whole catalog, and most of what a long one costs is a
// fault for each new page of memory. So pages are asked for in bulk.

// paged is make, with the pages of a large slice already there.
func paged[T any](n int) []T {
	items := make([]T, n)
	if size := n * int(unsafe.Sizeof(items[0])); size > 64<<10 {
		// Where this fails, as before Linux 5.14, they come one by one.
		_ = unix.Madvise(unsafe.Slice((*byte)(unsafe.Pointer(&items[0])), size), unix.MADV_POPULATE_WRITE)
	}
	return items
}

// A slab hands out small slices from large ones of the given size.
type slab[T any] struct {
	size int
	free []T
}

func (s *slab[T]) take(n int) (taken []T) {
	if len(s.free) < n {
		s.free = paged[T](max(n, s.size))
	}
	taken, s.free = s.free[:n:n], s.free[n:]
	return taken
}

func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	data := bytes.NewBuffer(paged[byte](int(info.Size()) + bytes.MinRead)[:0])
	_, err = data.ReadFrom(f)
	return data.Bytes(), err
}
