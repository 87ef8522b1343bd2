package capture

// A repository in home joins the schedule when home's snapshots show work in it. It gets
// a snapshot of its own, and from then on Schedule finds it as it does any workspace.

import (
	"context"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/exclude"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/snap"
)

const (
	// maxJoining is how many repositories join at a time, so that a pull in all of them does not.
	maxJoining = 5
	// maxRepositoryDepth is how far below home a repository is looked for.
	maxRepositoryDepth = 6
	// These bound the directories that are opened to find repositories, and in each of
	// them. Copies show at once which have changed, but btrfs and ZFS snapshots do not.
	maxDirsSearched, maxDirsCompared = 20_000, 300
)

// othersCode are the directories in which a repository is not the user's work.
var othersCode = []string{"node_modules", "vendor", "vendored", "third_party", "third-party", "site-packages", "bower_components"}

// WorkedIn returns some repositories that are not on the schedule, and whose files differ
// between two captures of home.
func WorkedIn(ctx context.Context, e *env.Env, before, after *snap.Root) ([]env.Target, error) {
	if before.Same(after) {
		return nil, nil
	}
	reader, err := e.Repo.Read(ctx)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	if reader.CheckTop(before.Parts) != nil {
		return nil, nil // It has been pruned meanwhile. The next capture is compared with this one.
	}
	old, err := reader.Open(before.Parts)
	if err != nil {
		return nil, err
	}
	now, err := reader.Open(after.Parts)
	if err != nil {
		return nil, err
	}
	timeline := history.NewTimeline(reader.Snapshots, nil)
	s := workSearch{dirsLeft: maxDirsSearched}
	scheduled, _ := Schedule(e, timeline)
	if len(scheduled) > maxWorkspaces {
		return nil, nil
	}
	for _, target := range scheduled {
		if target.Role != snap.Home && !snap.Within(e.Home, target.Path) {
			s.scheduled = append(s.scheduled, target.Path)
		}
	}
	s.homeRules, err = exclude.Compile(snap.Rules{Root: e.Home, Home: e.Home, InHome: true, HomeExclude: e.Config.Home.Exclude})
	if err != nil {
		return nil, err
	}
	s.hasHomeRules = len(e.Config.Home.Exclude) > 0
	s.search(ctx, e.Home, old, now, 0)
	return s.found, ctx.Err()
}

// Join records a snapshot of a repository, even if it is as it was when it left the schedule.
func Join(ctx context.Context, e *env.Env, target env.Target) (*Taken, error) {
	if err := CheckTarget(e, target.Path); err != nil {
		return nil, err
	}
	return Snapshot(ctx, e, Request{Targets: withRepository(e, target), Trigger: snap.Schedule})
}

// A workSearch passes over what it cannot read, which home's snapshots go on covering.
type workSearch struct {
	scheduled    []string
	homeRules    *exclude.Matcher
	hasHomeRules bool
	dirsLeft     int
	found        []env.Target
}

// search stops at the outermost repository, which holds its submodules and vendored
// clones. Hidden directories are where plugin managers and other programs keep theirs.
func (s *workSearch) search(ctx context.Context, path string, before, after snap.Node, depth int) {
	if !after.IsDir() || isSameTree(before, after) || paths.WithinAny(path, s.scheduled) ||
		len(s.found) == maxJoining || s.dirsLeft == 0 || ctx.Err() != nil {
		return
	}
	s.dirsLeft--
	now, _ := after.List()
	defer now.Close()
	if depth > 0 && now.Get(".git").Present() {
		if dirsLeft := maxDirsCompared; showsWork(before, after, &dirsLeft) && !s.holdsExcluded(path, after) {
			s.found = append(s.found, env.Target{Path: path, Role: snap.Workspace})
		}
		return
	}
	old, _ := before.List()
	defer old.Close()
	for i := range now.Entries {
		name := now.Entries[i].Name
		if depth < maxRepositoryDepth && !strings.HasPrefix(name, ".") && !slices.Contains(othersCode, name) {
			s.search(ctx, snap.Join(path, name), old.Get(name), now.At(i), depth+1)
		}
	}
}

func isSameTree(a, b snap.Node) bool { return a.IsDir() && a.Digest.Known() && a.Digest == b.Digest }

// showsWork leaves git's own files aside, which a fetch or a prompt changes too.
func showsWork(before, after snap.Node, dirsLeft *int) bool {
	if !before.IsDir() || !after.IsDir() {
		return before.Gap == 0 && after.Gap == 0 && snap.StatChange(before.Entry, after.Entry) != ""
	}
	if isSameTree(before, after) || *dirsLeft == 0 {
		return false
	}
	*dirsLeft--
	old, _ := before.List()
	defer old.Close()
	now, _ := after.List()
	defer now.Close()
	return slices.ContainsFunc(snap.Names(old, now), func(name string) bool {
		return name != ".git" && showsWork(old.Get(name), now.Get(name), dirsLeft)
	})
}

// holdsExcluded reports whether home.exclude may keep something in a repository out of
// the store. As a workspace it would be captured without that rule.
func (s *workSearch) holdsExcluded(path string, top snap.Node) (holds bool) {
	if !s.hasHomeRules {
		return false
	}
	err := snap.Walk(path, top, func(t snap.Totals) bool { return t.Gaps > 0 }, func(path string, _ snap.Node) error {
		holds = holds || s.homeRules.ByUser(path)
		return nil
	})
	return holds || err != nil
}
