package capture

// A file that is too large to copy is held open for as long as the session lasts.
// That changes nothing about it, and keeps its bytes if its last name is removed.
// This file finds such files and holds them, and rescue.go copies them in.

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/snap"
)

const (
	// maxHeld bounds the time that a look at all the files takes.
	maxHeld = 10_000
	// workDescriptors are left for captures and hooks, or half of all if that is fewer.
	workDescriptors = 1024
	// Between two looks lie lookEvery or, if that is longer, lookPerFile for each
	// file. That keeps them to about a hundredth of a processor.
	lookEvery, lookPerFile = 250 * time.Millisecond, 100 * time.Microsecond
)

// A fileVersion tells a file's bytes from all others, for as long as the file is
// held and its inode cannot be used again. A rename does not change it.
type fileVersion struct {
	inode uint64
	size  int64
	mtime snap.Time
}

func versionOf(e *snap.Entry) fileVersion { return fileVersion{e.Stamp.Inode, e.Size, e.Mtime} }

// A sighting is a gap that a snapshot of the session has for a file.
type sighting struct {
	path string
	fileVersion
	// ctime tells whether an earlier snapshot's gap is of the same bytes.
	ctime snap.Time
}

func sightingOf(path string, e *snap.Entry) sighting {
	return sighting{path, versionOf(e), e.Stamp.Ctime}
}

// lacksOnlyBytes reports whether a gap is of a file that there was no room or time for.
func lacksOnlyBytes(e *snap.Entry) bool {
	isForSize := e.Gap == snap.TooLarge || e.Gap == snap.NoSpace || e.Gap == snap.Pending
	return e.Kind == snap.File && isForSize && e.Stamp.Inode != 0
}

type heldFile struct {
	*inode.File
	// sightings are in order, and all of one version.
	sightings []sighting
	// failures counts the rescues that have failed, and madeRoom says that room has been made for it.
	failures int
	madeRoom bool
}

// heldFiles are the large files of one session.
type heldFiles struct {
	env *env.Env
	// start is the session's start snapshot.
	start *snap.Snapshot
	stop  func()

	// amending has a value in it while the session's records are being amended.
	amending chan struct{}

	// rescuing is held for the whole of a rescue, and guards the next four.
	rescuing sync.Mutex
	// deleted are the files that have no name left, and wait for their rescue.
	deleted []*heldFile
	// stamp is the catalog's at the last look, and read are the snapshots that it had.
	stamp   repo.Stamp
	read    map[snap.ID]bool
	outcome Rescue

	// mu guards the rest.
	mu    sync.Mutex
	files map[fileVersion]*heldFile
	// limit is how many files may be held. It is zero once the session has ended.
	limit   int
	sighted map[sighting]bool
	// letGo are the files that are not held, by path. They are lost if they are deleted.
	letGo map[string]Unrescued
}

// holdFiles holds the files that a start snapshot has left out for their size, and
// those that later snapshots of its roots leave out. It rescues them until close.
func holdFiles(e *env.Env, start *snap.Snapshot) *heldFiles {
	descriptors := inode.OpenLimit()
	h := &heldFiles{
		env: e, start: start, amending: make(chan struct{}, 1),
		limit: min(descriptors-min(workDescriptors, descriptors/2), maxHeld),
		files: map[fileVersion]*heldFile{}, sighted: map[sighting]bool{}, letGo: map[string]Unrescued{},
		read: map[snap.ID]bool{start.ID: true},
	}
	h.hold(repo.PartsIn(start.Roots))
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(h.pause()):
				h.rescue(ctx, false)
			}
		}
	})
	h.stop = func() {
		cancel()
		running.Wait()
	}
	return h
}

// expectToHold makes room for some descriptors, unless a new process has it anyway.
func expectToHold(files int) {
	const few, othersOpen = 32, 128
	if files > few {
		inode.ExpectOpenFiles(files + othersOpen)
	}
}

// prepareToHold waits for the kernel while the start snapshot is being taken. It
// expects no more large files than home had gaps last time.
func prepareToHold(e *env.Env, past []snap.Snapshot) {
	if last := history.NewTimeline(past, nil).LastRoot(e.Home); last != nil {
		go expectToHold(int(min(last.Totals().Gaps, maxHeld)))
	}
}

func (h *heldFiles) pause() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	return max(lookEvery, time.Duration(len(h.files))*lookPerFile)
}

// hold holds the files that some parts have left out for their size.
func (h *heldFiles) hold(parts []snap.Part) { h.holdSighted(h.sightingsIn(parts, false)) }

// holdNamed is hold for what a tool call is about to remove. It also holds the files
// that there was no time for, since no later pass will come for those.
func (h *heldFiles) holdNamed(parts []snap.Part) { h.holdSighted(h.sightingsIn(parts, true)) }

