//go:build native

package btrfs_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/backends/backendtest"
	"github.com/snapguard/snapguard/backends/btrfs"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestConformance(t *testing.T) {
	backendtest.Run(t, func(_ *testing.T, store string) backends.Backend { return btrfs.New(store, nil) })
}

// setUp returns a directory with the subvolumes root and store, after running a
// script in root.
func setUp(t *testing.T, script string) (dir string) {
	dir = testenv.Dir(t)
	testenv.Must(t, errors.Join(btrfs.Mkdir(dir+"/root"), btrfs.Mkdir(dir+"/store")))
	sh(t, dir+"/root", script)
	return dir
}

func sh(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

type noRecords struct{}

func (noRecords) Parts() ([]snap.Part, error) { return nil, nil }
func (noRecords) Exclusive(_ context.Context, release func([]snap.Part) error) error {
	return release(nil)
}

func TestNestedSubvolumesAreFoundBelowThePathOnly(t *testing.T) {
	// More than one request lists.
	dir := setUp(t, `mkdir -p proj/a/b proj/many proj/cache
		for s in beside proj/a/b/$'odd \xff' proj/s proj/s/inner proj/cache/s proj/many/{1..260}; do
			btrfs -q subvolume create "$s"
		done`)
	path := dir + "/root/proj"
	req := backends.Request{Path: path, Rules: snap.Rules{Root: path, Exclude: []string{"cache"}}}
	_, nested, err := btrfs.New(dir+"/store", nil).Capture(t.Context(), req)
	testenv.Must(t, err)
	others := slices.DeleteFunc(slices.Clone(nested), func(p string) bool { return strings.HasPrefix(p, path+"/many/") })
	if len(nested) != 262 || !slices.Equal(others, []string{path + "/a/b/odd \xff", path + "/s"}) {
		t.Errorf("%d nested, among them %q", len(nested), others)
	}
}

func TestCollectRemovesAnySnapshotOfTheUsersOwnFiles(t *testing.T) {
	dir := setUp(t, `mkdir -p closed/d ../victim; touch closed/d/f ../victim/f; ln -s "$PWD/../victim" link; mkfifo fifo
		btrfs -q subvolume create nested; touch nested/f; chmod 000 closed/d closed
		(for i in $(seq 25); do mkdir $(printf %0200d 0); cd 0*; done); chmod 555 . ../victim`)
	b := btrfs.New(dir+"/store", nil)
	_, _, err := b.Capture(t.Context(), backends.Request{Path: dir + "/root"})
	testenv.Must(t, err)
	testenv.Must(t, b.Collect(t.Context(), noRecords{}))
	sh(t, dir, `test -z "$(ls store/btrfs/snapshots)"; test -f victim/f -a -f root/nested/f
		test "$(stat -c %a victim root/closed | xargs)" = "555 0"`)
}

func TestASnapshotMadeWritableIsDamaged(t *testing.T) {
	dir := setUp(t, `touch f`)
	b := btrfs.New(dir+"/store", nil)
	part, _, err := b.Capture(t.Context(), backends.Request{Path: dir + "/root"})
	testenv.Must(t, err)
	top, err := b.Open(part)
	testenv.Must(t, err)
	sh(t, dir, `cd store/btrfs/snapshots/*; btrfs property set -ts . ro false; rm f`)
	_, openErr := b.Open(part)
	if _, listErr := top.List(); !errors.Is(openErr, snap.ErrDamaged) || !errors.Is(listErr, snap.ErrDamaged) {
		t.Errorf("opening gave %v, listing %v", openErr, listErr)
	}
}

func TestAPlainStoreIsNeverInItsOwnSnapshots(t *testing.T) {
	dir := setUp(t, `mkdir proj store`)
	_, _, err := btrfs.New(dir+"/root/store", nil).Capture(t.Context(), backends.Request{Path: dir + "/root/proj"})
	if left, _ := os.ReadDir(dir + "/root/store"); !errors.Is(err, backends.ErrUnsupported) || len(left) > 0 {
		t.Errorf("got %v, and in the store %v", err, left)
	}
}

func TestAStoreElsewhereGetsASealedExternalDir(t *testing.T) {
	dir, store := setUp(t, `touch f`), t.TempDir()
	b := btrfs.New(store, nil)
	part, _, err := b.Capture(t.Context(), backends.Request{Path: dir + "/root"})
	testenv.Must(t, err)
	external := btrfs.Annexes(store)
	if len(external) != 1 || !snap.Within(dir, filepath.Dir(external[0])) {
		t.Fatalf("external: %q", external)
	}
	sh(t, dir, "! rm -rf "+external[0])
	_, err = b.Open(part)
	testenv.Must(t, err)
	testenv.Must(t, b.Collect(t.Context(), noRecords{}))
	if _, err := os.Lstat(external[0]); err == nil || len(btrfs.Annexes(store)) > 0 {
		t.Error("the empty directory is still there")
	}
}
