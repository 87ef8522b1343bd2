package capture

// Of the paths that a call may change, this file chooses those to capture before it runs.

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/exclude"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/internal/writes"
	"github.com/snapguard/snapguard/snap"
)

// maxRoots bounds the roots for one call. Past it, a directory stands for the paths in it.
const maxRoots = 64

// callTimes are the times at which a session's tool calls began and ended, by turns.
type callTimes []time.Time

func (c *callTimes) note(busy bool) {
	if wasBusy := len(*c)%2 == 1; busy != wasBusy {
		*c = append(*c, time.Now())
	}
}

// made reports whether what is at a path came about during a tool call.
func (c callTimes) made(path string) bool {
	earlier, _ := slices.BinarySearchFunc(c, inode.Born(path), time.Time.Compare)
	return earlier%2 == 1
}

// A chooser chooses the roots for one call.
type chooser struct {
	*Session
	c *capturer
	// start is the session's start, as it is now on record.
	start *snap.Snapshot
	x     expander
	// chosen are the paths so far. absent are those where nothing is yet, and that no root covers.
	chosen, absent []string
	// addsToStart is set if a chosen path is in no root.
	addsToStart bool
}

// choose returns the roots to capture for some targets, and the paths that are too many.
func (s *Session) choose(c *capturer, start *snap.Snapshot, targets []writes.Target, until time.Time) (roots []env.Target, left []string) {
	ch := &chooser{Session: s, c: c, start: start}
	ch.x = expander{until: until, skip: ch.isCheckpointed}
	for _, target := range targets {
		for _, f := range ch.x.expand(target) {
			ch.consider(f, 0)
		}
	}
	// Where a file is moved to must be known for the move to be taken back.
	if ch.addsToStart {
		ch.chosen = append(ch.chosen, ch.absent...)
	}
	chosen := ch.fewer(paths.Outermost(ch.chosen))
	if len(chosen) > maxRoots {
		chosen, left = chosen[:maxRoots], chosen[maxRoots:]
	}
	for _, path := range ch.withEarlier(chosen) {
		role := snap.Named
		if root := start.Root(path); root != nil && root.Path == path {
			role = root.Role
		}
		roots = append(roots, env.Target{Path: path, Role: role})
	}
	return roots, left
}

// isCheckpointed reports whether every checkpoint holds all that is at and below a path.
func (ch *chooser) isCheckpointed(path string) bool {
	root := ch.start.Root(path)
	return root != nil && ch.isOwn(root) && root.Role != snap.Home && root.Totals().Mounts == 0
}

// isOwn reports whether a root of the start is the workspace or its repository.
func (ch *chooser) isOwn(root *snap.Root) bool {
	return root == &ch.start.Roots[0] || root.Role == snap.GitCommon
}

// maxDescent is how far below a directory that cannot be a root others are looked for.
const maxDescent = 3

func (ch *chooser) consider(f found, depth int) {
	path, root := f.path, ch.start.Root(f.path)
	if ch.isCheckpointed(path) || ch.isBarred(path) || ch.isExcludedByUser(path, root) {
		return
	}
	info, err := os.Lstat(path)
	switch {
	case !paths.MayExist(path):
		ch.considerAbsent(path)
	case err != nil, !info.IsDir() && !info.Mode().IsRegular() && info.Mode().Type() != os.ModeSymlink:
	case !ch.canBeRoot(path):
		if f.sure && info.IsDir() && depth < maxDescent {
			entries, _ := ch.x.list(path) // The hook's deadline comes first.
			for _, entry := range entries {
				ch.consider(found{snap.Join(path, entry.Name()), true}, depth+1)
			}
		}
	case root != nil && ch.isOwn(root):
		if f.sure {
			ch.chooseGaps(path)
		}
	case ch.isWanted(f, root):
		ch.chosen = append(ch.chosen, path)
		ch.addsToStart = ch.addsToStart || root == nil || root.Role == snap.Named
	}
}

func (ch *chooser) isWanted(f found, root *snap.Root) bool {
	if _, known := ch.named[f.path]; known {
		return true
	}
	gap := ch.gapAtStart(f.path)
	isCovered := root != nil && gap == 0
	if ch.calls.made(f.path) && gap != snap.Pending {
		return isCovered && isLittle(f.path)
	}
	return f.sure && gap != snap.Excluded || isLittle(f.path)
}

// considerAbsent goes by the outermost directory that a call would have to make.
func (ch *chooser) considerAbsent(path string) {
	for !paths.MayExist(filepath.Dir(path)) {
		path = filepath.Dir(path)
	}
	root := ch.start.Root(path)
	switch {
	case !inode.Removable(path):
	case root == nil:
		ch.absent = append(ch.absent, path)
	case !ch.isOwn(root) && ch.gapAtStart(path) != snap.Excluded:
		ch.chosen = append(ch.chosen, path)
	}
}

// chooseGaps is for a path in the workspace, where only what checkpoints leave out needs a root.
func (ch *chooser) chooseGaps(path string) {
	for _, gap := range ch.c.gapsToFill(ch.start, path) {
		if gap.Reason != snap.Excluded || isLittle(gap.Path) {
			ch.chosen = append(ch.chosen, gap.Path)
		}
	}
}

