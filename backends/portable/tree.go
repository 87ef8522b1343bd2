package portable

import (
	"hash/fnv"
	"io"
	"sort"
	"sync"

	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/internal/storage/wire"
	"github.com/snapguard/snapguard/snap"
)

// Open implements backends.Backend.
func (s *Store) Open(part snap.Part) (snap.Node, error) {
	top, err := topOf(part)
	// Inode numbers are unique only within a part, so each gets its own device.
	device := fnv.New64a()
	device.Write([]byte(part.Path))
	top.Stamp.Device = device.Sum64()
	return snap.Node{Entry: top, In: &tree{store: s}}, snap.At(part.Path, err)
}

// A tree is a stored directory.
type tree struct {
	store   *Store
	entries []snap.Entry
}

// blobs holds buffers for blobs that are being read.
var blobs = sync.Pool{New: func() any { return new([]byte) }}

func (t *tree) Entries() []snap.Entry { return t.entries }
func (t *tree) Close()                {}

// DropEntries frees the listing. Children can still be opened, by copies of their entries.
func (t *tree) DropEntries() { t.entries = nil }

func (t *tree) Dir(e *snap.Entry) (snap.Tree, error) {
	l, err := layoutOf(e)
	if err != nil {
		return nil, err
	}
	entries, err := t.store.entriesOf(e, l)
	if err != nil {
		return nil, err
	}
	return &tree{t.store, entries}, nil
}

func (s *Store) entriesOf(dir *snap.Entry, l layout) ([]snap.Entry, error) {
	decode := func(node string) ([]snap.Entry, error) {
		entries, err := decodeNode(node)
		for i := range entries {
			entries[i].Stamp.Device = dir.Stamp.Device
		}
		return entries, err
	}
	if l.nodeSize() < wideNode {
		node, err := s.readNode(l)
		if err != nil {
			return nil, err
		}
		return decode(wire.Share(node))
	}
	node, err := s.readWide(dir, l)
	if err != nil {
		return nil, err
	}
	return s.wide.entries.get(wideKey{dir.Ref, dir.Stamp.Device}, func() ([]snap.Entry, error) { return decode(node) })
}

// maxNodeGuess bounds the memory that is set aside on the word of a reference alone.
const maxNodeGuess = 64 << 20

func (s *Store) readNode(l layout) (node []byte, err error) {
	buf := blobs.Get().(*[]byte)
	defer blobs.Put(buf)
	node = make([]byte, 0, max(0, min(l.nodeSize(), maxNodeGuess)))
	for _, c := range l.chunks {
		*buf, err = s.packs.Get(c.id, *buf)
		if err != nil {
			return nil, err
		}
		node = append(node, *buf...)
	}
	return node, nil
}

func (t *tree) File(e *snap.Entry) (snap.Content, error) {
	l, err := layoutOf(e)
	if err != nil {
		return nil, err
	}
	if l.clone != "" {
		return t.store.openClone(l.clone, e.Size)
	}
	c := &content{packs: t.store.packs, size: e.Size, layout: l, loaded: -1, buf: blobs.Get().(*[]byte)}
	var sum int64
	for _, extent := range l.data {
		c.dataStarts = append(c.dataStarts, sum)
		sum += extent.Length
	}
	sum = 0
	for _, ch := range l.chunks {
		c.chunkStarts = append(c.chunkStarts, sum)
		sum += ch.length
	}
	return c, nil
}

// A content is a stored file. The starts are positions in its data, which is
// the file without its holes.
type content struct {
	layout
	packs                   *pack.Store
	size                    int64
	dataStarts, chunkStarts []int64
	loaded                  int
	buf                     *[]byte
}

func (c *content) Data() []snap.Extent { return c.data }

func (c *content) Close() error {
	if c.buf != nil {
		blobs.Put(c.buf)
		c.buf = nil
	}
	return nil
}

func (c *content) Check() error {
	for _, ch := range c.chunks {
		if err := c.packs.Check(ch.id); err != nil {
			return err
		}
	}
	return nil
}

func (c *content) ReadAt(p []byte, offset int64) (done int, err error) {
	for done < len(p) {
		at := offset + int64(done)
		if at >= c.size {
			return done, io.EOF
		}
		room := p[done:]
		i := sort.Search(len(c.data), func(i int) bool { return c.data[i].Offset+c.data[i].Length > at })
		if i == len(c.data) || c.data[i].Offset > at {
			holeEnd := c.size
			if i < len(c.data) {
				holeEnd = c.data[i].Offset
			}
			room = room[:min(int64(len(room)), holeEnd-at)]
			clear(room)
			done += len(room)
			continue
		}
		into := at - c.data[i].Offset
		rest, err := c.from(c.dataStarts[i] + into)
		if err != nil {
			return done, err
		}
		done += copy(room, rest[:min(int64(len(rest)), c.data[i].Length-into)])
	}
	return done, nil
}

// from returns the data from a position to the end of its chunk.
func (c *content) from(position int64) ([]byte, error) {
	i := sort.Search(len(c.chunks), func(i int) bool { return c.chunkStarts[i] > position }) - 1
	if i != c.loaded {
		c.loaded = -1
		blob, err := c.packs.Get(c.chunks[i].id, *c.buf)
		if err != nil {
			return nil, err
		}
		if int64(len(blob)) != c.chunks[i].length {
			return nil, errChunkLength
		}
		*c.buf, c.loaded = blob, i
	}
	return (*c.buf)[position-c.chunkStarts[i]:], nil
}
