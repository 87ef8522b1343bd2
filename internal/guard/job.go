package guard

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/moby/sys/mountinfo"

	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

// A job is the restore of one root.
type job struct {
	root *snap.Root
	// from, if set, is the path in root that is written to another place.
	from string
	// untilNow makes this the undo of a span that has no end.
	untilNow bool
	// live opens what is on disk, which request.Live is opened from.
	live    dirtree.Options
	request restore.Request
	plan    *restore.Plan
	// policies hold for some paths, before any other.
	policies map[string]restore.Policy
}

// addJobs adds a job for each root of source that holds any of paths.
// customise may change each job, or drop it by leaving it no paths.
func (r *Restoration) addJobs(source *snap.Snapshot, paths []string, customise func(*job) error) error {
	g := r.g
	view, err := g.view(source, paths...)
	if err != nil {
		return err
	}
	if r.scope.named {
		if err := cmp.Or(g.checkNamed(paths, view), g.checkSaved(source, paths, view)); err != nil {
			return err
		}
	}
	r.needed = append(r.needed, source)
	paths = tops(view, paths)
	whole := source.Root(paths[0])
	for i := range source.Roots {
		root := &source.Roots[i]
		j := &job{root: root, policies: map[string]restore.Policy{}}
		j.request.Paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return source.Root(path) != root })
		// A linked worktree's repository goes with it.
		if root.Role == snap.GitCommon && whole == &source.Roots[0] && paths[0] == whole.Path && innermost(paths, root.Path) == "" {
			j.request.Paths = []string{root.Path}
		}
		if len(j.request.Paths) == 0 {
			continue
		}
		r.prepare(j, source)
		if err := customise(j); err != nil {
			return err
		}
		if len(j.request.Paths) == 0 {
			continue
		}
		if err := r.openSource(j); err != nil {
			return err
		}
		j.request.Begun = r.begun(j.request.Root)
		if j.from != "" && r.Resumed && r.Earlier == "" && isUnfinishedDir(j.request.Root) {
			j.request.Begun = map[string]bool{j.request.Root: true}
		}
		if j.from == "" && source.Trigger != snap.BeforeRestore {
			r.spareOtherWorktrees(j, source)
		}
		r.jobs = append(r.jobs, j)
	}
	slices.SortStableFunc(r.jobs, func(a, b *job) int { return snap.ComparePaths(a.request.Root, b.request.Root) })
	return nil
}

// checkSaved refuses paths of which a safety snapshot knows none.
func (g *Guard) checkSaved(source *snap.Snapshot, paths []string, view snap.View) error {
	cursor := view.Cursor()
	defer cursor.Close()
	for _, path := range tops(view, paths) {
		if n, err := cursor.Find(path); err != nil || n.Gap != snap.Outside {
			return nil //nolint:nilerr // The plan lists what is damaged.
		}
	}
	return fail(NotCovered, "snapshot %s holds only what a restore touched, and %s is not part of that.\n  See which snapshots hold it with: snapguard log%s %s",
		source.ID, g.show(paths[0]), g.Flags, g.arg(paths[0]))
}

// prepare sets what holds for the restore of a root in place.
func (r *Restoration) prepare(j *job, source *snap.Snapshot) {
	snapshots := r.scope.snapshots
	j.live = r.g.liveOptions(j.root, snapshots)
	j.request.Root, j.request.Force, j.request.Touch, j.request.Include = j.root.Path, r.force, r.touch, dirtree.Include
	if source.Trigger == snap.BeforeRestore {
		// It holds just what a restore touched, in whichever part that was.
		if last := lastRoot(snapshots, j.root.Path, nil); last != nil {
			j.live.Parts = r.g.liveOptions(last, snapshots).Parts
		}
		return
	}
	if j.root.Role == snap.Home {
		j.request.Policy = r.g.statePolicy(j.request.Paths)
	}
}

// statePolicy leaves applications' state alone, unless it is named or gone.
func (g *Guard) statePolicy(named []string) func(string) restore.Policy {
	state := g.AppState()
	namedState := map[string]bool{}
	for _, path := range named {
		if _, isState := state.Owner(path); isState {
			namedState[path] = true
		}
	}
	isNamed := func(path string) bool {
		for len(namedState) > 0 && path != "/" && !namedState[path] {
			path = filepath.Dir(path)
		}
		return namedState[path]
	}
	return func(path string) restore.Policy {
		switch owner, isState := state.Owner(path); {
		case !isState || isNamed(snap.Database(path)) || isNamed(path):
			return restore.Inherit
		case owner.Whole:
			return restore.IfGone
		default:
			return restore.IfMissing
		}
	}
}

