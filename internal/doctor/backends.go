package doctor

import (
	"context"
	"errors"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/storage/native"
	"github.com/snapguard/snapguard/snap"
)

// tryRoot captures a root, but copies none of its files, to learn which backend
// each part gets. It returns that of the first.
func (c *checker) tryRoot(ctx context.Context, target env.Target) (backend snap.BackendName, works bool) {
	stopped := make(chan struct{})
	close(stopped)
	req := backends.Request{
		Path: target.Path, Rules: c.env.Rules(target, c.timeline.Workspaces),
		Quick: true, Pace: &backends.Pace{Stop: stopped},
	}
	if last := c.timeline.LastRoot(target.Path); last != nil {
		req.Previous = last.Parts
	}
	refusals := repo.Refusals{}
	parts, err := c.reader.Try(ctx, req, refusals)
	if err != nil {
		_, fix := c.advise(target.Path, err)
		c.add(Finding{Kind: CaptureFails, Check: CheckBackend, Level: Problem, Path: target.Path, Err: err, Fix: fix})
		return "", false
	}
	// Without a walk, only the last snapshot knows of some parts.
	for _, known := range req.Previous {
		tried := slices.ContainsFunc(parts, func(part snap.Part) bool { return part.Path == known.Path })
		if !tried && paths.MayExist(known.Path) {
			req.Path = known.Path
			more, _ := c.reader.Try(ctx, req, refusals) // One that fails only now shows in the next snapshot.
			parts = append(parts, more...)
		}
	}
	for _, part := range parts {
		described := slices.ContainsFunc(c.findings, func(f Finding) bool { return f.Check == CheckBackend && f.Path == part.Path })
		if !described {
			c.describePart(part, refusals[part.Path])
		}
	}
	return parts[0].Backend, true
}

// describePart says which backend a part got, and why no better one.
func (c *checker) describePart(part snap.Part, refusals []error) {
	f := Finding{Kind: BestBackend, Check: CheckBackend, Level: Good, Path: part.Path, Backend: part.Backend}
	if part.Fallback != "" {
		// The first with something to say is the best backend that was missed.
		best := slices.IndexFunc(refusals, func(err error) bool { return strings.HasPrefix(part.Fallback, err.Error()) })
		f.Kind, f.Fallback = FallbackBackend, part.Fallback
		f.Level, f.Fix = c.advise(part.Path, refusals[best])
	} else if c.env.Repo.Backend() != "" {
		f.Kind = AskedBackend
	}
	c.add(f)
	if part.Backend != snap.Btrfs || os.Geteuid() == 0 {
		return
	}
	mount := mountOf(part.Path)
	if mount != nil && !slices.Contains(strings.Split(mount.VFSOptions, ","), "user_subvol_rm_allowed") {
		c.add(Finding{Kind: SlowBtrfsRemoval, Check: CheckCleanUp, Level: Advice, Fix: Fix{Action: AllowSubvolumeRm, Subject: mount.Mountpoint}})
	}
}

// tryCleanUp releases the native snapshots that were tried, which tries that too.
func (c *checker) tryCleanUp(ctx context.Context) {
	for _, err := range leaves(c.env.Repo.CollectNative(ctx)) {
		// A busy store says nothing about rights, and the next prune tidies up.
		if !repo.IsBusy(err) {
			level, fix := c.advise("", err)
			c.add(Finding{Kind: CleanUpFails, Check: CheckCleanUp, Level: level, Err: err, Fix: fix})
		}
	}
}

// leaves undoes errors.Join.
func leaves(err error) []error {
	if err == nil {
		return nil
	}
	joined, isJoined := err.(interface{ Unwrap() []error })
	if !isJoined {
		return []error{err}
	}
	var all []error
	for _, err := range joined.Unwrap() {
		all = append(all, leaves(err)...)
	}
	return all
}

// advise returns how much it matters what a backend said, and the fix for it. path
// is what it was asked to capture, or "".
func (c *checker) advise(path string, err error) (Level, Fix) {
	refusal, isRefusal := errors.AsType[*native.Refusal](err)
	if !isRefusal {
		switch {
		case path == "" || !errors.Is(err, backends.ErrUnsupported) || errors.Is(err, snap.ErrDamaged):
			return Problem, Fix{Action: Verify}
		case c.env.Repo.Backend() != "":
			return Advice, Fix{Action: ChooseAnyBackend}
		}
		refusal = &native.Refusal{Cause: native.NoSnapshotDir} // It is all that keeps reflinks from working.
	}
	fix := c.fixFor(path, refusal)
	switch {
	case fix.Action == NoAction:
		return Good, fix // Nothing better is within reach.
	case refusal.Cause == native.LowSpace, refusal.Cause == native.NoDestroy:
		return Problem, fix
	default:
		return Advice, fix
	}
}

var actionForCause = map[native.Cause]Action{
	native.LowSpace:    Prune,
	native.NoCgo:       BuildWithCgo,
	native.HoldsStore:  Purge,
	native.NoProgram:   ExtendPath,
	native.NoRight:     AllowZFSSnapshot,
	native.NoDestroy:   AllowZFSDestroy,
	native.Leftover:    DeleteSubvolume,
	native.Held:        ReleaseZFSHolds,
	native.Unreachable: StopNativeTries,
	native.Failed:      StopNativeTries,
}

func (c *checker) fixFor(path string, refusal *native.Refusal) Fix {
	switch refusal.Cause {
	case native.NotOwner:
		return c.makeSubvolume(path)
	case native.NoSnapshotDir:
		return c.moveStore(path)
	default:
		return Fix{Action: actionForCause[refusal.Cause], Subject: refusal.Subject, User: userName()}
	}
}

func userName() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return strconv.Itoa(os.Geteuid())
}

// makeSubvolume has no fix for a directory that holds the store, whose
// snapshots a copy would flatten, or that cannot be renamed.
func (c *checker) makeSubvolume(path string) Fix {
	mount := mountOf(path)
	if snap.Within(c.env.Repo.Path(), path) || mount != nil && mount.Mountpoint == path {
		return Fix{}
	}
	return Fix{Action: MakeSubvolume, Subject: path, AsRoot: !canWriteIn(filepath.Dir(path))}
}

// moveStore names a store on the filesystem of path, beside it if possible.
func (c *checker) moveStore(path string) Fix {
	rootMount, storeMount := mountOf(path), mountOf(c.env.Repo.Path())
	if rootMount == nil || storeMount == nil || rootMount.ID == storeMount.ID {
		return Fix{} // It is there already, and the filesystem was made without reflinks.
	}
	place := c.writableAbove(path)
	if !snap.Within(place, rootMount.Mountpoint) {
		place = path
	}
	return Fix{Action: UseStoreNearRoot, Subject: filepath.Join(place, ".snapguard")}
}
