package pack

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func newStore(t testing.TB) *Store {
	dir := testenv.Dir(t)
	testenv.Must(t, os.Mkdir(filepath.Join(dir, "tmp"), 0o700))
	return Open(dir, filepath.Join(dir, "tmp"))
}

func reopen(s *Store) *Store { return Open(s.dir, s.tmp) }

// blobsOf returns n blobs, of which every other one can be compressed.
func blobsOf(seed byte, n, size int) (blobs [][]byte) {
	random := rand.NewChaCha8([32]byte{seed})
	for i := range n {
		blob := make([]byte, size)
		_, _ = random.Read(blob[:size-i%2*size/2])
		blobs = append(blobs, blob)
	}
	return blobs
}

func put(t testing.TB, s *Store, blobs [][]byte) (stored int64) {
	t.Helper()
	w := s.NewWriter()
	for _, blob := range blobs {
		n, err := w.Put(Sum(blob), blob, Compressed)
		testenv.Must(t, err)
		stored += n
	}
	testenv.Must(t, w.Commit())
	return stored
}

// lost counts the blobs that are reported as damaged, and fails on a wrong one.
func lost(t testing.TB, s *Store, blobs [][]byte) (n int) {
	t.Helper()
	for _, want := range blobs {
		got, err := s.Get(Sum(want), nil)
		if errors.Is(err, snap.ErrDamaged) {
			n++
		} else if err != nil || !bytes.Equal(got, want) {
			t.Fatalf("a blob came back wrong, with error %v", err)
		}
	}
	return n
}

func files(t testing.TB, s *Store, dir string) []string {
	paths, err := filepath.Glob(filepath.Join(s.dir, dir, "*"))
	testenv.Must(t, err)
	return paths
}

func TestABlobIsStoredOnce(t *testing.T) {
	s, blobs := newStore(t), blobsOf(1, 30, 1<<20) // More than fit into one pack.
	first := put(t, s, append(blobs, blobs...))
	size, err := s.Size()
	testenv.Must(t, err)
	if first > 24<<20 || size > first {
		t.Errorf("30 MiB, a quarter of it zeros, was charged %d bytes and takes %d", first, size)
	}
	if again := put(t, reopen(s), blobs); again != 0 || lost(t, reopen(s), blobs) != 0 {
		t.Errorf("storing them again took %d bytes", again)
	}
}

func TestManyCommitsLeaveFewFiles(t *testing.T) {
	s := newStore(t)
	stale := reopen(s)
	var all [][]byte
	for i := range 200 {
		blob := fmt.Appendf(nil, "blob %d", i)
		all = append(all, blob)
		put(t, s, [][]byte{blob})
		testenv.Must(t, s.Tidy(t.Context()))
		if n := lost(t, stale, all[:1]) + lost(t, stale, all[i:]); n != 0 {
			t.Fatal("a reader lost a blob to a merge")
		}
	}
	if n := len(files(t, s, packDir)); n > maxSmallPacks || lost(t, reopen(s), all) != 0 {
		t.Errorf("%d packs", n)
	}
}

func indexedStore(t *testing.T) (*Store, [][]byte) {
	s := newStore(t)
	var all [][]byte
	for i := range byte(maxLargeTables + 1) {
		blobs := blobsOf(i, 1500, 2000)
		put(t, s, blobs)
		all = append(all, blobs...)
	}
	testenv.Must(t, s.Tidy(t.Context()))
	if n := len(files(t, s, indexDir)); n != 1 {
		t.Fatalf("%d indexes", n)
	}
	return s, all
}

func flip(t testing.TB, path string, at int) {
	data, err := os.ReadFile(path)
	testenv.Must(t, err)
	data[(at+len(data))%len(data)] ^= 0x10
	testenv.Must(t, os.WriteFile(path, data, 0o600))
}

func TestDamageToAnIndexLosesNothing(t *testing.T) {
	s, all := indexedStore(t)
	for name, damage := range map[string]func(path string){
		"bucket":    func(path string) { flip(t, path, 5000) },
		"directory": func(path string) { flip(t, path, -20) },
		"length":    func(path string) { flip(t, path, -1) },
		"empty":     func(path string) { testenv.Must(t, os.Truncate(path, 0)) },
		"missing":   func(path string) { testenv.Must(t, os.Remove(path)) },
	} {
		damage(files(t, s, indexDir)[0])
		if n := lost(t, reopen(s), all); n != 0 {
			t.Errorf("%s: %d blobs lost", name, n)
		}
		testenv.Must(t, reopen(s).Reindex())
	}
}

