package portable

import (
	"errors"
	"io"
	"os"
	"slices"
	"testing"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/snap"
)

// A copier is a Receiver that writes straight into another store.
type copier struct {
	from, to *Store
	writer   *pack.Writer
	// offered counts the bytes of files.
	offered int64
}

func (c *copier) Get(id pack.ID, buf []byte) ([]byte, error) { return c.to.packs.Get(id, buf) }

func (c *copier) Offer(id pack.ID, length int64, blob []byte, compression pack.Compression) (err error) {
	if compression == pack.Compressed {
		c.offered += length
	}
	if blob == nil {
		unread := c.from.packs.Record(id, func(record []byte) { err = c.writer.Receive(id, record) })
		return errors.Join(unread, err)
	}
	_, err = c.writer.Put(id, blob, compression)
	return err
}

// copyTo runs an export, and checks what it gives in full.
func (l lab) copyTo(to lab, export func(*Exporter) (snap.Part, error)) (_ snap.Part, offered int64) {
	l.Helper()
	testenv.Must(l, os.MkdirAll(to.store.path(tmpDir), 0o700))
	c := &copier{from: l.store, to: to.store, writer: to.store.packs.NewWriter()}
	part, err := export(l.store.Exchange().NewExporter(l.Context(), c))
	testenv.Must(l, errors.Join(err, c.writer.Commit()))
	testenv.Must(l, to.store.Exchange().Check(l.Context(), part, snap.Part{}))
	return part, c.offered
}

func (l lab) top(part snap.Part) snap.Node {
	top, err := l.store.Open(part)
	testenv.Must(l, err)
	return top
}

// A directory on disk is read just as a native snapshot is.
func TestEveryBackendsTreeIsExportedAsACaptureWouldStoreIt(t *testing.T) {
	for seed := range uint64(2) {
		l := newLab(t)
		treecmp.Populate(t, l.root, seed, 50)
		l.write("large", noise(1, 3<<20))
		for _, backend := range []snap.BackendName{snap.Copy, snap.Btrfs} {
			to := newLab(t)
			var base snap.Part
			for round := range 2 {
				l.write("edited", noise(byte(round), 10))
				captured, _ := l.capture(backends.Request{})
				part, top := captured, l.top(captured)
				if backend != snap.Copy {
					var err error
					part = snap.Part{Path: l.root, Backend: backend}
					top, err = dirtree.Open(dirtree.Options{Path: l.root})
					testenv.Must(t, err)
				}
				copied, offered := l.copyTo(to, func(x *Exporter) (snap.Part, error) { return x.Export(part, top, base) })
				if copied.Digest != captured.Digest || round == 1 && offered >= 3<<20 {
					t.Errorf("seed %d, %s, round %d: %d bytes were offered for %+v, want %+v", seed, backend, round, offered, copied.Totals, captured.Totals)
				}
				base = copied
			}
		}
	}
}

// edited returns a part with one entry changed.
func (l lab) edited(part snap.Part, names []string, change func(*snap.Entry)) snap.Part {
	w, err := l.store.NewRewriter()
	testenv.Must(l, err)
	edit := new(Edit)
	edit.At(names).Replace = func(e snap.Entry) snap.Entry {
		change(&e)
		return e
	}
	part, err = w.Part(l.Context(), part, edit)
	testenv.Must(l, errors.Join(err, w.Commit()))
	return part
}

func TestACloneIsExportedAsACopy(t *testing.T) {
	l, to := newLab(t), newLab(t)
	l.write("d/large", noise(1, 2<<20))
	captured, _ := l.capture(backends.Request{})
	testenv.Must(t, errors.Join(os.Mkdir(l.store.path(cloneDir), 0o700), os.WriteFile(l.store.path(cloneDir, "X"), []byte(noise(1, 2<<20)), 0o600)))
	cloned := l.edited(captured, []string{"d", "large"}, (&layout{clone: "X"}).describe)
	if l.store.Exchange().Check(t.Context(), cloned, snap.Part{}) == nil {
		t.Error("a clone passed")
	}
	var base snap.Part
	for _, want := range []int64{2 << 20, 0} {
		copied, offered := l.copyTo(to, func(x *Exporter) (snap.Part, error) { return x.Export(cloned, l.top(cloned), base) })
		if base = copied; copied.Digest != captured.Digest || offered != want {
			t.Errorf("%d bytes were offered for %+v", offered, copied)
		}
	}
}

