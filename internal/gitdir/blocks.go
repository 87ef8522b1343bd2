package gitdir

import (
	"io"

	"github.com/snapguard/snapguard/snap"
)

const (
	blockSize = 64 << 10
	cacheSize = 24 << 20
)

// A cache forgets everything when it is full, which is enough for one diff.
type cache[K comparable, V any] struct {
	held  map[K]V
	bytes int
}

func (c *cache[K, V]) put(key K, value V, size int) {
	if c.bytes += size; c.held == nil || c.bytes > cacheSize {
		c.held, c.bytes = map[K]V{}, size
	}
	c.held[key] = value
}

type blockKey struct {
	file   *blockFile
	offset int64
}

// A blockFile is opened on first use and read in cached blocks: a snapshot may
// have to decompress a whole chunk to answer one small read.
type blockFile struct {
	cursor  *snap.Cursor
	path    string
	blocks  *cache[blockKey, []byte]
	content snap.Content
	failed  bool
}

// ReadAt takes whatever cannot be read as the end of the file.
func (f *blockFile) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		at := offset + int64(n)
		if at < 0 {
			return n, io.EOF
		}
		block := f.block(at - at%blockSize)
		if int(at%blockSize) >= len(block) {
			return n, io.EOF
		}
		n += copy(p[n:], block[at%blockSize:])
	}
	return n, nil
}

func (f *blockFile) block(offset int64) []byte {
	key := blockKey{f, offset}
	block, ok := f.blocks.held[key]
	if !ok && f.open() {
		block = make([]byte, blockSize)
		n, _ := f.content.ReadAt(block, offset)
		block = block[:n]
		f.blocks.put(key, block, blockSize)
	}
	return block
}

func (f *blockFile) open() bool {
	if f.content == nil && !f.failed {
		f.failed = true
		if n, err := f.cursor.Find(f.path); err == nil && n.Present() && n.Kind == snap.File {
			if content, err := n.Open(); err == nil {
				f.content, f.failed = content, false
			}
		}
	}
	return !f.failed
}

func (f *blockFile) close() {
	if f.content != nil {
		f.content.Close()
	}
}
