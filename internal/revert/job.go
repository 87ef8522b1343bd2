package revert

import (
	"context"
	"hash/maphash"
	"path/filepath"
	"slices"

	"github.com/moby/sys/mountinfo"

	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/internal/exclude"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

// A job is the restore of one root.
type job struct {
	root *snap.Root
	// copyOf, if set, is the path in root that is written to another place.
	copyOf string
	// live opens what is on disk.
	live dirtree.Options
	// request lacks its trees and its policy, which makePlan fills in.
	request restore.Request
	// source is what the root is to become.
	source *overlay
	// since makes the job an undo. It is the root as the undone work left it or,
	// with untilNow, a stand-in for what is on disk.
	since    *overlay
	untilNow bool
	// policies hold for single paths, and policy for all others.
	policies map[string]restore.Policy
	policy   func(path string) restore.Policy
	// exact overrides both, at and below its paths.
	exact map[string]bool
	// forgotten are left alone, whatever those say.
	forgotten []string
	// othersRoots are the roots inside this one that have jobs of their own.
	othersRoots map[string]bool
	// order ranks the paths that must be written one after another.
	order map[string]int

	// skipped are the paths that are left without the plan having a say.
	skipped []restore.Item
	notes   Notes
	// lastTaken holds the paths of which an undo takes something back, each with the
	// snapshot that shows the last of that, or nil for now.
	lastTaken map[pathKey]*snap.Snapshot
	// leftByPolicy are the paths that the undone work changed and the policy spares.
	leftByPolicy []string
	// workTreeStays tells a repository's job that some of its work tree is not taken back.
	workTreeStays bool
	// isFarEnd marks a job that only finishes moves across the workspace's edge.
	isFarEnd bool

	plan *restore.Plan
}

// A pathKey stands for a path in a map that is not to keep all paths in memory.
type pathKey uint64

var pathSeed = maphash.MakeSeed()

func keyOf(path string) pathKey { return pathKey(maphash.String(pathSeed, path)) }

// newJobs returns a job for each root of source that holds any of the wanted paths.
func (p *Plan) newJobs(source *snap.Snapshot, wanted []string) ([]*job, error) {
	view, err := p.history.Reader.View(source, wanted...)
	if err != nil {
		return nil, err
	}
	p.needed = append(p.needed, source)
	starts := history.WalkStarts(view, wanted)
	wholeWorkspace := starts[0] == history.MainRoot(source).Path
	starts = history.WithNamedRoots(source, starts)

	var jobs []*job
	for i := range source.Roots {
		root := &source.Roots[i]
		inRoot := slices.DeleteFunc(slices.Clone(starts), func(path string) bool { return source.Root(path) != root })
		// A linked worktree's repository goes with it.
		if root.Role == snap.GitCommon && wholeWorkspace && !paths.WithinAny(root.Path, starts) {
			inRoot = []string{root.Path}
		}
		if len(inRoot) > 0 {
			jobs = append(jobs, p.newJob(source, root, inRoot))
		}
	}
	return jobs, nil
}

func (p *Plan) newJob(source *snap.Snapshot, root *snap.Root, wanted []string) *job {
	j := &job{
		root: root, live: p.history.LiveOptions(root), notes: newNotes(), forgotten: source.Forgotten,
		policies: map[string]restore.Policy{}, exact: map[string]bool{}, othersRoots: map[string]bool{},
		order: map[string]int{}, lastTaken: map[pathKey]*snap.Snapshot{},
		request: restore.Request{Root: root.Path, Paths: wanted, Force: p.opts.Force, Touch: p.opts.Touch, Include: dirtree.Include},
	}
	for _, inner := range history.WithNamedRoots(source, wanted) {
		if source.Root(inner) != root {
			j.othersRoots[inner] = true
		}
	}
	switch {
	case history.IsSafety(source):
		// It holds just what a restore touched, in whichever part that was.
		if last := p.history.LastRoot(root.Path); last != nil {
			j.live.Parts = p.history.LiveOptions(last).Parts
		}
	case root.Role == snap.Home, root.Role == snap.Named:
		j.policy = statePolicy(p.history.Env.AppState, wanted)
	}
	return j
}

// checkNamed refuses named paths that the source cannot say anything about.
func (p *Plan) checkNamed(source *snap.Snapshot) error {
	if !p.scope.Named {
		return nil
	}
	view, err := p.history.Reader.View(source, p.Paths...)
	if err != nil {
		return err
	}
	if err := p.history.CheckNamed(p.Paths, view); err != nil {
		return err
	}
	for _, path := range history.WalkStarts(view, p.Paths) {
		entry, err := repo.EntryIn(view, path)
		if err != nil || entry.Gap != snap.Outside {
			return nil //nolint:nilerr // The plan lists what is damaged.
		}
	}
	return &NotSavedError{Safety: source.ID, Path: p.Paths[0]}
}

// statePolicy leaves applications' state alone, unless it is named or gone.
func statePolicy(state *exclude.AppState, named []string) func(string) restore.Policy {
	namedState := map[string]bool{}
	for _, path := range named {
		if _, isState := state.Owner(path); isState {
			namedState[path] = true
		}
	}
	isNamed := func(path string) bool { return isAtOrBelow(path, namedState) }
	return func(path string) restore.Policy {
		owner, isState := state.Owner(path)
		switch {
		case !isState && state.IsExcepted(path): // It must not inherit the policy of the state around it.
			return restore.Exact
		case !isState || isNamed(snap.Database(path)) || isNamed(path):
			return restore.Inherit
		case owner.Whole:
			return restore.IfGone
		default:
			return restore.IfMissing
		}
	}
}

// openInPlace opens the source of a job that writes where the files were.
func (p *Plan) openInPlace(j *job) error {
	parent := filepath.Dir(j.root.Path)
	if target := paths.Resolve(parent); target != parent {
		return &ThroughSymlinkError{Dir: parent, Target: target}
	}
	parts, err := p.mountedParts(j.root.Parts)
	if err != nil {
		return err
	}
	top, err := p.history.Reader.Open(parts)
	if err != nil {
		return err
	}
	j.source = newOverlay(j.root.Path, top)
	j.request.Begun = p.begun(j.root.Path)
	return nil
}

// mountedParts leaves out the filesystems that are no longer mounted, whose files
// must not land on the one beneath.
func (p *Plan) mountedParts(parts []snap.Part) ([]snap.Part, error) {
	var kept []snap.Part
	var gone []string
	for i, part := range parts {
		mounted, _ := mountinfo.Mounted(part.Path) // What is not there is not mounted.
		if part.Mount && !mounted && !p.opts.Force {
			if i == 0 {
				return nil, &UnmountedError{Path: part.Path}
			}
			gone = append(gone, part.Path)
			if paths.WithinAny(part.Path, p.Paths) {
				p.skipped = append(p.skipped, restore.Item{Path: part.Path, Reason: snap.OtherMount})
			}
		}
		if !paths.WithinAny(part.Path, gone) {
			kept = append(kept, part)
		}
	}
	return kept, nil
}

// add adds jobs to the plan. Outer roots come first, so that they make the
// directories above the inner ones.
func (p *Plan) add(jobs []*job) {
	p.jobs = append(p.jobs, jobs...)
	slices.SortStableFunc(p.jobs, func(a, b *job) int { return snap.ComparePaths(a.request.Root, b.request.Root) })
}

// planJobs plans the jobs that have no plan. What its owner has made unreadable is
// unlocked for as long as it takes to read it, so that the plan shows all.
func planJobs(ctx context.Context, jobs []*job) error {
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

func (j *job) makePlan(ctx context.Context) error {
	live, err := dirtree.Open(j.live)
	if err != nil {
		return err
	}
	req := j.request
	req.Source, req.Live, req.Unlocked, req.Policy = j.source.node(), live, j.live.Unlock, j.policyFor
	if len(j.order) > 0 {
		req.Order = func(path string) int { return j.order[path] }
	}
	if j.untilNow {
		j.since.base = live
	}
	if j.since != nil {
		req.Since = new(j.since.node())
	}
	j.plan, err = restore.Make(ctx, req)
	return err
}

func (j *job) policyFor(path string) restore.Policy {
	if isAtOrBelow(path, j.othersRoots) {
		return restore.Leave
	}
	if paths.WithinAny(path, j.forgotten) || slices.Contains(j.forgotten, snap.Database(path)) {
		return restore.Leave
	}
	if isAtOrBelow(path, j.exact) {
		return restore.Exact
	}
	if policy, set := j.policies[path]; set || j.policy == nil {
		return policy
	}
	return j.policy(path)
}

// takesBack reports whether an undo takes back a change to a path.
func (j *job) takesBack(path string) bool {
	_, taken := j.lastTaken[keyOf(path)]
	return taken && j.notes.Conflicts[path] == nil
}

// sourceBase returns the job's root as its source snapshot has it.
func (j *job) sourceBase() snap.View { return snap.View{j.request.Root: j.source.base} }

// sourceView returns what the job's root is to become.
func (j *job) sourceView() snap.View { return snap.View{j.request.Root: j.source.node()} }

// liveView returns what is on disk where the job writes.
func (j *job) liveView() (snap.View, error) {
	top, err := dirtree.Open(j.live)
	return snap.View{j.request.Root: top}, err
}