func (ch *chooser) gapAtStart(path string) snap.Reason {
	entry, err := ch.c.reader.Entry(ch.start, path)
	if err != nil {
		return snap.Damaged
	}
	return entry.Gap
}

// isBarred reports the paths that are never captured for a call or a link.
func (s *Session) isBarred(path string) bool {
	inHome := hasHome(s.env) && snap.Within(path, s.env.Home) && !snap.Within(path, s.Workspace)
	return isPseudo(path) || paths.WithinAny(path, s.stores) || s.noHome && inHome
}

// canBeRoot refuses what the user cannot change, and what would take in home without home's rules.
func (ch *chooser) canBeRoot(path string) bool {
	home := ch.env.Home
	if isSystemDir(path, home) || hasHome(ch.env) && path != home && snap.Within(home, path) {
		return false
	}
	return inode.Writable(path) || inode.Removable(path)
}

// isExcludedByUser reports whether the configuration says never to store a path.
func (s *Session) isExcludedByUser(path string, root *snap.Root) bool {
	rules := snap.Rules{Root: "/", Home: s.env.Home, Exclude: s.env.Config.Exclude}
	if root != nil && root.Role != snap.Named {
		rules.Root = root.Path
	} else if hasHome(s.env) && snap.Within(path, s.env.Home) {
		rules.Root = s.env.Home
	}
	if root == nil || root.Role != snap.Workspace && root.Role != snap.Extra {
		rules.Exclude = slices.Concat(s.env.Config.Home.Exclude, rules.Exclude)
	}
	if len(rules.Exclude) == 0 {
		return false
	}
	matcher, err := exclude.Compile(rules)
	if err != nil {
		return true // No capture can be made with such rules.
	}
	info, err := os.Lstat(path)
	for isDir := err == nil && info.IsDir(); path != rules.Root; path, isDir = filepath.Dir(path), true {
		if matcher.Excluded(path, isDir) {
			return true
		}
	}
	return false
}

// fewer puts directories in place of the paths in them, the deepest first, and of
// those the fullest, until there are few enough or none can be a root.
func (ch *chooser) fewer(chosen []string) []string {
	for len(chosen) > maxRoots {
		counts := map[string]int{}
		for _, path := range chosen {
			counts[filepath.Dir(path)]++
		}
		dirs := slices.DeleteFunc(slices.Collect(maps.Keys(counts)), func(dir string) bool {
			root := ch.start.Root(dir)
			return !ch.canBeRoot(dir) || ch.isBarred(dir) || root != nil && ch.isOwn(root)
		})
		if len(dirs) == 0 {
			break
		}
		slices.SortFunc(dirs, func(a, b string) int {
			return cmp.Or(len(snap.Steps("/", b))-len(snap.Steps("/", a)), counts[b]-counts[a], cmp.Compare(a, b))
		})
		depth, excess := len(snap.Steps("/", dirs[0])), len(chosen)-maxRoots
		for _, dir := range dirs {
			if excess > 0 && len(snap.Steps("/", dir)) == depth {
				chosen, excess = append(chosen, dir), excess-(counts[dir]-1)
			}
		}
		chosen = paths.Outermost(chosen)
	}
	return chosen
}

// withEarlier adds the session's earlier named roots that overlap some paths, so that a
// root can be followed through all the steps that change it. A path in one that was
// captured whole needs no root of its own.
func (ch *chooser) withEarlier(chosen []string) []string {
	var overlapping, whole []string
	for path, isWhole := range ch.named {
		if paths.Overlap([]string{path}, chosen) && (isWhole || paths.WithinAny(path, chosen)) {
			overlapping = append(overlapping, path)
			if isWhole {
				whole = append(whole, path)
			}
		}
	}
	chosen = append(slices.DeleteFunc(chosen, func(path string) bool { return paths.WithinAny(path, whole) }), overlapping...)
	slices.SortFunc(chosen, snap.ComparePaths)
	return slices.Compact(chosen)
}

// gapsToFill returns what a session's start lacks at and below a path, and a later
// capture could supply. What is excluded counts only if the path itself is.
func (c *capturer) gapsToFill(start *snap.Snapshot, path string) []snap.Gap {
	view, err := c.reader.View(start, path)
	if err != nil {
		return nil
	}
	cursor := view.Cursor()
	defer cursor.Close()
	top, err := cursor.Find(path)
	if err != nil {
		return nil
	}
	if top.Gap != 0 {
		return []snap.Gap{{Path: path, Reason: top.Gap, Size: top.Size}}
	}
	root := start.Root(path)
	if root.Totals().Gaps == 0 { // A native snapshot counts none, and has room for any file.
		return nil
	}
	var gaps []snap.Gap
	// What damage hides cannot be put right here.
	_ = snap.Gaps(path, top, func(gap snap.Gap) {
		canFill := gap.Reason == snap.TooLarge || gap.Reason == snap.NoSpace || gap.Reason == snap.Pending
		if canFill && start.Root(gap.Path) == root {
			gaps = append(gaps, gap)
		}
	})
	return gaps
}