func TestATruncatedPackIsNotBelievedThroughItsIndex(t *testing.T) {
	s, all := indexedStore(t)
	testenv.Must(t, os.Truncate(files(t, s, packDir)[0], 1<<20))
	s = reopen(s)
	missing := 0
	for _, blob := range all {
		has, err := s.Has(Sum(blob))
		if testenv.Must(t, err); !has {
			missing++
		}
	}
	if n := lost(t, s, all); n != missing || n == 0 || n >= 1500 {
		t.Errorf("%d blobs are lost, and Has denies %d", n, missing)
	}
}

func TestEveryFlippedByteIsFoundAndCostsAtMostOneBlob(t *testing.T) {
	s, blobs := newStore(t), blobsOf(1, 3, 60)
	put(t, s, blobs)
	path := files(t, s, packDir)[0]
	info, err := os.Stat(path)
	testenv.Must(t, err)
	for at := range int(info.Size()) {
		flip(t, path, at)
		sound, err := reopen(s).Sound(Info{info.Name(), info.Size()})
		if n := lost(t, reopen(s), blobs); n > 1 || sound || err != nil {
			t.Fatalf("byte %d: %d blobs lost, sound %t, error %v", at, n, sound, err)
		}
		flip(t, path, at)
	}
}

func TestADamagedBlobIsStoredAfresh(t *testing.T) {
	s, blobs := newStore(t), blobsOf(1, 3, 600)
	put(t, s, blobs)
	damaged, err := s.Packs()
	testenv.Must(t, err)
	flip(t, files(t, s, packDir)[0], 100)
	if put(t, s, blobs) == 0 || lost(t, reopen(s), blobs) != 0 {
		t.Fatal("the bad copy was taken for a good one")
	}
	testenv.Must(t, s.Salvage(t.Context(), damaged))
	if lost(t, reopen(s), blobs) != 0 || len(files(t, s, damagedDir)) != 1 {
		t.Fatal("salvage lost a blob, or did not set the pack aside")
	}
}

func TestAMoveKeepsJustWhatIsWanted(t *testing.T) {
	s, blobs := newStore(t), blobsOf(1, 10, 600)
	put(t, s, blobs)
	packs, err := s.Packs()
	testenv.Must(t, err)
	m := s.NewMove(packs)
	testenv.Must(t, m.Save(t.Context(), func(id ID) bool { return id == Sum(blobs[0]) }))
	testenv.Must(t, m.Finish())
	if lost(t, s, blobs[:1]) != 0 || lost(t, s, blobs[1:]) != 9 {
		t.Fatal("the wrong blobs are left")
	}
}

func samplePack(f *testing.F) []byte {
	s := newStore(f)
	put(f, s, blobsOf(1, 4, 200))
	data, err := os.ReadFile(files(f, s, packDir)[0])
	testenv.Must(f, err)
	return data
}

func FuzzTable(f *testing.F) {
	f.Add(samplePack(f))
	f.Add([]byte{0xff, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, data []byte) {
		table, err := readTable(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			return
		}
		if slots, _ := table.all(); len(slots)*slotSize > len(data) {
			t.Fatalf("%d slots from %d bytes", len(slots), len(data))
		}
	})
}

func FuzzScan(f *testing.F) {
	f.Add(samplePack(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, s := range scan(data) {
			if _, err := decodeChecked(nil, data[s.offset:s.offset+s.length], s.id); err != nil {
				t.Fatalf("scan found a record that does not decode: %v", err)
			}
		}
	})
}

// The checksum is left out here, since a fuzzer would never get past it.
func FuzzRecord(f *testing.F) {
	record, err := encodeRecord(nil, make([]byte, 1000), Compressed)
	testenv.Must(f, err)
	f.Add(record[recordHead:len(record)-4], uint32(1000))
	f.Fuzz(func(t *testing.T, stored []byte, plain uint32) {
		plain %= MaxBlob + 1
		record := binary.LittleEndian.AppendUint32(make([]byte, 4), plain)
		if blob, err := decodeRecord(nil, append(append(record, stored...), 0, 0, 0, 0)); err == nil && len(blob) != int(plain) {
			t.Fatalf("%d bytes for a length of %d", len(blob), plain)
		}
	})
}
