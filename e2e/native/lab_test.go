//go:build native

// Package native tests from outside what snapguard does on btrfs, ZFS and XFS.
// It runs as root, to make datasets and mounts, on the filesystem that
// scripts/test-filesystems.sh or scripts/test-vm.sh provides.
package native

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestMain(m *testing.M) { world.MainPrivileged(m) }

var backend = os.Getenv("SNAPGUARD_TEST_BACKEND")

// A lab is a world in a subvolume or dataset of its own.
type lab struct {
	*world.World
	t *testing.T
	// dataset is set on ZFS.
	dataset string
}

// on runs a test in a new lab if the backend under test is one of these. The
// scripts come round to each, so nothing is left out.
func on(t *testing.T, backends string, test func(l *lab)) {
	testenv.Need(t, backend != "" && os.Geteuid() == 0, "root, and one of the scripts to start it")
	if !slices.Contains(strings.Fields(backends), backend) {
		return
	}
	top := testenv.Dir(t)
	l := &lab{t: t}
	if backend == "zfs" {
		l.dataset = "tank/" + filepath.Base(top)
		l.root(`zfs create -o mountpoint="$1" "$2"; chown "$3" "$1"; zfs allow -e snapshot,destroy,mount "$2"`, top, l.dataset, owner())
		// zfs unmounts siblings in any order, though one may be mounted in another,
		// and a wrap's helper may still be at work.
		t.Cleanup(func() {
			l.root(`for _ in {1..30}; do umount -R "$2" || true; zfs destroy -r "$1" && exit; sleep 1; done; exit 1`, l.dataset, top)
		})
	}
	l.World = world.NewAt(t, top)
	test(l)
}

// unprivileged is on for a test about missing rights, which root always has.
func unprivileged(t *testing.T, backends string, test func(l *lab)) {
	if !testenv.Privileged() {
		on(t, backends, test)
	}
}

func owner() string {
	if user := testenv.User(); user != nil {
		return strconv.Itoa(int(user.Uid)) + ":" + strconv.Itoa(int(user.Gid))
	}
	return "0:0"
}

// root runs a script as root, and returns its output.
func (l *lab) root(script string, args ...string) string {
	l.t.Helper()
	out, err := exec.Command("bash", append([]string{"-ec", script, "bash"}, args...)...).CombinedOutput()
	if err != nil {
		l.t.Fatalf("%s %q: %v\n%s", script, args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// volume makes the user a subvolume or a dataset.
func (l *lab) volume(path string) {
	l.t.Helper()
	if path = l.Path(path); backend == "zfs" {
		l.root(`zfs create -o mountpoint="$1" "$2/$(basename "$1")"; chown "$3" "$1"`, path, l.dataset, owner())
	} else {
		l.Sh(`btrfs subvolume create "$1"`, path)
	}
}

// natives lists every native snapshot in the lab, as zfs or btrfs would name it.
func (l *lab) natives() []string {
	l.t.Helper()
	script := `find "$1" -inum 256 -type d | while read -r s; do [ "$(btrfs property get -ts "$s" ro)" = ro=false ] || echo "$s"; done`
	if backend == "zfs" {
		script = `zfs list -Hr -t snapshot -o name "$2"`
	}
	return strings.FieldsFunc(l.root(script, l.Top, l.dataset), func(r rune) bool { return r == '\n' })
}

// parts returns "path=backend" for each part of the workspace, from the workspace down.
func (l *lab) parts(s world.Snapshot) string {
	var parts []string
	for _, part := range s.Roots[0].Parts {
		parts = append(parts, "."+strings.TrimPrefix(part.Path, s.Roots[0].Path)+"="+part.Backend)
	}
	return strings.Join(parts, " ")
}

// snapshot takes one with whatever backend it gets.
func (l *lab) snapshot(args ...string) world.Snapshot {
	l.t.Helper()
	return world.Decode[world.Snapshot](l.Try(append([]string{"snapshot", "--json"}, args...)...).Exits(0))
}

func (l *lab) wantParts(s world.Snapshot, want string) {
	l.t.Helper()
	if got := l.parts(s); got != want {
		l.t.Fatalf("the parts are %q, want %q", got, want)
	}
}

// next is the backend that takes over where the native one cannot be used.
func next() string {
	if backend == "btrfs" {
		return "reflink"
	}
	return "copy"
}

// free returns the free bytes, once everything has reached the disk.
func (l *lab) free() int64 {
	l.t.Helper()
	l.root(`sync -f "$1"; [ -z "$2" ] || zpool sync`, l.Work, l.dataset)
	var fs unix.Statfs_t
	if err := unix.Statfs(l.Work, &fs); err != nil {
		l.t.Fatal(err)
	}
	return int64(fs.Bavail) * fs.Bsize
}
