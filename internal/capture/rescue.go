package capture

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/internal/upkeep"
	"github.com/snapguard/snapguard/snap"
)

// A Rescue tells what became of the files that a session's snapshots had left out
// for their size, and that were then deleted.
type Rescue struct {
	// Files and Bytes are now in every snapshot that had left them out.
	Files int
	Bytes int64
	// Lost are not. They are sorted by path.
	Lost []Unrescued
	// MovedTo has the new path of each that was only renamed, and so needed no rescue.
	MovedTo map[string]string
}

// An Unrescued is a file that is in no snapshot.
type Unrescued struct {
	Path string
	Size int64
	Why  Obstacle
	// Err is set with RescueFailed.
	Err   error
	inode uint64
}

// An Obstacle is why a file could not be rescued.
type Obstacle uint8

// The obstacles.
const (
	NoRoomForIt       Obstacle = iota // It does not fit into the store.
	WrittenTo                         // Its size or mtime changed while it had a name.
	TooManyToHold                     // There was no descriptor to spare.
	OnOtherFilesystem                 // Files are not held on its filesystem.
	GoneTooSoon                       // It went between the snapshot and the attempt to hold it.
	RescueFailed                      // It could not be read or stored.
)

const (
	// rescueBatch is how much is copied before it is recorded, and its space on the
	// disk is given back. A crash loses one batch and what has not been reached.
	rescueBatch = 256 << 20
	// rescueTries is how often a rescue may fail before the file is given up.
	rescueTries = 3
)

// Rescue is for after the session's end.
func (s *Session) Rescue() Rescue { return s.held.outcome }

// rescue copies in the files that have been deleted, the smallest first. After a
// failure they wait for the next call, unless this one isLast.
func (h *heldFiles) rescue(ctx context.Context, isLast bool) {
	h.rescuing.Lock()
	defer h.rescuing.Unlock()
	if !isLast {
		h.holdNew()
	}
	h.deleted = append(h.deleted, h.takeDeleted()...)
	slices.SortStableFunc(h.deleted, func(a, b *heldFile) int { return cmp.Compare(a.DataSize(), b.DataSize()) })
	for len(h.deleted) > 0 {
		batch := nextBatch(h.deleted)
		entries, err := h.save(ctx, batch)
		var left []*heldFile
		if err == nil {
			left = h.settle(ctx, batch, entries)
		} else if !isLast && mayTryAgain(batch, err) {
			return
		} else {
			h.giveUp(batch, RescueFailed, err)
		}
		h.deleted = append(left, h.deleted[len(batch):]...)
	}
}

func nextBatch(files []*heldFile) []*heldFile {
	count, bytes := 1, files[0].DataSize()
	for ; count < len(files) && bytes+files[count].DataSize() <= rescueBatch; count++ {
		bytes += files[count].DataSize()
	}
	return files[:count]
}

// mayTryAgain counts a failure, unless the store is only busy or has been moved away.
func mayTryAgain(batch []*heldFile, err error) bool {
	if _, isGone := errors.AsType[*repo.GoneError](err); !isGone && !repo.IsBusy(err) {
		batch[0].failures++
	}
	return batch[0].failures < rescueTries
}

// save stores files, and then fills the gaps that snapshots have for them.
func (h *heldFiles) save(ctx context.Context, batch []*heldFile) ([]snap.Entry, error) {
	e := h.env
	if err := e.Repo.CheckExists(); err != nil {
		return nil, err
	}
	defer e.Repo.AwaitRescueTurn(ctx)()
	reader, err := e.Repo.Read(ctx)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	space, err := upkeep.Space(e)
	if err != nil {
		return nil, err
	}
	req := backends.Request{Progress: e.Progress}
	upkeep.LimitRescue(&req, space)
	files := make([]*inode.File, len(batch))
	for i, f := range batch {
		files[i] = f.File
	}
	entries, err := reader.SaveOpen(ctx, req, files)
	if err != nil {
		return nil, err
	}
	fills := fillsFor(batch, entries)
	if len(fills) == 0 {
		return entries, nil
	}
	h.amending <- struct{}{}
	defer func() { <-h.amending }()
	return entries, reader.FillGaps(ctx, fills)
}

