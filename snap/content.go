package snap

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"sync"
)

// SameContent reports whether two present nodes have the same kind and the
// same bytes, target or device. It reads files only where neither digests nor
// stamps settle it. Any two directories are the same.
func SameContent(a, b Node) (bool, error) {
	switch {
	case a.Kind != b.Kind || a.Size != b.Size || a.Target != b.Target || a.Rdev != b.Rdev:
		return false, nil
	case a.Kind != File || a.Size == 0:
		return true, nil
	case a.Digest.Known() && a.Digest == b.Digest:
		return true, nil
	case a.Digest.Known() && b.Digest.Known() && !a.Sparse && !b.Sparse:
		// A digest also depends on where the holes are, so sparse files must be read.
		return false, nil
	case a.Untouched(b.Entry):
		return true, nil
	}
	ca, err := a.Open()
	if err != nil {
		return false, err
	}
	defer ca.Close()
	cb, err := b.Open()
	if err != nil {
		return false, err
	}
	defer cb.Close()
	return sameBytes(ca, cb)
}

const compareBlock = 128 << 10

var compareBuffers = sync.Pool{New: func() any { return new([2][compareBlock]byte) }}

// sameBytes skips the ranges that are holes on both sides.
func sameBytes(a, b Content) (bool, error) {
	buffers := compareBuffers.Get().(*[2][compareBlock]byte)
	defer compareBuffers.Put(buffers)
	extents := slices.Concat(a.Data(), b.Data())
	slices.SortFunc(extents, func(x, y Extent) int { return cmp.Compare(x.Offset, y.Offset) })
	var at int64 // The extents may overlap; all before this offset has been compared.
	for _, extent := range extents {
		at = max(at, extent.Offset)
		for end := extent.Offset + extent.Length; at < end; {
			size := min(compareBlock, end-at)
			for side, content := range []Content{a, b} {
				n, err := content.ReadAt(buffers[side][:size], at)
				if err != nil && !errors.Is(err, io.EOF) {
					return false, err
				}
				if int64(n) < size {
					return false, nil
				}
			}
			if !bytes.Equal(buffers[0][:size], buffers[1][:size]) {
				return false, nil
			}
			at += size
		}
	}
	return true, nil
}
