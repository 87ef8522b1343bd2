package guard

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/backends/btrfs"
	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

// A witness notes why its backend would not take a path.
type witness struct {
	backends.Backend
	refusals map[string][]error
}

func (w witness) Capture(ctx context.Context, req backends.Request) (snap.Part, []string, error) {
	part, nested, err := w.Backend.Capture(ctx, req)
	if err != nil {
		w.refusals[req.Path] = append(w.refusals[req.Path], err)
	}
	return part, nested, err
}

// tryRoot captures a root, but copies none of its files, to learn which backend
// each part gets. It returns that of the first.
func (e *exam) tryRoot(ctx context.Context, target Target) snap.BackendName {
	set, refusals := e.backends, map[string][]error{}
	set.Candidates = nil
	for _, backend := range e.backends.Candidates {
		set.Candidates = append(set.Candidates, witness{backend, refusals})
	}
	stopped := make(chan struct{})
	close(stopped)
	req := e.request(backends.Request{Quick: true, Pace: &backends.Pace{Stop: stopped}}, target, nil, e.snapshots)
	parts, err := set.Capture(ctx, req)
	if err != nil {
		f := e.advise(target.Path, err)
		f.Level, f.Message = Problem, "no snapshot can be taken: "+err.Error()
		e.add(f)
		return ""
	}
	// Without a walk, only the last snapshot knows of some parts.
	for _, known := range req.Previous {
		if req.Path = known.Path; exists(known.Path) && !slices.ContainsFunc(parts, func(p snap.Part) bool { return p.Path == known.Path }) {
			more, _ := set.Capture(ctx, req) // One that fails only now shows in the next snapshot.
			parts = append(parts, more...)
		}
	}
	for _, part := range parts {
		if !slices.ContainsFunc(e.findings, func(f Finding) bool { return f.Check == CheckBackend && f.Path == part.Path }) {
			e.describePart(part, refusals[part.Path])
		}
	}
	return parts[0].Backend
}

// selfTest works in a scratch directory as near to the root as it may write,
// which is never in a workspace.
func (e *exam) selfTest(ctx context.Context, target Target, backend snap.BackendName) {
	if backend == "" {
		return
	}
	place := e.writableAbove(target.Path)
	f := Finding{Check: CheckSelfTest, Level: Good, Path: target.Path}
	scratch, err := os.MkdirTemp(place, ".snapguard-doctor-")
	if err == nil {
		mkdir := func(path string) error { return os.Mkdir(path, 0o700) }
		if backend == snap.Btrfs {
			mkdir = btrfs.Mkdir
		}
		if err = mkdir(scratch + "/root"); err == nil {
			f.Backend, err = e.damageAndRestore(ctx, scratch+"/root")
		}
		err = errors.Join(err, os.RemoveAll(scratch))
	}
	f.Message = fmt.Sprintf("snapshot, damage and restore work, tried by %s in %s", f.Backend, e.show(place))
	if err != nil {
		f.Level, f.Message = Problem, fmt.Sprintf("a restore tried in %s failed: %v", e.show(place), err)
		f.Fix, f.Cost = "snapguard verify", "it reads the whole store"
		if backend != snap.Copy {
			f.Fix, f.Cost = copyFix, copyCost
		}
	}
	e.add(f)
}

// writableAbove returns the nearest directory at or above path that this user
// can write to and that is in no workspace, or else the one for temporary files.
func (e *exam) writableAbove(path string) string {
	workspaces := workspacesOf(e.snapshots)
	if current := e.locate(e.snapshots).workspace; current != e.Home && current != "/" {
		workspaces = append(workspaces, current)
	}
	for ; path != "/"; path = filepath.Dir(path) {
		if innermost(workspaces, path) == "" && unix.Access(path, unix.W_OK|unix.X_OK) == nil {
			return path
		}
	}
	return resolve(os.TempDir())
}

func (e *exam) damageAndRestore(ctx context.Context, dir string) (snap.BackendName, error) {
	in := func(name string) string { return filepath.Join(dir, name) }
	large := strings.Repeat("large enough to be cloned\n", 50_000)
	if err := errors.Join(os.Mkdir(in("dir"), 0o750), os.WriteFile(in("dir/large"), []byte(large), 0o600),
		os.WriteFile(in("file"), []byte("before"), 0o600)); err != nil {
		return "", err
	}
	req := backends.Request{Path: dir, Rules: snap.Rules{Root: dir}, Quick: true}
	parts, err := e.backends.Capture(ctx, req)
	if err != nil {
		return "", err
	}
	backend := parts[0].Backend
	if err := errors.Join(os.RemoveAll(in("dir")), os.WriteFile(in("file"), []byte("after!"), 0o600), os.Mkdir(in("stray"), 0o700)); err != nil {
		return backend, err
	}
	if err := e.restoreScratch(ctx, req, parts); err != nil {
		return backend, err
	}
	// What cannot be read does not compare equal.
	gotLarge, _ := os.ReadFile(in("dir/large"))
	gotFile, _ := os.ReadFile(in("file"))
	if string(gotLarge) != large || string(gotFile) != "before" || exists(in("stray")) {
		return backend, errors.New("the files did not come back as they were")
	}
	return backend, nil
}

// restoreScratch takes the steps of a restore, without its records.
func (e *exam) restoreScratch(ctx context.Context, req backends.Request, parts []snap.Part) error {
	source, err := e.backends.Open(parts)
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
	saved, err := e.portable.Save(ctx, req, nil, plan.Touched())
	if err != nil {
		return err
	}
	safety, err := e.portable.Open(saved)
	if err != nil {
		return err
	}
	return plan.Apply(ctx, safety, new(atomic.Int64))
}

// cleanUp releases the native snapshots that were tried, which tries that too.
func (e *exam) cleanUp(ctx context.Context) {
	for _, backend := range e.backends.All {
		if !isNative(backend.Name()) {
			continue
		}
		for _, err := range leaves(backend.Collect(ctx, records{e.Guard})) {
			// A busy store says nothing about rights, and the next prune tidies up.
			if Explain(err).Failure != Busy {
				f := e.advise("", err)
				f.Check, f.Message = CheckCleanUp, strings.TrimSuffix(err.Error(), "; see: snapguard doctor")
				e.add(f)
			}
		}
	}
}

// leaves undoes errors.Join.
func leaves(err error) (all []error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			all = append(all, leaves(err)...)
		}
	} else if err != nil {
		all = append(all, err)
	}
	return all
}
