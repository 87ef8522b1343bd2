// Package live tests the capture of files that are written all the while, and what is
// flagged or marked in a session.
package live

import (
	"bytes"
	_ "embed"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestMain(m *testing.M) { world.Main(m) }

// snapshot takes one that may have gaps.
func snapshot(w *world.World) world.Snapshot {
	return world.Decode[world.Snapshot](w.Try("snapshot", "--json"))
}

//go:embed testdata/writer.py
var writer string

func startWriter(w *world.World, pragmas string, reopen bool) (stop func()) {
	testenv.NeedPrograms(w.T, "python3", "sqlite3")
	running := w.Start(w.Command("python3", "-c", writer, pragmas, fmt.Sprint(reopen)))
	testenv.Eventually(w.T, "the database", func() bool { return w.Exists(w.Home + "/ready") })
	return func() {
		w.Write(w.Home+"/stop", "")
		running.Wait().Exits(0)
	}
}

// checkCopy prints sound for a whole database.
const (
	checkCopy = "pragma integrity_check; select sum(money) from t;"
	sound     = "ok\n0"
)

func TestDatabaseUnderConstantWrites(t *testing.T) {
	for _, c := range []struct {
		name, pragmas     string
		reopen, mayBeTorn bool
		copies            int
	}{
		{name: "wal", pragmas: "pragma journal_mode=wal", copies: 3},
		{name: "wal, opened for each commit", pragmas: "pragma journal_mode=wal", reopen: true, copies: 6},
		{name: "wal, cut at each restart", pragmas: "pragma journal_mode=wal; pragma journal_size_limit=0", copies: 6},
		{name: "rollback", pragmas: "pragma journal_mode=delete", mayBeTorn: true, copies: 3},
		{name: "rollback, with a journal that stays", pragmas: "pragma journal_mode=persist", mayBeTorn: true, copies: 3},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := world.New(t)
			stop := startWriter(w, c.pragmas, c.reopen)
			var taken []world.Snapshot
			for range c.copies {
				taken = append(taken, snapshot(w))
			}
			stop()
			for i, s := range taken {
				to := fmt.Sprint(w.Home, "/copy", i)
				restored := w.Try("restore", "--yes", s.ID, "--to", to)
				if s.Uncovered.Reason(w.Path("data")) == "changing" && c.mayBeTorn {
					restored.Says("changing")
					continue
				}
				restored.Exits(0).Omits("changing")
				got := w.Sh(`sqlite3 "$1/data" "$2"`, to, checkCopy)
				if got != sound || len(s.Uncovered) > 0 {
					t.Errorf("copy %d holds %q, and lacks %v", i, got, s.Uncovered)
				}
			}
		})
	}
}

// keepWriting calls write again and again, until the function that it returns is called.
func keepWriting(t *testing.T, write func(n int) error) (stop func()) {
	quit, done := make(chan struct{}), make(chan error)
	go func() {
		for n := 1; ; n++ {
			select {
			case <-quit:
				done <- nil
				return
			case <-time.After(200 * time.Microsecond):
			}
			if err := write(n); err != nil {
				done <- err
				return
			}
		}
	}()
	return func() {
		close(quit)
		testenv.Must(t, <-done)
	}
}

func open(w *world.World, name string, flags int) *os.File {
	f, err := os.OpenFile(w.Path(name), os.O_WRONLY|flags, 0)
	testenv.Must(w.T, err)
	w.T.Cleanup(func() { f.Close() })
	return f
}

func TestGrowingLogIsAnEarlierState(t *testing.T) {
	// With little room, a large file is left for a later pass over the tree.
	for name, config := range map[string]string{"in one pass": "", "in a later pass": `store.max_size = "200MiB"`} {
		t.Run(name, func(t *testing.T) {
			w := world.New(t)
			w.Configure(config)
			start := strings.Repeat("an earlier line\n", 1<<18)
			w.Write("app.log", start)
			log := open(w, "app.log", os.O_APPEND)
			stop := keepWriting(t, func(n int) error {
				_, err := fmt.Fprintln(log, "line", n)
				return err
			})
			taken := []world.Snapshot{w.Snapshot(), w.Snapshot(), w.Snapshot()}
			stop()
			log.Close()
			whole := w.Read("app.log")
			for _, s := range taken {
				w.Write("app.log", "")
				w.Restore(s.ID)
				if got := w.Read("app.log"); len(got) < len(start) || !strings.HasPrefix(whole, got) || len(s.Uncovered) > 0 {
					t.Errorf("%d bytes of %d came back, or other ones; uncovered: %v", len(got), len(whole), s.Uncovered)
				}
			}
		})
	}
}

func TestUndoBringsBackAGrowingLog(t *testing.T) {
	w := world.New(t)
	start := strings.Repeat("an earlier line\n", 1<<20)
	w.Write("app.log", start)
	log := open(w, "app.log", os.O_APPEND)
	appendLine := func(n int) error {
		_, err := fmt.Fprintln(log, "line", n)
		return err
	}
	stop := keepWriting(t, appendLine)
	w.Wrap(`: >app.log; echo emptied >>app.log`).Omits("changing")
	stop()
	_, err := log.WriteString("after the session\n")
	testenv.Must(t, err)
	log.Close()
	w.Undo()
	if got := w.Read("app.log"); !strings.HasPrefix(got, start) || !strings.HasSuffix(got, "after the session\n") || strings.Contains(got, "emptied") {
		t.Errorf("the log has %d bytes, and ends %q", len(got), got[max(0, len(got)-60):])
	}
}

func TestFileRewrittenWhileItGrowsIsNoLog(t *testing.T) {
	const size = 4 << 20
	w := world.New(t)
	w.Write("table", string(make([]byte, size)))
	table := open(w, "table", 0)
	// Each round adds a byte, and then stamps its number on a random place.
	place := func(n int) int { return rand.New(rand.NewPCG(uint64(n), 0)).IntN(size/4) * 4 }
	stamp := func(n int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(n)) }
	stop := keepWriting(t, func(n int) error {
		if _, err := table.WriteAt([]byte{1}, int64(size+n-1)); err != nil {
			return err
		}
		_, err := table.WriteAt(stamp(n), int64(place(n)))
		return err
	})
	defer stop()
	testenv.Eventually(t, "a copy that is said to be torn", func() bool {
		s := snapshot(w)
		if s.Uncovered.Reason(w.Path("table")) == "changing" {
			w.Run("restore", "--dry-run", s.ID, "--to", "../copy").Says("the copy may be torn")
			w.Try("snapshot").Omits("by rule")
			return true
		}
		got := []byte(w.Run("show", s.ID, "table").Stdout)
		rounds := len(got) - size
		want := append(make([]byte, size), bytes.Repeat([]byte{1}, rounds)...)
		for n := 1; n < rounds; n++ {
			copy(want[place(n):], stamp(n))
		}
		if !bytes.Equal(got, want) {
			copy(want[place(rounds):], stamp(rounds))
		}
		if !bytes.Equal(got, want) {
			t.Fatalf("the copy of %d rounds is no state that the file had", rounds)
		}
		return false
	})
}
