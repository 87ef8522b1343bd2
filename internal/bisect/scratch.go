package bisect

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

// A scratch is a copy of a workspace, its repository and the directories that it links to. Each lies
// under top by its whole path, so that relative pointers between them still hold.
type scratch struct {
	history *history.History
	session *history.Session
	top     string
	// dirs are the directories that are copied, outer before inner.
	dirs []string
	// linked are those of them that symlinks lead to. Checkpoints do not hold them, so they are taken as they are now.
	linked []string
	// placed has the files as they were before the last run, by their original paths.
	placed map[string]placedFile
	// mu guards gaps, since a restore lists directories in parallel.
	mu   sync.Mutex
	gaps map[string]snap.Reason
}

// A placedFile tells, for as long as its copy is untouched, what that is a copy of.
type placedFile struct {
	copy, source snap.Stamp
	digest       snap.Digest
}

func newScratch(h *history.History, session *history.Session) (*scratch, error) {
	s := &scratch{history: h, session: session, dirs: []string{session.Workspace}, gaps: map[string]snap.Reason{}}
	if repository := session.Repository(); !snap.Within(repository, session.Workspace) {
		s.dirs = append(s.dirs, repository)
	}
	for _, root := range session.From.Roots {
		if root.Role == snap.Linked && !paths.WithinAny(root.Path, s.dirs) {
			s.dirs, s.linked = append(s.dirs, root.Path), append(s.linked, root.Path)
			h.Env.Warn(&BorrowedError{Path: root.Path})
		}
	}
	slices.SortFunc(s.dirs, snap.ComparePaths)
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, &ScratchError{Dir: os.TempDir(), Err: err}
	}
	parent = paths.Resolve(parent)
	if paths.WithinAny(parent, s.dirs) || snap.Within(parent, h.Env.Repo.Path()) {
		return nil, &ScratchError{Dir: parent}
	}
	if s.top, err = os.MkdirTemp(parent, "snapguard-bisect-"); err != nil {
		return nil, &ScratchError{Dir: parent, Err: err}
	}
	return s, nil
}

// inCopy returns where the copy of a path is.
func (s *scratch) inCopy(path string) string { return s.top + path }

// become makes the copy exactly what the workspace was, mtimes too, and so removes
// all that the last run left. make then rebuilds what it would have rebuilt at the time.
func (s *scratch) become(ctx context.Context, state *snap.Snapshot) error {
	reader, err := s.history.Env.Repo.ReadOnly(ctx)
	if err != nil {
		return err
	}
	defer reader.Close()
	var view snap.View
	if state == nil {
		view, err = s.history.LiveView(s.session.From, history.RootPaths(s.session.From))
	} else {
		view, err = reader.View(state, s.dirs...)
	}
	if err != nil {
		return err
	}
	linked, err := s.history.LiveView(s.session.From, s.linked)
	if err != nil {
		return err
	}
	maps.Copy(view, linked)
	isFresh := s.placed == nil
	skipped, err := s.update(ctx, view)
	isNew := func(item restore.Item) bool { return item.Reason != snap.Damaged && s.gaps[s.original(item.Path)] == 0 }
	if err == nil && !isFresh && slices.ContainsFunc(skipped, isNew) { // The last run may have left something in the way.
		if err = s.empty(); err == nil {
			skipped, err = s.update(ctx, view)
		}
	}
	if err != nil {
		return err
	}
	for _, item := range skipped {
		switch path := s.original(item.Path); item.Reason {
		case snap.Damaged:
			return snap.At(path, snap.ErrDamaged)
		case snap.NoSpace:
			return &ScratchError{Dir: filepath.Dir(s.top), Err: syscall.ENOSPC}
		default:
			s.noteGap(path, item.Reason)
		}
	}
	return nil
}

func (s *scratch) original(inCopy string) string { return inCopy[len(s.top):] }

// update restores each directory from a view, and returns the paths that it could not.
func (s *scratch) update(ctx context.Context, view snap.View) (skipped []restore.Item, err error) {
	placed := map[string]placedFile{}
	defer func() { s.placed = placed }()
	for _, dir := range s.dirs {
		items, err := s.updateDir(ctx, dir, view, placed)
		if err != nil {
			return nil, err
		}
		skipped = append(skipped, items...)
	}
	return skipped, nil
}

