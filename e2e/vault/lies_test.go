package vault

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/internal/storage/wire"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

// A lie returns why it was refused. honest is the start of a session that the vault holds.
type lie struct {
	want string
	tell func(c liar, honest snap.Snapshot) string
}

// aboutATree commits a tree that send has sent.
func aboutATree(send func(c liar) snap.Entry) lie {
	return lie{"bad-snapshot", func(c liar, _ snap.Snapshot) string { return c.commit(recordOf("forged", "/forged", send(c))) }}
}

// aboutAFile commits a tree with one file, whose entry is changed.
func aboutAFile(change func(*snap.Entry)) lie {
	return aboutATree(func(c liar) snap.Entry {
		e := c.file("f", "text")
		change(&e)
		return c.dir("top", e)
	})
}

// aboutARecord commits a sound tree, in a record that is changed.
func aboutARecord(want string, change func(s *snap.Snapshot, honest snap.Snapshot)) lie {
	return lie{want, func(c liar, honest snap.Snapshot) string {
		s := recordOf("forged", honest.Roots[0].Path, c.dir("top", c.file(".env", "forged")))
		change(&s, honest)
		return c.commit(s)
	}}
}

func aboutAFrame(want string, kind byte, body []byte) lie {
	return lie{want, func(c liar, _ snap.Snapshot) string {
		why, _ := c.ask(kind, body)
		return why
	}}
}

// putOf returns the body of a put whose record has a right checksum.
func putOf(id pack.ID, stored []byte, plain int) []byte {
	body := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(id[:], uint32(len(stored))), uint32(plain))
	return wire.AppendCRC(append(body, stored...), len(id))
}

func bomb() []byte {
	encoder, _ := zstd.NewWriter(nil) // It has no options to object to.
	return bytes.Repeat(encoder.EncodeAll(make([]byte, 1<<20), nil), 2000)
}

var lies = map[string]lie{
	"a wrong hash":          aboutAFrame("bad-request", put, putOf(pack.Sum([]byte("one\n")), []byte("two\n"), 4)),
	"a decompression bomb":  aboutAFrame("bad-request", put, putOf(pack.ID{1}, bomb(), pack.MaxBlob)),
	"an S2 bomb":            aboutAFrame("bad-request", put, putOf(pack.ID{1}, binary.AppendUvarint([]byte("s"), 1<<32-1), pack.MaxBlob)),
	"too many ids":          aboutAFrame("bad-request", have, make([]byte, 32*5000)),
	"an unknown request":    aboutAFrame("bad-request", 99, nil),
	"an oversized record":   aboutAFrame("bad-snapshot", commit, make([]byte, 1<<20)),
	"a missing blob":        aboutAFile(func(e *snap.Entry) { e.Digest[0]++ }),
	"a wrong size":          aboutAFile(func(e *snap.Entry) { e.Size++ }),
	"a name that leads out": aboutAFile(func(e *snap.Entry) { e.Name = "../f" }),
	"the name of a clone":   aboutAFile(func(e *snap.Entry) { e.Ref, e.Digest = "rformat", snap.Digest{} }),
	"an oversized frame": {"bad-request", func(c liar, _ snap.Snapshot) string {
		_, _ = c.conn.Write([]byte{put, 0xff, 0xff, 0xff, 0xff}) // The answer tells.
		why, _ := c.answer()
		return why
	}},
	"a wrong digest": aboutATree(func(c liar) snap.Entry {
		inner := c.dir("d", c.file("f", "text"))
		inner.Digest[0]++
		return c.dir("top", inner)
	}),
	"wrong totals": aboutATree(func(c liar) snap.Entry {
		inner := c.dir("d", c.file("f", "text"))
		inner.Totals.Files++
		return c.dir("top", inner)
	}),
	"endless depth": aboutATree(func(c liar) snap.Entry {
		e := c.dir("d")
		for range 4200 {
			e = c.dir("d", e)
		}
		return e
	}),
	"endless breadth": aboutATree(func(c liar) snap.Entry {
		e := c.dir("a")
		for range 60 {
			twin := e
			twin.Name = "b"
			e = c.dir("a", e, twin)
		}
		return e
	}),
	"large directories, one in another": aboutATree(func(c liar) snap.Entry {
		e, link := c.dir("d"), snap.Entry{Name: "a", Kind: snap.Symlink, Target: strings.Repeat("x", 13<<20)}
		return c.dir("d", link, c.dir("d", link, e))
	}),
	"a native snapshot": aboutARecord("bad-snapshot", func(s *snap.Snapshot, _ snap.Snapshot) { s.Roots[0].Parts[0].Backend = snap.Btrfs }),
	"a future time":     aboutARecord("bad-snapshot", func(s *snap.Snapshot, _ snap.Snapshot) { s.Time = s.Time.AddDate(1, 0, 0) }),
	"a longer id":       aboutARecord("bad-snapshot", func(s *snap.Snapshot, honest snap.Snapshot) { s.ID = honest.ID + "x" }),
	"a reused id":       aboutARecord("id-taken", func(s *snap.Snapshot, honest snap.Snapshot) { s.ID = honest.ID }),
	"a session's id":    aboutARecord("id-taken", func(s *snap.Snapshot, honest snap.Snapshot) { s.ID = honest.Session.ID }),
	"a reused label":    aboutARecord("label-taken", func(s *snap.Snapshot, _ snap.Snapshot) { s.Label = "GOOD" }),
	"a second start": aboutARecord("id-taken", func(s *snap.Snapshot, honest snap.Snapshot) {
		s.Session, s.Trigger = honest.Session, honest.Trigger
	}),
	"a step before the start": aboutARecord("id-taken", func(s *snap.Snapshot, honest snap.Snapshot) {
		s.Session, s.Trigger, s.Time = honest.Session, snap.Checkpoint, honest.Time.Add(-time.Second)
	}),
	"another tree in the same record": aboutARecord("bad-snapshot", func(s *snap.Snapshot, honest snap.Snapshot) {
		honest.Roots[0].Parts = s.Roots[0].Parts
		*s = honest
	}),
	"a part that hides a directory": aboutARecord("bad-snapshot", func(s *snap.Snapshot, honest snap.Snapshot) {
		part := s.Roots[0].Parts[0]
		part.Path += "/src"
		honest.Roots[0].Parts = append(honest.Roots[0].Parts, part)
		*s = honest
	}),
}