func TestOnlySomeGapsMayBeFilledIn(t *testing.T) {
	l, to := newLab(t), newLab(t)
	for _, name := range []string{"d/pending", "d/large", "d/excluded", "d/held"} {
		l.write(name, name)
	}
	whole, _ := l.capture(backends.Request{})
	earlier := whole
	for name, why := range map[string]snap.Reason{"pending": snap.Pending, "large": snap.TooLarge, "excluded": snap.Excluded} {
		earlier = l.edited(earlier, []string{"d", name}, func(e *snap.Entry) { markGap(e, why) })
	}
	check := func(in lab, parts ...snap.Part) error {
		return in.store.Exchange().CheckCompletes(t.Context(), []snap.Part{earlier}, parts)
	}
	for name, change := range map[string]func(*snap.Entry){
		"held":  func(e *snap.Entry) { e.Stamp.Inode++ },
		"large": func(e *snap.Entry) { e.Gap, e.Size = 0, 0 },
		"new":   func(e *snap.Entry) { e.Kind = snap.FIFO },
	} {
		if check(l, l.edited(earlier, []string{"d", name}, change)) == nil {
			t.Errorf("a change to %s passed", name)
		}
	}
	if check(l, whole) == nil || check(l, earlier, snap.Part{Path: l.path("d/held")}) == nil || check(l) == nil {
		t.Error("an excluded file, a part that hides a file, or no part at all passed")
	}
	testenv.Must(t, check(l, earlier, snap.Part{Path: l.path("d/pending/mount")}))

	// The sender has forgotten a file meanwhile.
	own := l.edited(whole, []string{"d", "held"}, func(e *snap.Entry) { markGap(e, snap.Excluded) })
	l.copyTo(to, func(x *Exporter) (snap.Part, error) { return x.Export(earlier, l.top(earlier), snap.Part{}) })
	completed, _ := l.copyTo(to, func(x *Exporter) (snap.Part, error) { return x.Complete(own, l.top(own), earlier, snap.Part{}) })
	testenv.Must(t, check(to, completed))
	to.root = l.root
	to.expect(completed, map[string]string{"d/pending": "d/pending", "d/large": "d/large", "d/excluded": "<excluded>", "d/held": "d/held"})
}

// endless is a directory that holds itself.
type endless struct{}

func (endless) Entries() []snap.Entry                  { return []snap.Entry{{Name: "d", Kind: snap.Dir}} }
func (endless) Dir(*snap.Entry) (snap.Tree, error)     { return endless{}, nil }
func (endless) File(*snap.Entry) (snap.Content, error) { return nil, io.EOF }
func (endless) Close()                                 {}

func TestWhatIsPastTheLimitsBecomesAGap(t *testing.T) {
	l := newLab(t)
	part, _ := l.copyTo(newLab(t), func(x *Exporter) (snap.Part, error) {
		return x.Export(snap.Part{Path: "/d", Backend: snap.ZFS}, snap.Node{Entry: &endless{}.Entries()[0], In: endless{}}, snap.Part{})
	})
	if part.Totals.Gaps != 1 {
		t.Errorf("got %+v", part.Totals)
	}
}

func FuzzNodeReader(f *testing.F) {
	f.Add(encodeNode([]snap.Entry{{Name: "a", Kind: snap.File, Xattrs: []snap.Xattr{{Name: "n"}}}, {Name: "b", Kind: snap.Dir, Ref: "c"}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		l := layout{chunks: []chunk{{length: int64(len(data))}}}
		node, err := openNode(func(pack.ID, []byte) ([]byte, error) { return slices.Clone(data), nil }, &snap.Entry{Kind: snap.Dir, Ref: l.ref()}, maxNode)
		var got []snap.Entry
		for err == nil && node.next() {
			got = append(got, node.entry)
		}
		if err != nil || node.err() != nil {
			return
		}
		want, err := decodeNode(string(data))
		if err != nil || !slices.EqualFunc(got, want, func(a, b snap.Entry) bool { return sameEntry(&a, &b) }) {
			t.Errorf("a vault reads %+v, and a restore %+v, %v", got, want, err)
		}
	})
}
