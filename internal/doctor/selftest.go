package doctor

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/backends/btrfs"
	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

// ErrNotRestored means that the self-test's restore ran, and left other files than it should.
var ErrNotRestored = errors.New("the files did not come back as they were")

// selfTest works in a scratch directory as near to the root as it may write,
// which is never in a workspace. rootBackend is the one that the root got.
func (c *checker) selfTest(ctx context.Context, target env.Target, rootBackend snap.BackendName) Finding {
	f := Finding{Kind: SelfTestPassed, Check: CheckSelfTest, Level: Good, Path: target.Path, Place: c.writableAbove(target.Path)}
	f.Backend, f.Err = c.testIn(ctx, f.Place, rootBackend)
	if f.Err == nil {
		return f
	}
	f.Kind, f.Level, f.Fix.Action = SelfTestFailed, Problem, ChooseCopy
	if rootBackend == snap.Copy {
		f.Fix.Action = Verify
	}
	return f
}

// writableAbove returns the nearest directory at or above path that this user
// can write to and that is in no workspace, or else the one for temporary files.
func (c *checker) writableAbove(path string) string {
	workspaces := slices.Clone(c.timeline.Workspaces())
	if current := c.at.Workspace; current != c.env.Home && current != "/" {
		workspaces = append(workspaces, current)
	}
	for ; path != "/"; path = filepath.Dir(path) {
		if !paths.WithinAny(path, workspaces) && canWriteIn(path) {
			return path
		}
	}
	return paths.Resolve(os.TempDir())
}

// testIn returns the backend that the test got.
func (c *checker) testIn(ctx context.Context, place string, rootBackend snap.BackendName) (used snap.BackendName, err error) {
	scratch, err := os.MkdirTemp(place, ".snapguard-doctor-")
	if err != nil {
		return "", err
	}
	dir := filepath.Join(scratch, "root")
	if rootBackend == snap.Btrfs {
		err = btrfs.Mkdir(dir)
	} else {
		err = os.Mkdir(dir, 0o700)
	}
	if err == nil {
		used, err = c.damageAndRestore(ctx, dir)
	}
	return used, errors.Join(err, os.RemoveAll(scratch))
}

func (c *checker) damageAndRestore(ctx context.Context, dir string) (snap.BackendName, error) {
	in := func(name string) string { return filepath.Join(dir, name) }
	large := strings.Repeat("large enough to be cloned\n", 50_000)
	err := errors.Join(
		os.Mkdir(in("dir"), 0o750),
		os.WriteFile(in("dir/large"), []byte(large), 0o600),
		os.WriteFile(in("file"), []byte("before"), 0o600),
	)
	if err != nil {
		return "", err
	}
	req := backends.Request{Path: dir, Rules: snap.Rules{Root: dir}, Quick: true}
	parts, err := c.reader.Capture(ctx, req)
	if err != nil {
		return "", err
	}
	backend := parts[0].Backend
	err = errors.Join(
		os.RemoveAll(in("dir")),
		os.WriteFile(in("file"), []byte("after!"), 0o600),
		os.Mkdir(in("stray"), 0o700),
	)
	if err != nil {
		return backend, err
	}
	if err := c.restoreScratch(ctx, req, parts); err != nil {
		return backend, err
	}
	// What cannot be read does not compare equal.
	gotLarge, _ := os.ReadFile(in("dir/large"))
	gotFile, _ := os.ReadFile(in("file"))
	if string(gotLarge) != large || string(gotFile) != "before" || paths.MayExist(in("stray")) {
		return backend, ErrNotRestored
	}
	return backend, nil
}

// restoreScratch takes the steps of a restore, without its records.
func (c *checker) restoreScratch(ctx context.Context, req backends.Request, parts []snap.Part) error {
	source, err := c.reader.Open(parts)
	if err != nil {
		return err
	}
	live, err := dirtree.Open(dirtree.Options{Path: req.Path})
	if err != nil {
		return err
	}
	plan, err := restore.Make(ctx, restore.Request{Root: req.Path, Source: source, Live: live, Paths: []string{req.Path}})
	if err != nil {
		return err
	}
	safety, err := c.reader.TrySave(ctx, req, plan.Touched())
	if err != nil {
		return err
	}
	return plan.Apply(ctx, safety, new(atomic.Int64))
}
