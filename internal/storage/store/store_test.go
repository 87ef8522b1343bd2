package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/snapguard/snapguard/internal/storage/wire"
	"github.com/snapguard/snapguard/internal/sys/flock"
	"github.com/snapguard/snapguard/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func mkdir(path string) error { return os.Mkdir(path, 0o700) }

func made(t *testing.T) Store {
	s := At(filepath.Join(testenv.Dir(t), "store"))
	testenv.Must(t, errors.Join(s.Make(mkdir), s.Mark(FirstFormat), s.Seal(true)))
	return s
}

func TestFormat(t *testing.T) {
	s := made(t)
	for text, want := range map[string]State{"snapguard store format 1\n": Ready, "snapguard store format 2\n": Ready, "snapguard store format 0\n": Unmarked, "": Unmarked, "snapgu\x00rd store format 1\n": Unmarked} {
		testenv.Must(t, s.Write(formatFile, []byte(text)))
		if got, err := s.Check(); got != want || err != nil {
			t.Errorf("%q: state %d, error %v", text, got, err)
		}
	}
	testenv.Must(t, s.Write(formatFile, []byte("snapguard store format 3\nwith more\n")))
	if _, err := s.Check(); !errors.Is(err, ErrNewer) {
		t.Errorf("a newer format: %v", err)
	}
}

func TestADirectoryWithOtherFilesIsRefused(t *testing.T) {
	dir := testenv.Dir(t)
	testenv.Must(t, os.WriteFile(filepath.Join(dir, "thesis"), nil, 0o600))
	err := At(dir).Make(mkdir)
	if entries, _ := os.ReadDir(dir); err == nil || len(entries) != 1 {
		t.Fatalf("error %v, and %d entries", err, len(entries))
	}
}

func TestNewReadersDoNotStarveACollector(t *testing.T) {
	s := made(t)
	reader, err := s.Share(t.Context())
	testenv.Must(t, err)
	got := make(chan *flock.Lock)
	go func() {
		lock, err := s.Exclusive(t.Context())
		if err != nil {
			t.Error(err)
		}
		got <- lock
	}()
	testenv.Eventually(t, "the gate to close", func() bool { return flock.Held(s.Path(gateLock)) })
	reader.Release()
	collector := <-got
	brief, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := s.Share(brief); !errors.Is(err, flock.ErrBusy) {
		t.Fatalf("a reader beside a collector: %v", err)
	}
	collector.Release()
}

func TestSessionsAreLiveWhileHeld(t *testing.T) {
	s := made(t)
	release, err := s.HoldSession(t.Context(), "held")
	testenv.Must(t, errors.Join(err, os.WriteFile(s.Path(sessionDir, "dead"), nil, 0o600)))
	if live := s.LiveSessions(); len(live) != 1 || !live["held"] {
		t.Errorf("live: %v", live)
	}
	s.SweepSessions()
	release()
	if left, _ := os.ReadDir(s.Path(sessionDir)); len(left) != 0 {
		t.Errorf("left: %v", left)
	}
}

// The checksum is added to each input, since a fuzzer would never get past it.
func FuzzIntent(f *testing.F) {
	seed, _ := wire.CheckCRC((&Intent{"restore", "id", []string{"/a"}, time.Unix(1, 2)}).encode())
	decode := func(body []byte) (Intent, bool) { return decodeIntent(wire.AppendCRC(slices.Clone(body), 0)) }
	if _, ok := decode(seed); !ok {
		f.Fatal("the seed does not reach the parser")
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, body []byte) {
		if first, ok := decode(body); ok {
			if second, ok := decodeIntent(first.encode()); !ok || !reflect.DeepEqual(first, second) {
				t.Fatalf("%+v came back as %+v", first, second)
			}
		}
	})
}
