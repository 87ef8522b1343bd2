package portable

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/internal/storage/wire"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

// sampleEntry sets every field that is stored.
func sampleEntry() snap.Entry {
	return snap.Entry{
		Name: "n", Kind: snap.Dir, Gap: snap.Pending, Rest: snap.Outside, Torn: true, Sparse: true, Mode: 0o4755, UID: 1, GID: 2,
		Mtime: snap.Time{Sec: -3, Nsec: 4}, Size: 5, Target: "t", Rdev: 6, Xattrs: []snap.Xattr{{Name: "a", Value: "b"}},
		Digest: snap.Digest{7}, Stamp: snap.Stamp{Inode: 8, Ctime: snap.Time{Sec: 9, Nsec: 10}, Links: 11}, Ref: "r",
		Totals: snap.Totals{Counted: true, Files: 12},
	}
}

func TestEveryFieldIsStoredAndCompared(t *testing.T) {
	e := sampleEntry()
	if got, err := decodeNode(string(encodeNode([]snap.Entry{e}))); err != nil || !reflect.DeepEqual(got, []snap.Entry{e}) {
		t.Fatalf("got %+v, error %v", got, err)
	}
	for i := range reflect.TypeFor[snap.Entry]().NumField() {
		other := sampleEntry()
		if reflect.ValueOf(&other).Elem().Field(i).SetZero(); sameEntry(&e, &other) {
			t.Errorf("%s is not compared, or not set in the sample", reflect.TypeFor[snap.Entry]().Field(i).Name)
		}
	}
}

func TestNamesThatLeaveTheDirectoryAreRefused(t *testing.T) {
	for _, names := range [][]string{{""}, {"."}, {".."}, {"a/b"}, {"a", "a"}, {"b", "a"}} {
		var entries []snap.Entry
		for _, name := range names {
			entries = append(entries, snap.Entry{Name: name, Kind: snap.File})
		}
		if _, err := decodeNode(string(encodeNode(entries))); err == nil {
			t.Errorf("%q decodes", names)
		}
	}
}

// Unequal digests are taken to mean unequal bytes, so cuts must never move.
func TestChunksAreCutWhereTheFormatSays(t *testing.T) {
	data := make([]byte, 4<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	var lengths []int
	testenv.Must(t, new(reader).split(bytes.NewReader(data), int64(len(data)), fileChunks, func(blob []byte) error {
		lengths = append(lengths, len(blob))
		return nil
	}))
	if want := []int{748388, 532325, 889404, 657325, 884925, 481937}; !reflect.DeepEqual(lengths, want) {
		t.Fatalf("cut into %#v", lengths)
	}
}

func FuzzNode(f *testing.F) {
	f.Add(string(encodeNode([]snap.Entry{sampleEntry()})))
	f.Add("\xff\xff\xff\xff\x0f")
	f.Fuzz(func(t *testing.T, data string) {
		entries, err := decodeNode(data)
		if starts, indexErr := indexNode(data); (indexErr == nil) != (err == nil) || err == nil && len(starts) != len(entries) {
			t.Fatalf("indexed %d entries (%v), but decoded %d (%v)", len(starts), indexErr, len(entries), err)
		}
		if err != nil {
			return
		}
		if again, err := decodeNode(string(encodeNode(entries))); err != nil || !reflect.DeepEqual(entries, again) {
			t.Fatalf("%+v came back as %+v, error %v", entries, again, err)
		}
	})
}

func FuzzLayout(f *testing.F) {
	f.Add((&layout{data: []snap.Extent{{Offset: 4, Length: 4}}, chunks: []chunk{{pack.ID{1}, 4}}}).ref(), int64(10))
	f.Add(refClone+"NAME", int64(1))
	empty := &tree{store: Open("/nonexistent")}
	f.Fuzz(func(t *testing.T, ref string, size int64) {
		e := &snap.Entry{Kind: snap.File, Ref: ref, Size: max(size, 0)}
		if l, _ := layoutOf(e); strings.Contains(l.clone, "/") {
			t.Fatalf("a clone outside the store: %q", l.clone)
		}
		content, err := empty.File(e)
		if err != nil {
			return
		}
		defer content.Close()
		for _, extent := range content.Data() {
			if _, err := content.ReadAt(make([]byte, 1), extent.Offset); err == nil || errors.Is(err, io.EOF) {
				t.Fatalf("data came from an empty store, with error %v", err)
			}
		}
	})
}

// The checksum is added to each input, since a fuzzer would never get past it.
func FuzzHead(f *testing.F) {
	e := sampleEntry()
	seed, _ := wire.CheckCRC((&head{part: newPart("/p", snap.Copy, &e), token: "t", packs: []pack.Info{{Name: "n", Size: 1}}}).encode())
	decode := func(body []byte) *head { return decodeHead(wire.AppendCRC(bytes.Clone(body), 0)) }
	if decode(seed) == nil {
		f.Fatal("the seed does not reach the parser")
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, body []byte) {
		if h := decode(body); h != nil && !reflect.DeepEqual(h, decodeHead(h.encode())) {
			t.Fatalf("%+v does not come back", h)
		}
	})
}