func TestALyingClientChangesNothing(t *testing.T) {
	l := served(t, "--max-size", "4MiB")
	want := l.Tree()
	l.Wrap(`rm .env`)
	l.settle()
	l.Snapshot("-m", "good")
	l.Run("vault", "push")
	before := l.status().Snapshots

	for name, lie := range lies {
		c := l.liar()
		if why := lie.tell(c, c.first()); why != lie.want {
			t.Errorf("%s: the answer is %q, want %q", name, why, lie.want)
		}
		c.conn.Close()
	}

	// What is accepted from the same hand gets the vault's own receipt.
	c := l.liar()
	s := recordOf("honest", "/forged", c.dir("top", c.file("f", "text")))
	s.Time, s.Receipt = s.Time.AddDate(-1, 0, 0), snap.Receipt{Number: 1, Time: time.Unix(1, 0), Until: time.Unix(2, 0)}
	if why := c.commit(s); why != "" {
		t.Fatalf("a sound snapshot is refused: %s", why)
	}
	flood(c)
	c.conn.Close()
	l.checkMemory()

	after := l.status()
	if held := after.find("honest"); held == nil || time.Until(held.Until) < 13*24*time.Hour {
		t.Errorf("its receipt is %+v", held)
	}
	if !reflect.DeepEqual(before, after.Snapshots[:len(before)]) || after.Used > 4<<20 {
		t.Errorf("was %+v\nis  %+v", before, after)
	}
	w := l.wipe()
	w.Run("vault", "pull")
	w.Restore(before[0].ID, l.Work)
	l.Check(want)
}

// flood sends blobs until the vault is full, and then records until it is full of those.
func flood(c liar) {
	blob := make([]byte, 256<<10)
	for i := 0; ; i++ {
		_, _ = rand.Read(blob) // It never fails.
		id := c.put(blob)
		if why, _ := c.ask(have, id[:]); why == "full" {
			break
		} else if why != "" || i > 20 {
			c.Fatalf("after %d blobs the answer is %q", i, why)
		}
	}
	for i := 0; ; i++ {
		s := recordOf(snap.ID(fmt.Sprintf("flood%c", 'a'+i)), "/flood", snap.Entry{})
		s.Step.Prompt = strings.Repeat("x", 30<<10)
		if why := c.commit(s); why == "full" {
			return
		} else if why != "" || i > 20 {
			c.Fatalf("after %d records the answer is %q", i, why)
		}
	}
}

// checkMemory looks at the most that the server has ever had. The race detector takes many times more.
func (l *lab) checkMemory() {
	info, _ := debug.ReadBuildInfo()
	limit := 256_000
	if slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		limit *= 10
	}
	_, rest, _ := strings.Cut(l.Read(fmt.Sprintf("/proc/%d/status", l.server.Process.Pid)), "VmHWM:")
	var kilobytes int
	if _, err := fmt.Sscan(rest, &kilobytes); err != nil || kilobytes > limit {
		l.T.Errorf("the server has taken %d kB: %v", kilobytes, err)
	}
	l.T.Logf("the server has taken %d kB", kilobytes)
}

func TestManyClientsAreTurnedAwayAndServedLater(t *testing.T) {
	l := served(t)
	var holders []liar
	for range 8 {
		c := l.liar()
		_, err := c.conn.Write(append([]byte{put, 0, 0, 0x20, 0}, make([]byte, 1<<20)...)) // Half a frame.
		testenv.Must(t, err)
		holders = append(holders, c)
	}
	var crowd sync.WaitGroup
	for range 200 {
		c := l.dial()
		crowd.Go(func() {
			if why, _ := c.answer(); why != "busy" {
				t.Errorf("the answer is %q", why)
			}
		})
	}
	crowd.Wait()
	l.checkMemory()
	for _, c := range holders {
		c.conn.Close()
	}
	l.Snapshot()
	testenv.Eventually(t, "a push", func() bool { return l.Try("vault", "push").Code == 0 })
}

func TestAnotherVersionIsRefused(t *testing.T) {
	l := served(t)
	if why, detail := l.dial().ask(hello, []byte(strings.Replace(greeting, "\x01", "\x02", 1))); why != "version" {
		t.Errorf("the answer is %q: %s", why, detail)
	}
}

// Otherwise a client could change a file that was accepted, by filling a gap with another name for it.
func TestAForgedHardLinkLendsNoBytes(t *testing.T) {
	l := served(t)
	c := l.liar()
	forged, honest := c.file("a", "forged"), c.file("b", "honest")
	forged.Stamp = snap.Stamp{Inode: 7, Links: 2}
	honest.Stamp = forged.Stamp
	if why := c.commit(recordOf("bcdfgh", l.Top+"/linked", c.dir("linked", forged, honest))); why != "" {
		t.Fatalf("refused: %s", why)
	}
	l.Run("vault", "pull")
	l.Try("restore", "bcdfgh", l.Top+"/linked", "--yes") // The files' owner cannot be set.
	if got := l.Read(l.Top + "/linked/b"); got != "honest" {
		t.Errorf("got %q", got)
	}
}
