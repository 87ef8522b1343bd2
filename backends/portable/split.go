package portable

import (
	"errors"
	"io"
	"slices"

	"github.com/restic/chunker"

	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/snap"
)

// A chunking says how large data is cut. Cuts depend on the content, so an edit
// changes only the chunks around it. Digests of files depend on fileChunks and
// on the polynomial, which makes both part of the store's format.
type chunking struct {
	// whole is the size up to which data is not cut at all.
	whole       int64
	min, max    uint
	averageBits int
}

const (
	polynomial chunker.Pol = 0x3da3358b4dc173
	smallNode              = 64 << 10
)

var (
	fileChunks = chunking{whole: 1 << 20, min: 512 << 10, max: pack.MaxBlob, averageBits: 18}
	nodeChunks = chunking{whole: smallNode, min: 16 << 10, max: 256 << 10, averageBits: 15}
)

// A reader holds the buffers for reading one file at a time. Their number is
// what bounds a capture's memory.
type reader struct {
	buf     []byte
	chunker *chunker.Chunker
}

func newReaders() chan *reader {
	readers := make(chan *reader, 2*pack.Workers())
	for range cap(readers) {
		readers <- new(reader)
	}
	return readers
}

// split passes the chunks of src to put. It gives io.ErrUnexpectedEOF if src
// is shorter than size.
func (r *reader) split(src io.Reader, size int64, how chunking, put func([]byte) error) error {
	if size == 0 {
		return nil
	}
	if size <= how.whole {
		r.buf = slices.Grow(r.buf[:0], int(size))[:size]
		n, err := io.ReadFull(src, r.buf)
		if n == 0 && errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		} else if err != nil {
			return err
		}
		return put(r.buf)
	}
	if r.chunker == nil {
		r.chunker = chunker.New(nil, polynomial)
	}
	r.chunker.ResetWithBoundaries(src, polynomial, how.min, how.max)
	r.chunker.SetAverageBits(how.averageBits)
	for size > 0 {
		next, err := r.chunker.Next(r.buf[:0])
		if errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		} else if err != nil {
			return err
		}
		r.buf, size = next.Data, size-int64(len(next.Data))
		if err := put(next.Data); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) splitFile(f *inode.File, put func([]byte) error) error {
	return r.split(&dataReader{f: f, rest: f.Data()}, f.DataSize(), fileChunks, put)
}

// A dataReader reads a file without its holes.
type dataReader struct {
	f    io.ReaderAt
	rest []snap.Extent
	done int64
}

func (d *dataReader) Read(p []byte) (int, error) {
	if len(d.rest) == 0 {
		return 0, io.EOF
	}
	extent := d.rest[0]
	n, err := d.f.ReadAt(p[:min(int64(len(p)), extent.Length-d.done)], extent.Offset+d.done)
	d.done += int64(n)
	if d.done == extent.Length {
		d.rest, d.done = d.rest[1:], 0
	}
	return n, err
}
