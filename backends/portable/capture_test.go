package portable

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// A lab is a root and a store.
type lab struct {
	*testing.T
	root  string
	store *Store
}

func newLab(t *testing.T) lab { return lab{t, testenv.Dir(t), Open(testenv.Dir(t))} }

func (l lab) path(name string) string { return filepath.Join(l.root, name) }

func (l lab) write(name, text string) {
	testenv.Must(l, errors.Join(os.MkdirAll(filepath.Dir(l.path(name)), 0o755), os.WriteFile(l.path(name), []byte(text), 0o644)))
}

func noise(seed byte, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return string(data)
}

// capture first lets the file clock move on, so that stamps can be trusted. It
// returns how many bytes were read.
func (l lab) capture(req backends.Request) (snap.Part, int64) {
	l.Helper()
	time.Sleep(2 * inode.Tick)
	req.Path, req.Progress = l.root, new(backends.Progress)
	part, _, err := l.store.Capture(l.Context(), req)
	testenv.Must(l, err)
	return part, req.Progress.Bytes.Load()
}

// expect checks the content of files, or the reason in "<reason>", or "<absent>".
func (l lab) expect(part snap.Part, want map[string]string) {
	l.Helper()
	top, err := Open(l.store.dir).Open(part)
	testenv.Must(l, err)
	cursor := snap.View{l.root: top}.Cursor()
	defer cursor.Close()
	for name, text := range want {
		n, err := cursor.Find(l.path(name))
		testenv.Must(l, err)
		got := []byte("<absent>")
		if n.Gap != 0 {
			got = fmt.Appendf(nil, "<%s>", n.Gap)
		} else if n.Present() {
			got, err = cursor.ReadFile(l.path(name), math.MaxInt64)
		}
		if err != nil || string(got) != text {
			l.Errorf("%s is %.40q, want %.40q; error %v", name, got, text, err)
		}
	}
}

func (l lab) size() int64 {
	size, err := l.store.Size()
	testenv.Must(l, err)
	return size
}

func TestOnlyWhatChangedIsRead(t *testing.T) {
	l := newLab(t)
	l.write("a/f", "12345")
	l.write("b/g", "123")
	first, _ := l.capture(backends.Request{})
	size := l.size()
	if second, read := l.capture(backends.Request{}); read != 0 || second.Digest != first.Digest || l.size() != size {
		t.Errorf("an unchanged tree: %d bytes read, %d stored", read, l.size()-size)
	}
	testenv.Must(t, os.Chmod(l.path("a/f"), 0o644))
	if third, read := l.capture(backends.Request{}); read != 5 || third.Digest != first.Digest {
		t.Errorf("a new ctime alone: %d bytes read, same digest %t", read, third.Digest == first.Digest)
	}
	if _, read := l.capture(backends.Request{}); read != 0 {
		t.Errorf("the new ctime was not remembered: %d bytes read", read)
	}
}

func TestAnEditToALargeFileStoresLittle(t *testing.T) {
	l, data := newLab(t), noise(1, 24<<20)
	l.write("f", data)
	l.capture(backends.Request{})
	size := l.size()
	data = data[:5<<20] + "inserted" + data[5<<20:]
	l.write("f", data)
	part, _ := l.capture(backends.Request{})
	if l.expect(part, map[string]string{"f": data}); l.size()-size > 4<<20 {
		t.Errorf("it took %d bytes", l.size()-size)
	}
}

func TestALargeDirectoryComesBack(t *testing.T) {
	l := newLab(t)
	want := map[string]string{}
	for i := range 1500 {
		name := fmt.Sprintf("%0200d", i)
		l.write(name, name)
		want[name] = name
	}
	part, _ := l.capture(backends.Request{})
	l.expect(part, want)
}

func TestDataThatWasLostIsCapturedAfresh(t *testing.T) {
	l := newLab(t)
	l.write("a/f", "old")
	l.capture(backends.Request{})
	packs, err := filepath.Glob(l.store.path("packs", "*"))
	testenv.Must(t, err)
	l.write("a/g", "new") // The nodes are now in a second pack, and f's data only in the first.
	l.capture(backends.Request{})
	testenv.Must(t, os.Remove(packs[0]))
	part, _ := l.capture(backends.Request{})
	l.expect(part, map[string]string{"a/f": "old", "a/g": "new"})
}

