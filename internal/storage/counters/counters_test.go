package counters

import (
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/snap"
)

var noon = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)

func read(t *testing.T, f File) Counts {
	t.Helper()
	c, err := f.Read()
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestWritersAtOnceLoseNoCount(t *testing.T) {
	f := In(t.TempDir())
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			for range 5 {
				f.Snapshot(snap.Manual, OK, noon, 2*time.Second, "/a\xff")
			}
		})
	}
	writers.Wait()
	c := read(t, f)
	want := Durations{Buckets: [...]uint64{0, 0, 0, 0, 20, 20, 20, 20, 20}, Count: 20, Seconds: 40}
	if c.Snapshots[snap.Manual][OK] != 20 || c.Durations != want {
		t.Errorf("got %+v", c)
	}
	if !c.LastSuccess("/a\xff").Equal(noon) || !c.LastSuccess("/a\xfe").IsZero() {
		t.Errorf("successes: %v", c.Successes)
	}
}

func TestOldestRootsAreForgotten(t *testing.T) {
	f := In(t.TempDir())
	for i := range maxListed + 1 {
		f.Snapshot(snap.Manual, OK, noon.Add(time.Duration(i)*time.Second), 0, fmt.Sprint("/", i))
	}
	if c := read(t, f); len(c.Successes) != maxListed || !c.LastSuccess("/0").IsZero() {
		t.Errorf("%d roots, and /0 at %v", len(c.Successes), c.LastSuccess("/0"))
	}
}

func TestDamageStartsAgainFromZero(t *testing.T) {
	f := In(t.TempDir())
	f.Restore(OK)
	f.Restore(OK)
	whole, err := os.ReadFile(f.path)
	if err != nil {
		t.Fatal(err)
	}
	for i := range whole {
		flipped := append([]byte(nil), whole...)
		flipped[i] ^= 1
		for _, data := range [][]byte{flipped, whole[:i]} {
			if err := os.WriteFile(f.path, data, 0o600); err != nil {
				t.Fatal(err)
			}
			f.Restore(OK)
			if got := read(t, f).Restores[OK]; got != 1 {
				t.Fatalf("%d restores after %q", got, data)
			}
		}
	}
}

func TestStoppedHolderBlocksNobody(t *testing.T) {
	f := In(t.TempDir())
	held, _, err := f.open(os.O_RDWR|os.O_CREATE, unix.LOCK_EX)
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	f.Restore(OK)
	if _, err := f.Read(); err == nil {
		t.Error("a tally that could not be read was given as zero")
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"Snapshots":{"manual":null},"Restores":null}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		c := decode(fmt.Appendf(nil, "%s\n%s", line, checksum(line)))
		if c.Snapshots == nil || c.Restores == nil || c.Successes == nil {
			t.Fatalf("nil map in %+v", c)
		}
	})
}