// redirect makes a job write below dir. With several roots, each goes by its
// whole path there.
func (r *Restoration) redirect(j *job, dir string) error {
	source := r.Source.Snapshot
	if j.root.Role == snap.GitCommon && innermost(r.Paths, j.root.Path) == "" {
		j.request.Paths = nil
		return nil
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(r.scope.dir, dir)
	}
	dir = resolve(filepath.Clean(dir))
	if dir == "/" || snap.Within(dir, r.g.Store) {
		return fail(Usage, "--to cannot be %s; name a new directory", r.g.show(dir))
	}
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return fail(Usage, "--to takes a directory, and %s is not one; name a new directory", r.g.show(dir))
	}
	base := source.Root(r.Paths[0]).Path
	if inside := innermost([]string{r.scope.workspace}, r.Paths[0]); len(inside) > len(base) {
		base = inside
	}
	if slices.ContainsFunc(r.Paths, func(path string) bool { return !snap.Within(path, base) }) {
		base = "/"
	}
	j.from = j.root.Path
	if snap.Within(base, j.root.Path) {
		j.from = base
	}
	moved := func(path string) string { return filepath.Join(dir, path[len(base):]) }
	for i, path := range j.request.Paths {
		j.request.Paths[i] = moved(path)
	}
	j.request.Root, j.request.Policy, j.request.Floor = moved(j.from), nil, max(j.request.Floor, restore.Gain)
	j.live = dirtree.Options{Path: j.request.Root, Rules: snap.Rules{Root: j.request.Root, Hidden: j.live.Rules.Hidden}}
	if names, _ := os.ReadDir(j.request.Root); len(names) > 0 { // One that is missing has none.
		// A directory that is in use keeps its own mode and owner.
		j.policies[j.request.Root] = restore.IfMissing
		j.request.Policy = func(string) restore.Policy { return restore.Exact }
	}
	r.To = dir
	return nil
}

// openSource opens a job's source. In place, it leaves out the filesystems that
// are no longer mounted, whose files must not land on the one beneath.
func (r *Restoration) openSource(j *job) (err error) {
	parts := j.root.Parts
	if j.from == "" {
		if parent := filepath.Dir(j.root.Path); resolve(parent) != parent {
			return fail(BadWorkspace, "%s now leads through a symlink to %s, and a restore follows none.\n  Restore the directory that it replaced, or write the files elsewhere with --to",
				r.g.show(parent), r.g.show(resolve(parent)))
		}
		if parts, err = r.mountedParts(parts); err != nil {
			return err
		}
	}
	if j.request.Source, err = r.g.backends.Open(parts); err != nil || j.from == "" {
		return err
	}
	cursor := snap.View{j.root.Path: j.request.Source}.Cursor()
	r.closers = append(r.closers, cursor.Close)
	j.request.Source, err = cursor.Find(j.from)
	return err
}

func (r *Restoration) mountedParts(parts []snap.Part) (kept []snap.Part, err error) {
	var gone []string
	for i, part := range parts {
		if mounted, _ := mountinfo.Mounted(part.Path); part.Mount && !mounted && !r.force { // What is not there is not mounted.
			if i == 0 {
				return nil, fail(BadWorkspace, "a filesystem was mounted on %s, and is not now.\n  Mount it again, write the files elsewhere with --to, or write them there all the same with --force", r.g.show(part.Path))
			}
			gone = append(gone, part.Path)
			if innermost(r.Paths, part.Path) != "" {
				r.unmounted = append(r.unmounted, restore.Item{Path: part.Path, Reason: snap.OtherMount})
			}
		}
		if innermost(gone, part.Path) == "" {
			kept = append(kept, part)
		}
	}
	return kept, nil
}

// makePlans plans the jobs that have no plan. What its owner has made unreadable
// is unlocked for as long as it takes to read it, so that the plan shows all.
func makePlans(ctx context.Context, jobs []*job) error {
	for _, j := range jobs {
		if j.plan != nil {
			continue
		}
		err := j.makePlan(ctx)
		if err == nil && j.plan.Locked {
			j.live.Unlock = true
			err = j.makePlan(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (j *job) makePlan(ctx context.Context) (err error) {
	req := j.request
	req.Live, err = dirtree.Open(j.live)
	if err != nil {
		return err
	}
	req.Unlocked, req.Policy = j.live.Unlock, j.policy
	if j.untilNow {
		req.Since = &req.Live
	}
	j.plan, err = restore.Make(ctx, req)
	return err
}

func (j *job) policy(path string) restore.Policy {
	if policy, ok := j.policies[path]; ok || j.request.Policy == nil {
		return policy
	}
	return j.request.Policy(path)
}
