package pack

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/sys/durable"
)

// targetSize is the size at which a pack is closed. It bounds what collection
// must be able to write in order to free anything.
const targetSize = 16 << 20

// A Writer adds blobs, from any number of goroutines. They are safe, and can
// be read, only after Commit.
type Writer struct {
	store *Store
	used  atomic.Bool
	// allowsFast asks the store once.
	allowsFast func() bool
	mu         sync.Mutex
	open       *openPack
	// inFlight holds the blobs that are in no closed pack yet. For the others
	// only a prefix is kept, and a match is confirmed in the closed tables.
	inFlight map[ID]struct{}
	prefixes map[uint64]struct{}
	closed   []source
	err      error
}

type openPack struct {
	file  durable.Temp
	out   *bufio.Writer
	size  int64
	slots []slot
	// loose is set once it has a Fast record.
	loose bool
}

// NewWriter starts a writer, which the caller commits or closes.
func (s *Store) NewWriter() *Writer {
	allowsFast := sync.OnceValue(func() bool { return s.AllowFast != nil && s.AllowFast() })
	return &Writer{store: s, allowsFast: allowsFast, inFlight: map[ID]struct{}{}, prefixes: map[uint64]struct{}{}}
}

// Prefix returns the start of an ID, which is as good as random.
func Prefix(id ID) uint64 { return binary.LittleEndian.Uint64(id[:]) }

// Put adds a blob of 1 to MaxBlob bytes, unless it is there already, and
// returns how many bytes that took.
func (w *Writer) Put(id ID, blob []byte, compression Compression) (int64, error) {
	w.used.Store(true)
	has, err := w.store.hasSound(id)
	if has || err != nil {
		return 0, err
	}
	mine, err := w.claim(id)
	if !mine || err != nil {
		return 0, err
	}
	buf := records.Get().(*[]byte)
	defer records.Put(buf)
	record, err := encodeRecord(*buf, blob, compression)
	if err == nil && IsFast(record) && !w.allowsFast() {
		record, err = encodeRecord(record, blob, Compressed)
	}
	if err != nil {
		return 0, w.fail(err)
	}
	*buf = record
	return cost(record), w.append(id, record)
}

// Cost returns how many bytes Put would take.
func (w *Writer) Cost(id ID, blob []byte) (int64, error) {
	has, err := w.store.hasSound(id)
	if has || err != nil {
		return 0, err
	}
	record, err := encodeRecord(nil, blob, Compressed)
	return cost(record), err
}

// Overhead is what a blob costs besides its bytes: its record's frame, its slot
// in the pack's table, and that in an index.
const Overhead = recordOverhead + 2*slotSize

func cost(record []byte) int64 { return int64(len(record)) - recordOverhead + Overhead }

// claim reports whether the caller is the first to bring this blob.
func (w *Writer) claim(id ID) (bool, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, ok := w.inFlight[id]
	if ok {
		return false, w.err
	}
	_, ok = w.prefixes[Prefix(id)]
	if ok {
		for _, src := range w.closed {
			slots, err := src.find(&id)
			if len(slots) > 0 || err != nil {
				return false, err
			}
		}
	}
	w.inFlight[id] = struct{}{}
	return true, w.err
}

// fail remembers an error, since others may already rely on the lost blob.
func (w *Writer) fail(err error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil {
		w.err = err
	}
	return w.err
}

func (w *Writer) append(id ID, record []byte) error {
	full, err := w.write(id, record)
	if full != nil {
		err = w.close(full)
	}
	return w.fail(err)
}

// write returns the pack if it is now full, to be synced outside the lock.
func (w *Writer) write(id ID, record []byte) (*openPack, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.open == nil {
		file, err := durable.Create(w.store.tmp)
		if err != nil {
			return nil, err
		}
		w.open = &openPack{file: file, out: bufio.NewWriterSize(file.File, 256<<10)}
	}
	p := w.open
	if _, err := p.out.Write(record); err != nil {
		return nil, err
	}
	p.slots = append(p.slots, slot{id: id, offset: uint32(p.size), length: uint32(len(record))})
	p.size += int64(len(record))
	p.loose = p.loose || IsFast(record)
	if p.size+int64(len(p.slots))*slotSize < targetSize {
		return nil, nil
	}
	w.open = nil
	return p, nil
}

func (w *Writer) close(p *openPack) error {
	table := encodeTable(p.slots)
	_, err := p.out.Write(table)
	err = cmp.Or(err, p.out.Flush(), durable.MkdirAll(w.store.path(packDir)))
	if err != nil {
		p.file.Discard()
		return err
	}
	// The table is read through a descriptor of its own, which outlives a merge
	// of this pack by another process.
	size := p.size + int64(len(table))
	t, err := openTable(p.file.Name(), size)
	if err != nil {
		p.file.Discard()
		return err
	}
	name := NewName()
	if p.loose {
		name += looseSuffix
	}
	path := filepath.Join(w.store.dir, packDir, name)
	if err := p.file.Keep(path); err != nil {
		return err
	}
	if size >= targetSize {
		uncache(path, p.size)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = append(w.closed, source{table: t})
	for _, s := range p.slots {
		delete(w.inFlight, s.id)
		w.prefixes[Prefix(s.id)] = struct{}{}
	}
	return nil
}

// uncache drops the start of a synced file from the page cache. Full packs come in long runs
// that nobody is about to read. So they do not push out the user's files, and the next
// pack is written into the same memory, which in a virtual machine is much the faster.
func uncache(path string, length int64) {
	f, err := os.Open(path)
	if err == nil {
		defer f.Close()
		_ = unix.Fadvise(int(f.Fd()), 0, length, unix.FADV_DONTNEED) // It is only advice.
	}
}

// Commit makes every blob that was Put safe from a power cut, including those
// found in packs that another process has only just added.
func (w *Writer) Commit() error {
	defer w.Close()
	p := w.open
	if p != nil && w.err == nil {
		w.open = nil
		w.err = w.close(p)
	}
	if len(w.closed) > 0 {
		w.store.Refresh()
	} else if !w.used.Load() {
		return w.err
	}
	if w.err != nil {
		return w.err
	}
	return durable.SyncDir(w.store.path(packDir))
}

// Close drops what is not committed. Packs that are already closed stay, for
// the next attempt to use or for collection to remove.
func (w *Writer) Close() {
	if w.open != nil {
		w.open.file.Discard()
	}
	for _, src := range w.closed {
		f, ok := src.data.(*os.File)
		if ok {
			f.Close()
		}
	}
	w.open, w.closed = nil, nil
}
