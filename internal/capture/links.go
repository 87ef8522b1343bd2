package capture

// A directory that a symlink in the workspace leads to is a root of the session.

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/internal/upkeep"
	"github.com/snapguard/snapguard/snap"
)

const (
	// maxLinked is how many linked roots a session can have, and maxLinkDirs how many
	// of the workspace's directories are searched for links, nearest the top first.
	maxLinked, maxLinkDirs = 32, 20_000
	// linkWait is the least that a session waits for a linked root. The rest is read in the background.
	linkWait = 2 * time.Second
)

// A linkEffort bounds one search: the known directories that are checked for a change,
// and the entries that are read in those and in new ones.
type linkEffort struct{ dirs, entries int }

// Someone waits at the start and at a call.
var (
	atStart      = linkEffort{dirs: maxLinkDirs, entries: 20_000}
	atCall       = linkEffort{dirs: 32, entries: 1000}
	inBackground = linkEffort{dirs: maxLinkDirs, entries: maxLooks}
)

// Links in these directories lead to what tools have installed, or keep for themselves.
var notSearched = []string{".git", ".cache", "node_modules", "site-packages"}

// No link makes a root of these directories of the system, or of anything in them.
var installedDirs = []string{"/bin", "/boot", "/etc", "/gnu", "/lib", "/lib64", "/nix", "/run/user", "/sbin", "/snap", "/usr"}

// links is what a session knows of the symlinks in its workspace.
type links struct {
	// searching guards dirs, known and refused, and is held while a root is added.
	searching sync.Mutex
	dirs      []searchedDir
	known     map[string]bool
	refused   bool
	// needsFill is set when a root has been added with paths pending.
	needsFill atomic.Bool
}

// A searchedDir has the mtime with which it was last read, or zero if it is to be read again.
type searchedDir struct {
	path  string
	mtime time.Time
}

// search returns the symlinks in the directories that are new or have changed.
func (l *links) search(workspace string, effort linkEffort) (symlinks []string) {
	if l.known == nil {
		l.known, l.dirs = map[string]bool{}, []searchedDir{{path: workspace}}
	}
	x := expander{looks: maxLooks - effort.entries, until: time.Now().Add(linkWait)}
	old := len(l.dirs)
	for i := 0; i < len(l.dirs) && !x.isSpent(); i++ {
		if i >= effort.dirs && i < old {
			i = old - 1
			continue
		}
		dir := l.dirs[i].path
		info, err := os.Lstat(dir)
		if err != nil || !info.IsDir() || info.ModTime().Equal(l.dirs[i].mtime) {
			continue
		}
		isSettled, isFirst := time.Since(info.ModTime()).Abs() > 2*inode.Tick, x.looks == 0
		entries, complete := x.list(dir)
		if isSettled && (complete || isFirst) {
			l.dirs[i].mtime = info.ModTime()
		}
		for _, entry := range entries {
			if entry.Type() == fs.ModeSymlink {
				symlinks = append(symlinks, snap.Join(dir, entry.Name()))
			} else if entry.IsDir() && !slices.Contains(notSearched, entry.Name()) {
				l.remember(snap.Join(dir, entry.Name()))
			}
		}
	}
	return symlinks
}

func (l *links) remember(dir string) {
	if !l.known[dir] && len(l.dirs) < maxLinkDirs {
		l.known[dir], l.dirs = true, append(l.dirs, searchedDir{path: dir})
	}
}

// findLinked returns the new roots that symlinks lead to, given those that the session has.
func (s *Session) findLinked(effort linkEffort, roots []env.Target) (linked []env.Target) {
	var covered, dirs []string
	room := maxLinked
	for _, root := range roots {
		covered = append(covered, root.Path)
		if root.Role == snap.Linked {
			room--
		}
	}
	workspace := &snap.Root{Path: s.Workspace, Role: s.own[0].Role}
	for _, link := range s.links.search(s.Workspace, effort) {
		if info, err := os.Stat(link); err != nil || !info.IsDir() {
			continue
		}
		dir, err := filepath.EvalSymlinks(link)
		if err == nil && !paths.WithinAny(dir, covered) && s.canLinkTo(dir) && !s.isExcludedByUser(link, workspace) {
			dirs = append(dirs, dir)
		}
	}
	for _, dir := range paths.Outermost(dirs) {
		if len(linked) < room {
			linked = append(linked, env.Target{Path: dir, Role: snap.Linked})
		} else if !s.links.refused {
			s.links.refused = true
			s.env.Warn(&TooManyLinksError{Path: dir, Limit: maxLinked})
		}
	}
	return linked
}

