package portable

import (
	"bytes"
	"testing"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/internal/sys/durable"
	"github.com/snapguard/snapguard/internal/testing/testenv"
)

// looseStore has a loose pack for each of the blobs that it returns.
func looseStore(t *testing.T) (s *Store, ids []pack.ID) {
	s = Open(testenv.Dir(t))
	s.packs.AllowFast = func() bool { return true }
	testenv.Must(t, durable.MkdirAll(s.path(tmpDir)))
	for i := range byte(3) {
		blob, w := bytes.Repeat([]byte{i}, 1000), s.packs.NewWriter()
		_, err := w.Put(pack.Sum(blob), blob, pack.Fast)
		testenv.Must(t, err)
		testenv.Must(t, w.Commit())
		ids = append(ids, pack.Sum(blob))
	}
	return s, ids
}

func TestRepackingResumesAndKeepsHeadsTrusted(t *testing.T) {
	s, _ := looseStore(t)
	dir := testenv.Dir(t)
	_, _, err := s.Capture(t.Context(), backends.Request{Path: dir})
	testenv.Must(t, err)
	for left := 2; left >= 0; left-- {
		asked := 0
		testenv.Must(t, s.Repack(t.Context(), pack.Effort{Workers: 1}, new(backends.Progress), func() bool { asked++; return asked == 1 }))
		loose, err := s.packs.Loose()
		testenv.Must(t, err)
		if trusted := s.packs.Holds(s.readHead(hashOf(dir)).packs); len(loose) != left || !trusted {
			t.Fatalf("%d loose packs, want %d; the head is trusted: %t", len(loose), left, trusted)
		}
	}
}

func TestRepackingDoesNotBringBackWhatWasCollectedMeanwhile(t *testing.T) {
	s, ids := looseStore(t)
	loose, err := s.packs.Loose()
	testenv.Must(t, err)
	repacker, err := s.packs.NewRepacker(pack.Effort{Workers: 1})
	testenv.Must(t, err)
	move, err := repacker.Prepare(t.Context(), loose[0])
	testenv.Must(t, err)
	testenv.Must(t, s.packs.NewMove(loose).Finish())
	testenv.Must(t, s.replacePack(t.Context(), loose[0], move))
	for _, id := range ids {
		if has, err := s.packs.Has(id); has || err != nil {
			t.Fatalf("a blob is back: %t, error %v", has, err)
		}
	}
}