func (s *scratch) updateDir(ctx context.Context, dir string, view snap.View, placed map[string]placedFile) ([]restore.Item, error) {
	cursor := view.Cursor()
	defer cursor.Close()
	stored, err := cursor.Find(dir)
	if err != nil {
		return nil, err
	}
	if stored.Gap != 0 {
		return nil, snap.At(dir, fmt.Errorf("%w (%s)", snap.ErrDamaged, stored.Gap))
	}
	root := s.inCopy(dir)
	source := edited(dir, stored, s.confine)
	openCopy := func() (snap.Node, error) {
		return dirtree.Open(dirtree.Options{Path: root, Rules: snap.Rules{Root: root}, Unlock: true})
	}
	before, err := openCopy()
	if err != nil {
		return nil, err
	}
	plan, err := restore.Make(ctx, restore.Request{
		Root: root, Paths: []string{root}, Source: source, Live: edited(dir, before, s.recognise), Force: true, Unlocked: true,
	})
	if err != nil {
		return nil, err
	}
	progress, planned := s.history.Env.Progress, plan.Report()
	progress.Files.Store(0)
	progress.TotalFiles.Store(int64(len(planned.Written) + len(planned.Removed)))
	// Nothing in the copy is worth saving, so it stands in for the safety snapshot.
	if err := plan.Apply(ctx, before, &progress.Files); err != nil {
		return nil, err
	}
	skipped := plan.Report().Skipped
	after, err := openCopy()
	if err == nil && len(skipped) == 0 {
		err = remember(ctx, dir, source, after, placed)
	}
	return skipped, err
}

// remember notes what each file at or below a path is a copy of.
func remember(ctx context.Context, path string, source, copied snap.Node, placed map[string]placedFile) error {
	if source.Kind == snap.File && copied.Kind == snap.File && copied.Stamp.Ctime != (snap.Time{}) {
		placed[path] = placedFile{copy: copied.Stamp, source: source.Stamp, digest: source.Digest}
	}
	if !source.IsDir() || !copied.IsDir() {
		return nil
	}
	// What cannot be listed is not remembered, and so is compared by its bytes.
	sources, _ := source.List()
	defer sources.Close()
	copies, _ := copied.List()
	defer copies.Close()
	for i, entry := range sources.Entries {
		if err := remember(ctx, snap.Join(path, entry.Name), sources.At(i), copies.Get(entry.Name), placed); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// recognise gives an untouched copy the marks of its source, so that neither is read again.
func (s *scratch) recognise(path string, n snap.Node, _ snap.Listing) snap.Node {
	file, found := s.placed[path]
	if !found || n.Stamp != file.copy {
		return n
	}
	entry := *n.Entry
	entry.Digest = file.digest
	if entry.Stamp.Links == 1 && file.source.Links == 1 {
		entry.Stamp = file.source
	}
	return snap.Node{Entry: &entry, In: opener{n}}
}

// maxGapWarnings is how many of the paths that the copy lacks are warned of one by one.
const maxGapWarnings = 10

func (s *scratch) noteGap(path string, why snap.Reason) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.gaps[path] == 0 && len(s.gaps) < maxGapWarnings {
		s.history.Env.Warn(&LacksError{snap.Gap{Path: path, Reason: why}})
	}
	s.gaps[path] = why
}

func (s *scratch) sortedGaps() (gaps []snap.Gap) {
	for _, path := range slices.SortedFunc(maps.Keys(s.gaps), snap.ComparePaths) {
		gaps = append(gaps, snap.Gap{Path: path, Reason: s.gaps[path]})
	}
	return gaps
}

// empty removes all that is in top, which keeps its name so that nobody else can take that.
func (s *scratch) empty() error {
	s.placed = nil
	// RemoveAll reports what this fails to open up. Neither follows a symlink.
	_ = filepath.WalkDir(s.top, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	entries, err := os.ReadDir(s.top)
	for _, entry := range entries {
		err = errors.Join(err, os.RemoveAll(filepath.Join(s.top, entry.Name())))
	}
	return err
}

func (s *scratch) remove() error { return errors.Join(s.empty(), os.Remove(s.top)) }