func (s *Session) canLinkTo(dir string) bool {
	isShared := dir == "/tmp" || dir == "/var/tmp" || paths.WithinAny(dir, installedDirs)
	isAround := snap.Within(s.Workspace, dir) || hasHome(s.env) && snap.Within(s.env.Home, dir)
	return !isShared && !isAround && !s.isBarred(dir) && inode.Writable(dir) && CheckTarget(s.env, dir) == nil &&
		!inode.Born(dir).After(s.Began) && !s.isExcludedByUser(dir, nil)
}

// followLinks adds to the session's start the roots that new links lead to.
func (s *Session) followLinks(ctx context.Context, effort linkEffort, wait time.Duration) {
	s.links.searching.Lock()
	defer s.links.searching.Unlock()
	for _, target := range s.findLinked(effort, slices.Concat(s.own, s.surroundings())) {
		if err := s.addLinked(ctx, target, wait); err != nil && ctx.Err() == nil {
			s.env.Warn(&UnprotectedError{Path: target.Path, Err: err})
		}
		wait = 0
	}
}

func (s *Session) addLinked(ctx context.Context, target env.Target, wait time.Duration) error {
	c, err := openCapturer(ctx, s.env, s.ID)
	if err != nil {
		return err
	}
	defer c.reader.Close()
	start := c.past.Snapshot(s.Start.Snapshot.ID)
	if start == nil || start.Root(target.Path) != nil { // A call has named it.
		return nil
	}
	space, err := upkeep.Space(s.env)
	if err != nil {
		return err
	}
	base := backends.Request{Progress: s.env.Progress}
	upkeep.Limit(&base, space)
	waiting, stop := context.WithTimeout(ctx, wait)
	defer stop()
	parts, err := c.captureHome(ctx, c.rootRequest(base, target, nil), &homePace{wait: waiting.Done})
	if err != nil {
		return err
	}
	added := []snap.Root{{Path: target.Path, Role: target.Role, Parts: parts}}
	if err := c.reader.AddRoots(ctx, start.ID, added); err != nil {
		return err
	}
	s.held.hold(parts)
	s.mu.Lock()
	s.around = append(s.around, target)
	s.mu.Unlock()
	if awaitsFill(added[0]) {
		s.notePending(&snap.Snapshot{ID: start.ID, Roots: added})
		s.links.needsFill.Store(true)
	}
	return nil
}

// surroundings returns the session's roots other than its own, and than those that calls named.
func (s *Session) surroundings() []env.Target {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.around)
}

// WatchLinks looks for new links until ctx ends: four times a second in a small
// workspace, and in a large one so seldom that it takes a hundredth of the time.
func (s *Session) WatchLinks(ctx context.Context) {
	const shortest, longest = 250 * time.Millisecond, 10 * time.Second
	var filling sync.WaitGroup
	defer filling.Wait()
	for pause := shortest; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		began := time.Now()
		s.followLinks(ctx, inBackground, linkWait)
		pause = min(max(100*time.Since(began), shortest), longest)
		if s.links.needsFill.Swap(false) {
			filling.Go(func() { _ = s.Fill(ctx) }) // The session's end tries again.
		}
	}
}

// forLinked returns the pace for a linked root, which is waited for even where home is not.
func (p *homePace) forLinked(ctx context.Context) *homePace {
	if p.wait == nil {
		return p
	}
	over := make(chan struct{})
	forHome := p.wait()
	go func() {
		defer close(over)
		select {
		case <-time.After(linkWait - time.Since(p.began)):
			<-forHome
		case <-ctx.Done():
		}
	}()
	return &homePace{wait: func() <-chan struct{} { return over }}
}
