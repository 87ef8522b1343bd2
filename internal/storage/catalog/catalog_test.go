package catalog

import (
	"errors"
	"os"
	"reflect"
	"sync"
	"testing"
	"time"

	"github.com/snapguard/snapguard/internal/storage/wire"
	"github.com/snapguard/snapguard/snap"
)

// must is not testenv's, which builds only on Linux.
func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sample sets every field.
func sample() snap.Snapshot {
	return snap.Snapshot{
		Time: time.Unix(1_800_000_000, 5), Trigger: snap.Checkpoint, Label: "l\xff", Pinned: true,
		Session: snap.Session{ID: "session", Workspace: "/w", Command: []string{"a", ""}, Began: time.Unix(7, 0)},
		Step:    snap.Step{Prompt: "p", Tool: "t", Call: "c", Number: 2, Continues: true, Missed: 1, Hooked: true, PromptNumber: 3, Dir: "/w/d", OnlyNamed: true, Irreversible: "dropdb"},
		Began:   time.Unix(9, 1), Named: []string{"/w/*.go", "/\xff"}, SavedLate: []string{"/h/notes"},
		Reversal: snap.Reversal{Kind: snap.ByUndo, Source: "from", Undone: []snap.ID{"a", "b"}, Partial: true, AgentOnly: true, Finished: time.Unix(8, 2)},
		Moves:    []snap.Move{{Old: "/v", New: "/w"}},
		Roots: []snap.Root{{Path: "/w", Role: snap.Workspace, Identity: snap.Identity{Inode: 1, Born: 2, Handle: "h"}, Parts: []snap.Part{{
			Origin: "/v/m", Renames: "/a\x00/b\x00",
			Path: "/w/m", Backend: snap.Copy, Mount: true, Ref: magic, Digest: snap.Digest{1}, Gone: 3, Fallback: "f",
			Totals: snap.Totals{Counted: true, Files: 1, Bytes: 2, Gaps: 3, Mounts: 4, Pending: 5, PendingBytes: 6, Volatile: 7},
		}}}},
	}
}

func filled(t testing.TB, n int) (Catalog, []snap.Snapshot) {
	c := In(t.TempDir())
	must(t, c.Create(t.Context()))
	snapshots := make([]snap.Snapshot, n)
	for i := range snapshots {
		snapshots[i] = sample()
		must(t, c.Add(t.Context(), &snapshots[i]))
	}
	return c, snapshots
}

func expect(t *testing.T, c Catalog, want []snap.Snapshot) {
	t.Helper()
	got, err := In(c.dir).Read()
	if must(t, err); !reflect.DeepEqual(got, Contents{Snapshots: want}) {
		t.Fatalf("got  %+v\nwant %+v", got, want)
	}
}

func TestAddAmendUpdate(t *testing.T) {
	c, want := filled(t, 3)
	expect(t, c, want)
	must(t, c.Amend(t.Context(), want[1].ID, func(s *snap.Snapshot) { s.Label = "new" }))
	want[1].Label = "new"
	expect(t, c, want)
	_, err := c.Update(t.Context(), func(c *Contents) (bool, error) { c.Snapshots = c.Snapshots[1:]; return true, nil })
	must(t, err)
	expect(t, c, want[1:])
	if err := c.Amend(t.Context(), want[0].ID, func(*snap.Snapshot) {}); !errors.Is(err, ErrNotFound) {
		t.Fatalf("amending a dropped snapshot: %v", err)
	}
}

func TestAnyDamageToOneCopyLosesNothing(t *testing.T) {
	c, want := filled(t, 2)
	for _, path := range c.copies() {
		data, err := os.ReadFile(path)
		must(t, err)
		for at := range data {
			must(t, os.WriteFile(path, data[:at], 0o600))
			expect(t, c, want)
			data[at] ^= 4
			must(t, os.WriteFile(path, data, 0o600))
			expect(t, c, want)
			data[at] ^= 4
		}
		must(t, os.Remove(path))
		expect(t, c, want)
		mended, err := c.Update(t.Context(), func(*Contents) (bool, error) { return false, nil })
		if _, missing := os.Stat(path); !mended || err != nil || missing != nil {
			t.Fatalf("mended %t, errors %v and %v", mended, err, missing)
		}
	}
}

func TestDamageToBothCopiesIsReported(t *testing.T) {
	c, want := filled(t, 3)
	for _, path := range c.copies() {
		data, err := os.ReadFile(path)
		must(t, err)
		data[len(data)/2] ^= 1
		must(t, os.WriteFile(path, data, 0o600))
	}
	added := sample()
	must(t, c.Add(t.Context(), &added))
	got, err := In(c.dir).Read()
	if must(t, err); !reflect.DeepEqual(got, Contents{[]snap.Snapshot{want[0], want[2], added}, 1}) {
		t.Fatalf("got %+v", got)
	}
	for _, path := range c.copies() {
		must(t, os.Remove(path))
	}
	if _, err := In(c.dir).Read(); !errors.Is(err, snap.ErrDamaged) {
		t.Fatalf("with no copy: %v", err)
	}
}

