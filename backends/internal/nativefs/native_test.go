//go:build native

package nativefs_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/backends/btrfs"
	"github.com/snapguard/snapguard/backends/zfs"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// A fixture is a root on the filesystem under test, and its backend.
type fixture struct {
	*testing.T
	backends.Backend
	root, store string
	rules       snap.Rules
}

func open(t *testing.T, store string, floor func(int64) int64) backends.Backend {
	kind := snap.BackendName(os.Getenv("SNAPGUARD_TEST_BACKEND"))
	testenv.Need(t, kind == snap.Btrfs || kind == snap.ZFS, "btrfs or ZFS")
	if kind == snap.ZFS {
		return zfs.New(store, floor)
	}
	return btrfs.New(store, floor)
}

func newFixture(t *testing.T, script string) *fixture {
	dir := testenv.Dir(t)
	f := &fixture{T: t, root: dir + "/root", store: dir + "/store"}
	f.Backend, f.rules = open(t, f.store, nil), snap.Rules{Root: f.root, Exclude: []string{"cache/"}}
	testenv.MakeRoot(t, f.root)
	testenv.Must(f.T, btrfs.Mkdir(f.store))
	f.sh(script)
	return f
}

func (f *fixture) sh(script string) {
	f.Helper()
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir = f.root
	if out, err := cmd.CombinedOutput(); err != nil {
		f.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func (f *fixture) capture(previous ...snap.Part) snap.Part {
	f.Helper()
	part, _, err := f.Capture(f.Context(), backends.Request{Path: f.root, Rules: f.rules, Previous: previous})
	testenv.Must(f.T, err)
	return part
}

func (f *fixture) read(part snap.Part, name string) (string, error) {
	top, err := f.Open(part)
	if err != nil {
		return "", err
	}
	cursor := snap.View{part.Path: top}.Cursor()
	defer cursor.Close()
	data, err := cursor.ReadFile(filepath.Join(part.Path, name), 1<<20)
	return string(data), err
}

func (f *fixture) holds(part snap.Part) bool {
	f.Helper()
	_, err := f.Open(part)
	if err != nil && !errors.Is(err, snap.ErrDamaged) {
		f.Fatal(err)
	}
	return err == nil
}

// records gains late when it is locked, as if a capture had ended just then.
type records struct{ parts, late []snap.Part }

func (r records) Parts() ([]snap.Part, error) { return r.parts, nil }
func (r records) Exclusive(_ context.Context, release func([]snap.Part) error) error {
	return release(slices.Concat(r.parts, r.late))
}

func TestOnlyAChangeMakesANewSnapshot(t *testing.T) {
	f := newFixture(t, `mkdir -p d/e cache; echo one >d/e/f; echo one >twin; touch -r d/e/f twin; ln -s a link`)
	part := f.capture()
	for _, script := range []string{"true", "cat d/e/f; ls -R", "echo x >cache/x", "echo x >../beside"} {
		f.sh(script)
		if next := f.capture(part); next.Digest != part.Digest {
			t.Errorf("a new snapshot after: %s", script)
		}
	}
	for _, script := range []string{
		"echo two >d/e/f; touch -r twin d/e/f", "echo one >d/e/f; touch -r twin d/e/f", "chmod 600 d/e/f",
		"setfattr -n user.a -v b d", "touch -r d/e ../t; ln -f twin d/e/f; touch -r ../t d/e", "ln -sfn b link",
		"mv twin twine", "mkdir d/new", "chmod 000 d/new",
	} {
		f.sh(script)
		next := f.capture(part)
		if next.Digest == part.Digest {
			t.Errorf("no new snapshot after: %s", script)
		}
		part = next
	}
	f.rules.Exclude = nil
	if f.capture(part).Digest == part.Digest {
		t.Error("no new snapshot after a rule was dropped")
	}
}

func TestWritesThroughMmapAreCaptured(t *testing.T) {
	f := newFixture(t, `echo 0 >mapped`)
	file, err := os.OpenFile(f.root+"/mapped", os.O_RDWR, 0)
	testenv.Must(f.T, err)
	defer file.Close()
	page, err := unix.Mmap(int(file.Fd()), 0, 1, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	testenv.Must(f.T, err)
	defer func() { testenv.Must(f.T, unix.Munmap(page)) }()
	var part snap.Part
	for _, digit := range []byte("123") {
		page[0] = digit
		part = f.capture(part)
		if got, err := f.read(part, "mapped"); err != nil || got[0] != digit {
			t.Fatalf("wrote %c, captured %q, %v", digit, got, err)
		}
	}
}

func TestOnlyAQuickCaptureOfALargeTreeIsNotCounted(t *testing.T) {
	f := newFixture(t, `mkdir cache d; echo abc >d/f; touch cache/x`)
	quick := func() snap.Totals {
		part, _, err := f.Capture(t.Context(), backends.Request{Path: f.root, Rules: f.rules, Quick: true})
		testenv.Must(f.T, err)
		return part.Totals
	}
	if got := quick(); !got.Counted || got.Files != 1 || got.Bytes != 4 || got.Gaps != 1 {
		t.Errorf("a small tree: %+v", got)
	}
	f.sh(`touch $(seq 1100)`)
	if got := quick(); got != (snap.Totals{}) {
		t.Errorf("a large tree, in a hurry: %+v", got)
	}
	if got := f.capture().Totals; !got.Counted || got.Files != 1101 {
		t.Errorf("a large tree: %+v", got)
	}
}

func TestCollectTakesOnlyThisStoresUnrecordedSnapshots(t *testing.T) {
	f := newFixture(t, `echo 1 >f`)
	recorded, late, crashed := f.capture(), f.capture(), f.capture()

	other := *f
	other.store += "2"
	other.Backend = open(t, other.store, nil)
	testenv.Must(f.T, btrfs.Mkdir(other.store))
	f.sh(`for id in ../store/*/id; do copy=${id/store/store2}; mkdir "${copy%/id}"; cp -a "$id" "$copy"; done`)
	others := other.capture()

	testenv.Must(f.T, f.Collect(t.Context(), records{[]snap.Part{recorded}, []snap.Part{late}}))
	if !f.holds(recorded) || !f.holds(late) || !other.holds(others) {
		t.Error("a snapshot that is needed is gone")
	}
	if f.holds(crashed) {
		t.Error("a snapshot that was never recorded is still there")
	}
	recorded.Ref = recorded.Ref[1:] + "%"
	if err := f.Collect(t.Context(), records{parts: []snap.Part{recorded}}); !errors.Is(err, snap.ErrDamaged) || !f.holds(late) {
		t.Errorf("collected although a record could not be read: %v", err)
	}
}

func TestASnapshotThatGoesWhileOpenIsNeverAnEmptyTree(t *testing.T) {
	f := newFixture(t, `echo 1 >f`)
	part := f.capture()
	top, err := f.Open(part)
	testenv.Must(f.T, err)
	testenv.Must(f.T, f.Collect(t.Context(), records{}))
	if _, err := top.List(); !errors.Is(err, snap.ErrDamaged) || snap.GapOf(err) != 0 {
		t.Errorf("listing it gave %v", err)
	}
	if next := f.capture(part); next.Digest == part.Digest || !f.holds(next) {
		t.Error("the next capture did not start afresh")
	}
}

func TestNothingIsTakenBelowTheFloor(t *testing.T) {
	f := newFixture(t, `echo 1 >f`)
	part := f.capture()
	f.Backend = open(t, f.store, func(size int64) int64 { return size })
	if f.capture(part).Digest != part.Digest {
		t.Error("an unchanged tree needs no space")
	}
	f.sh(`echo 2 >f`)
	_, _, err := f.Capture(t.Context(), backends.Request{Path: f.root, Previous: []snap.Part{part}})
	if !errors.Is(err, backends.ErrUnsupported) || !strings.Contains(err.Error(), "store.min_free") {
		t.Errorf("got %v", err)
	}
}