func TestASecondWriteThroughMmapIsSeen(t *testing.T) {
	for _, size := range []int{4096, 1 << 20} {
		l := newLab(t)
		l.write("f", strings.Repeat("0", size))
		f, err := os.OpenFile(l.path("f"), os.O_RDWR, 0)
		testenv.Must(t, err)
		mapped, err := unix.Mmap(int(f.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
		testenv.Must(t, errors.Join(err, f.Close()))
		for _, b := range []byte("123") {
			mapped[0] = b
			part, _ := l.capture(backends.Request{})
			l.expect(part, map[string]string{"f": string(mapped)})
		}
		testenv.Must(t, unix.Munmap(mapped))
	}
}

func TestALateCaptureNeverPassesOffALaterState(t *testing.T) {
	l := newLab(t)
	for _, name := range []string{"top", "d/kept", "d/edited", "d/deleted", "e/edited", "e/deleted"} {
		l.write(name, "start")
	}
	stop := make(chan struct{})
	close(stop)
	urgent := func(path string, e *snap.Entry) bool { return e.Name == "top" || path == l.path("e") }
	early, _ := l.capture(backends.Request{Pace: &backends.Pace{Stop: stop, Urgent: urgent}})
	l.expect(early, map[string]string{"top": "start", "d/kept": "<pending>", "e/edited": "<pending>", "e/added": "<absent>"})
	asOf := time.Now()
	time.Sleep(inode.Tick)
	for _, name := range []string{"d/edited", "d/added", "e/edited", "e/added"} {
		l.write(name, "later")
	}
	testenv.Must(t, errors.Join(os.Remove(l.path("top")), os.Remove(l.path("d/deleted")), os.Remove(l.path("e/deleted"))))
	late, _ := l.capture(backends.Request{Pace: &backends.Pace{MaxSize: math.MaxInt64, Resume: &early, AsOf: asOf}})
	l.expect(late, map[string]string{
		"top": "start", "d/kept": "start", "d/edited": "<changing>", "d/deleted": "<changing>", "d/added": "<changing>",
		"e/edited": "<changing>", "e/deleted": "<changing>", "e/added": "<absent>",
	})
	if late.Totals.Pending != 0 {
		t.Errorf("%d paths are still pending", late.Totals.Pending)
	}
}

func TestAFileThatDoesNotFitLeavesNothingBehind(t *testing.T) {
	l, zeros := newLab(t), string(make([]byte, 4<<20))
	l.write("large", noise(1, 3<<20))
	l.write("compressible", zeros)
	l.write("app.db", "SQLite format 3\x00"+noise(2, 3<<20))
	l.write("app.db-wal", "part of the database")
	room := new(atomic.Int64)
	room.Store(2 << 20)
	part, _ := l.capture(backends.Request{Room: room})
	l.expect(part, map[string]string{"large": "<no-space>", "compressible": zeros, "app.db": "<no-space>", "app.db-wal": "<no-space>"})
	if l.size() > 64<<10 {
		t.Errorf("the store holds %d bytes", l.size())
	}
}

func TestABusyDatabaseThatIsCapturedAloneIsTorn(t *testing.T) {
	l := newLab(t)
	l.write("db", "SQLite format 3\x00")
	l.write("db-wal", "\x37\x7f\x06\x82")
	for _, age := range []time.Duration{-time.Hour, time.Hour} {
		testenv.Must(t, os.Chtimes(l.path("db-wal"), time.Time{}, time.Now().Add(-age)))
		part, _, err := l.store.Capture(t.Context(), backends.Request{Path: l.path("db")})
		testenv.Must(t, err)
		top, err := l.store.Open(part)
		testenv.Must(t, err)
		if top.Torn != (age < 0) {
			t.Errorf("with a log that is %v old, torn is %t", age, top.Torn)
		}
	}
}

func TestMovedFilesAreNotGone(t *testing.T) {
	l := newLab(t)
	for _, name := range []string{"moved/a", "moved/b", "deleted/c", "deleted/d", "e"} {
		l.write(name, name)
	}
	before, _ := l.capture(backends.Request{})
	testenv.Must(t, errors.Join(os.Rename(l.path("moved"), l.path("here")), os.RemoveAll(l.path("deleted")), os.Remove(l.path("e"))))
	l.write("added", "added")
	if after, _ := l.capture(backends.Request{Previous: []snap.Part{before}}); after.Gone != 3 {
		t.Errorf("%d files are gone", after.Gone)
	}
}

// lateRecords has a part recorded after the collector has looked, and before it deletes.
type lateRecords struct{ early, late []snap.Part }

func (r lateRecords) Parts() ([]snap.Part, error) { return r.early, nil }
func (r lateRecords) Exclusive(_ context.Context, release func([]snap.Part) error) error {
	return release(append(r.early, r.late...))
}

func TestCollectionKeepsWhatWasRecordedMeanwhile(t *testing.T) {
	l := newLab(t)
	var parts [3]snap.Part
	for i := range parts {
		l.write("f", noise(byte(i), 1<<20))
		parts[i], _ = l.capture(backends.Request{})
	}
	testenv.Must(t, l.store.Collect(t.Context(), lateRecords{parts[:1], parts[1:2]}))
	for i := range 2 {
		l.expect(parts[i], map[string]string{"f": noise(byte(i), 1<<20)})
	}
	if size := l.size(); size > 2<<20+64<<10 {
		t.Errorf("the store still holds %d bytes", size)
	}
}
