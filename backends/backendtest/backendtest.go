// Package backendtest is the one conformance suite that every backend passes.
// It judges by internal/testing/treecmp, which shares no code with the backends.
package backendtest

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/snap"
)

// Run tests the backends that open returns. Each call of open stands for a new
// process on the store in the directory given, which is empty at first. The
// caller's TestMain is testenv.Main, whose variables choose the filesystem.
func Run(t *testing.T, open func(t *testing.T, store string) backends.Backend) {
	for _, c := range contract {
		t.Run(c.name, func(t *testing.T) {
			top := testenv.Dir(t)
			f := &fixture{T: t, open: open, root: top + "/root", store: top + "/store"}
			testenv.MakeRoot(t, f.root)
			testenv.Must(f, os.Mkdir(f.store, 0o700))
			f.backend = open(t, f.store)
			defer f.collect() // Native snapshots would outlive the directory.
			c.test(f)
		})
	}
}

type fixture struct {
	*testing.T
	open        func(*testing.T, string) backends.Backend
	backend     backends.Backend
	root, store string
}

func (f *fixture) sh(script string) {
	f.Helper()
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir = f.root
	if out, err := cmd.CombinedOutput(); err != nil {
		f.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func (f *fixture) reopen() { f.backend = f.open(f.T, f.store) }

func (f *fixture) request(previous ...snap.Part) backends.Request {
	return backends.Request{Path: f.root, Rules: snap.Rules{Root: f.root}, Previous: previous}
}

func (f *fixture) capture(req backends.Request) snap.Part {
	f.Helper()
	part, nested, err := f.backend.Capture(f.Context(), req)
	testenv.Must(f, err)
	if part.Path != req.Path || part.Backend != f.backend.Name() || len(nested) > 0 {
		f.Fatalf("captured %s as %s by %s, with %q nested", req.Path, part.Path, part.Backend, nested)
	}
	return part
}

func (f *fixture) collect(keep ...snap.Part) {
	f.Helper()
	testenv.Must(f, f.backend.Collect(f.Context(), records{keep, keep}))
}

// records gives early to a first look, and late once others are shut out.
type records struct{ early, late []snap.Part }

func (r records) Parts() ([]snap.Part, error) { return r.early, nil }

func (r records) Exclusive(_ context.Context, release func([]snap.Part) error) error {
	return release(r.late)
}

// holds requires that part is exactly want, and returns its gaps.
func (f *fixture) holds(part snap.Part, want treecmp.Tree) map[string]snap.Reason {
	f.Helper()
	got, gaps, err := f.read(part)
	testenv.Must(f, err)
	treecmp.Equal(f, want, got)
	return gaps
}

var fileTypes = map[snap.Kind]uint32{
	snap.File: unix.S_IFREG, snap.Dir: unix.S_IFDIR, snap.Symlink: unix.S_IFLNK, snap.FIFO: unix.S_IFIFO, snap.Socket: unix.S_IFSOCK,
}

// read turns a part into what treecmp would have read from the disk.
func (f *fixture) read(part snap.Part) (treecmp.Tree, map[string]snap.Reason, error) {
	top, err := f.backend.Open(part)
	if err != nil {
		return nil, nil, err
	}
	tree, gaps := treecmp.Tree{}, map[string]snap.Reason{}
	err = snap.Walk(".", top, nil, func(rel string, n snap.Node) (err error) {
		e := treecmp.Entry{
			Type: fileTypes[n.Kind], Mode: n.Mode, UID: n.UID, GID: n.GID, Size: n.Size, Content: n.Target,
			Mtime: unix.Timespec{Sec: n.Mtime.Sec, Nsec: n.Mtime.Nsec}, Xattrs: map[string]string{},
			Inode: [2]uint64{n.Stamp.Device, n.Stamp.Inode},
		}
		for _, x := range n.Xattrs {
			e.Xattrs[x.Name] = x.Value
		}
		if n.Present() && n.Kind == snap.File {
			err = readContent(n, &e)
		}
		switch {
		case n.Gap != 0:
			gaps[path.Clean(rel)] = n.Gap
		case snap.GapOf(err) != 0:
			gaps[path.Clean(rel)], err = snap.GapOf(err), nil
		default:
			tree[path.Clean(rel)] = e
		}
		return err
	})
	return tree, gaps, err
}

func readContent(n snap.Node, e *treecmp.Entry) error {
	content, err := n.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	var data []treecmp.Range
	for _, extent := range content.Data() {
		data = append(data, treecmp.Range{Start: extent.Offset, End: extent.Offset + extent.Length})
	}
	return errors.Join(content.Check(), e.SetContent(content, data))
}