func TestAKilledRewriteDoesNotBringBackWhatItDropped(t *testing.T) {
	c, want := filled(t, 2)
	old, err := os.ReadFile(c.copies()[1])
	must(t, err)
	_, err = c.Update(t.Context(), func(c *Contents) (bool, error) { c.Snapshots = c.Snapshots[:1]; return true, nil })
	must(t, errors.Join(err, os.WriteFile(c.copies()[1], old, 0o600)))
	expect(t, c, want[:1])
}

func TestWritersAtOnce(t *testing.T) {
	c, _ := filled(t, 0)
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() {
			for range 5 {
				s := sample()
				if err := c.Add(t.Context(), &s); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	if got, err := In(c.dir).Read(); err != nil || len(got.Snapshots) != 40 || got.Lost != 0 {
		t.Fatalf("%d snapshots, %d lost, error %v", len(got.Snapshots), got.Lost, err)
	}
}

func FuzzLog(f *testing.F) {
	f.Add(encodeLog(1, Contents{Snapshots: []snap.Snapshot{sample()}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		frames, _ := split(data)
		if contents, _, _ := replay(merge(frames, nil)); len(contents.Snapshots)*frameHead > len(data) {
			t.Fatalf("%d snapshots from %d bytes", len(contents.Snapshots), len(data))
		}
	})
}

// FuzzFrames reaches what the checksums shield from FuzzLog: each input is a frame's body.
func FuzzFrames(f *testing.F) {
	s := sample()
	record := wire.Writer{0}
	encodeSnapshot(&record, &s)
	f.Add([]byte{1, 0}, []byte(record), uint64(1), uint64(2))
	f.Fuzz(func(t *testing.T, header, record []byte, first, second uint64) {
		var data []byte
		for _, one := range []struct {
			number uint64
			body   []byte
		}{{0, header}, {first, record}, {second, record}} {
			data = appendFrame(data, 1, one.number, func(w *wire.Writer) { *w = append(*w, one.body...) })
		}
		frames, clean := split(data)
		if !clean || len(frames) != 3 {
			t.Fatalf("%d frames, clean %t", len(frames), clean)
		}
		if contents, _, _ := replay(merge(frames, nil)); len(contents.Snapshots) > 2 {
			t.Fatalf("%d snapshots from two records", len(contents.Snapshots))
		}
	})
}

func TestAnUnknownExtensionIsPassedOver(t *testing.T) {
	var w wire.Writer
	want := sample()
	encodeSnapshot(&w, &want)
	w.Uint(99)
	w.String("of a later release")
	var got snap.Snapshot
	r := wire.NewReader(string(w))
	decodeSnapshot(&r, &got)
	if r.Err() != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v and %v, want %+v", got, r.Err(), want)
	}
}

func FuzzRecord(f *testing.F) {
	var w wire.Writer
	s := sample()
	encodeSnapshot(&w, &s)
	f.Add(string(w))
	f.Fuzz(func(t *testing.T, data string) {
		var first, second snap.Snapshot
		r := wire.NewReader(data)
		if decodeSnapshot(&r, &first); r.Err() != nil {
			return
		}
		var w wire.Writer
		encodeSnapshot(&w, &first)
		r = wire.NewReader(string(w))
		if decodeSnapshot(&r, &second); !reflect.DeepEqual(first, second) {
			t.Fatalf("%+v came back as %+v", first, second)
		}
	})
}

func TestAReaderSeesWhatAnotherProcessWrote(t *testing.T) {
	writer, _ := filled(t, 1)
	reader := In(writer.dir)
	pinned := func() (pins []bool) {
		contents, err := reader.Read()
		must(t, err)
		for _, s := range contents.Snapshots {
			pins = append(pins, s.Pinned)
		}
		return pins
	}
	first, s := pinned(), sample()
	must(t, writer.Add(t.Context(), &s))
	second := pinned()
	// Of the same length as before.
	_, err := writer.Update(t.Context(), func(c *Contents) (bool, error) { c.Snapshots[0].Pinned = false; return true, nil })
	must(t, err)
	if got := [][]bool{first, second, pinned()}; !reflect.DeepEqual(got, [][]bool{{true}, {true, true}, {false, true}}) {
		t.Fatalf("pins: %v", got)
	}
}