// holdSighted begins with the largest.
func (h *heldFiles) holdSighted(found []sighting) {
	h.mu.Lock()
	defer h.mu.Unlock()
	found = slices.DeleteFunc(found, func(seen sighting) bool { return h.sighted[seen] || h.limit == 0 })
	slices.SortStableFunc(found, func(a, b sighting) int { return cmp.Compare(b.size, a.size) })
	expectToHold(min(len(h.files)+len(found), h.limit))
	tooMany := 0
	for _, seen := range found {
		if h.sighted[seen] { // Two roots have it.
			continue
		}
		h.sighted[seen] = true
		if f := h.files[seen.fileVersion]; f != nil {
			f.sightings = append(f.sightings, seen)
		} else if len(h.files) < h.limit {
			h.open(seen)
		} else {
			tooMany++
			h.noteLetGo(seen, TooManyToHold, nil)
		}
	}
	if tooMany > 0 {
		h.env.Warn(&TooManyToHoldError{Held: h.limit, Left: tooMany, CanBeRaised: h.limit < maxHeld})
	}
}

func (h *heldFiles) sightingsIn(parts []snap.Part, withPending bool) (found []sighting) {
	hasGaps := func(t snap.Totals) bool { return t.Gaps > t.Pending+t.Mounts || withPending && t.Pending > 0 }
	for _, part := range parts {
		if repo.IsNative(part.Backend) || !hasGaps(part.Totals) {
			continue
		}
		// What damage hides cannot be filled in either, and verify tells of it.
		_ = h.env.Repo.WalkPart(part, hasGaps, func(path string, n snap.Node) error {
			if lacksOnlyBytes(n.Entry) && (withPending || n.Gap != snap.Pending) {
				found = append(found, sightingOf(path, n.Entry))
			}
			return nil
		})
	}
	return found
}

func (h *heldFiles) open(seen sighting) {
	f, err := inode.Hold(seen.path)
	switch {
	case errors.Is(err, inode.ErrCannotHold):
		h.noteLetGo(seen, OnOtherFilesystem, nil)
	case snap.GapOf(err) == snap.Changing:
		h.noteLetGo(seen, GoneTooSoon, nil)
	case err != nil:
		h.noteLetGo(seen, RescueFailed, err)
	case versionOf(&f.Entry) != seen.fileVersion:
		f.Close()
		h.noteLetGo(seen, WrittenTo, nil)
	default:
		h.files[seen.fileVersion] = &heldFile{File: f, sightings: []sighting{seen}}
	}
}

// noteLetGo keeps the first reason for a path, which is that of the oldest snapshot.
func (h *heldFiles) noteLetGo(seen sighting, why Obstacle, err error) {
	if _, noted := h.letGo[seen.path]; !noted {
		h.letGo[seen.path] = Unrescued{Path: seen.path, Size: seen.size, Why: why, Err: err, inode: seen.inode}
	}
}

// holdNew holds what has been left out of the session's roots since the last look,
// whichever process captured them. The caller holds rescuing.
func (h *heldFiles) holdNew() {
	stamp := h.env.Repo.Stamp()
	if stamp == h.stamp {
		return
	}
	since, err := history.Excerpt(h.env.Repo, repo.Want{Sessions: []snap.ID{h.start.Session.ID}})
	if err != nil {
		return // The next look tries again.
	}
	h.stamp = stamp
	snapshots := since.Snapshots
	first := len(snapshots)
	for first > 0 && !h.read[snapshots[first-1].ID] && snapshots[first-1].Time.After(h.start.Time) {
		first--
	}
	for i := first; i < len(snapshots); i++ {
		s := &snapshots[i]
		h.read[s.ID] = true
		for _, root := range s.Roots {
			isOurs := s.Session.ID == h.start.Session.ID || history.RootAt(h.start, root.Path) != nil
			if isOurs && !history.IsSafety(s) {
				h.hold(root.Parts)
			}
		}
	}
}

// takeDeleted returns the files that have no name left, which are the caller's to
// close. It lets go of those that have been written to.
func (h *heldFiles) takeDeleted() (deleted []*heldFile) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for version, f := range h.files {
		err := f.Refresh()
		switch {
		case err != nil:
			h.noteLetGo(f.sightings[0], RescueFailed, err)
			f.Close()
		case versionOf(&f.Entry) != version:
			h.noteLetGo(f.sightings[0], WrittenTo, nil)
			f.Close()
		case f.Entry.Stamp.Links == 0:
			deleted = append(deleted, f)
		default:
			continue
		}
		delete(h.files, version)
	}
	return deleted
}

// close lets go of every file. It may be called again.
func (h *heldFiles) close() {
	h.stop()
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, f := range h.files {
		f.Close()
	}
	for _, f := range h.deleted {
		f.Close()
	}
	h.files, h.deleted, h.limit = nil, nil, 0
}