// fillsFor gives each gap that is just like one of a file's sightings the bytes that
// were stored for that file. All else that it says of the file stays.
func fillsFor(batch []*heldFile, entries []snap.Entry) repo.Replacements {
	fills, stored := repo.Replacements{}, map[sighting]*snap.Entry{}
	for i, f := range batch {
		if entries[i].Gap != 0 {
			continue
		}
		for _, seen := range f.sightings {
			stored[seen] = &entries[i]
			fills[seen.path] = func(old snap.Entry) snap.Entry {
				if content := stored[sightingOf(seen.path, &old)]; content != nil && lacksOnlyBytes(&old) {
					old.Gap, old.Ref, old.Digest, old.Sparse = 0, content.Ref, content.Digest, content.Sparse
				}
				return old
			}
		}
	}
	return fills
}

// settle lets go of a batch that has been saved. It returns the files to try again,
// since room has been made for the smallest of them.
func (h *heldFiles) settle(ctx context.Context, batch []*heldFile, entries []snap.Entry) (again []*heldFile) {
	for i, f := range batch {
		switch entries[i].Gap {
		case 0:
			h.outcome.Files++
			h.outcome.Bytes += entries[i].Size
			f.Close()
		case snap.NoSpace:
			again = append(again, f)
		case snap.Changing:
			h.giveUp(batch[i:i+1], WrittenTo, nil)
		default:
			h.giveUp(batch[i:i+1], RescueFailed, errors.New("it could not be read"))
		}
	}
	if len(again) > 0 && !again[0].madeRoom {
		again[0].madeRoom = true
		helped, err := upkeep.MakeRoomToRescue(ctx, h.env, again[0].DataSize())
		if err != nil {
			h.env.Warn(&upkeep.NoRoomMadeError{Err: err})
		}
		if helped {
			return again
		}
	}
	// To hold on would keep their space from a user who may have deleted them for it.
	h.giveUp(again, NoRoomForIt, nil)
	return nil
}

func (h *heldFiles) giveUp(files []*heldFile, why Obstacle, err error) {
	for _, f := range files {
		seen := f.sightings[0]
		h.outcome.Lost = append(h.outcome.Lost, Unrescued{Path: seen.path, Size: seen.size, Why: why, Err: err, inode: seen.inode})
		f.Close()
	}
}

// finish is the last rescue. It adds to the outcome the files that were moved, and
// those that were not held and are gone.
func (h *heldFiles) finish(ctx context.Context) {
	h.stop()
	h.rescue(ctx, true)
	h.mu.Lock()
	defer h.mu.Unlock()
	lost := h.outcome.Lost
	for path, file := range h.letGo {
		if !inode.IsAt(path, file.inode) {
			lost = append(lost, file)
		}
	}
	slices.SortStableFunc(lost, func(a, b Unrescued) int { return snap.ComparePaths(a.Path, b.Path) })
	lost = slices.CompactFunc(lost, func(a, b Unrescued) bool { return a.Path == b.Path })
	h.outcome.Lost, h.outcome.MovedTo = h.withoutSaved(lost), h.moves()
}

// withoutSaved leaves out the files that the start has got in another way, such as
// from a call that named them.
func (h *heldFiles) withoutSaved(lost []Unrescued) []Unrescued {
	if len(lost) == 0 {
		return nil
	}
	reader, err := h.env.Repo.Peek()
	if err != nil {
		return lost
	}
	start := history.NewTimeline(reader.Snapshots, nil).Snapshot(h.start.ID)
	if start == nil {
		return lost
	}
	view, err := reader.View(start)
	if err != nil {
		return lost
	}
	cursor := view.Cursor()
	defer cursor.Close()
	return slices.DeleteFunc(lost, func(file Unrescued) bool {
		n, err := cursor.Find(file.Path)
		return err == nil && n.Present() && n.Stamp.Inode == file.inode && n.Size == file.Size
	})
}

// moves returns the new paths of the files that have been renamed. That changes a
// file's ctime, unless it is a directory above it that was renamed.
func (h *heldFiles) moves() map[string]string {
	movedTo, stayed := map[string]string{}, map[string]bool{}
	for _, f := range h.files {
		was := f.sightings[0]
		dir, untouched := filepath.Dir(was.path), was.ctime != snap.Time{} && was.ctime == f.Entry.Stamp.Ctime
		if untouched && stayed[dir] || inode.IsAt(was.path, was.inode) {
			stayed[dir] = true
		} else if now := f.Path(); now != "" {
			movedTo[was.path] = now
		}
	}
	return movedTo
}
