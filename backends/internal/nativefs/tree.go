package nativefs

import (
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/snap"
)

// open returns the top of the part that stands for path.
func (b *Backend) open(dir SnapshotDir, r ref, path string) (snap.Node, error) {
	s := &snapshot{driver: b.Driver, path: filepath.Join(dir.Path, r.name), taken: r.taken}
	if err := s.whole(); err != nil {
		return snap.Node{}, err
	}
	opts := dirtree.Options{Path: s.path + r.below, As: path, Rules: r.rules, Boundaries: r.boundaries}
	n, err := dirtree.Open(opts)
	if err == nil && !n.IsDir() {
		err = s.damaged(errors.New("it does not hold the directory that was captured"))
	}
	return snap.Node{Entry: n.Entry, In: topTree{tree{n.In, s}, opts}}, err
}

// A topTree is the Tree that holds the top directory of a part.
type topTree struct {
	tree
	opts dirtree.Options
}

// Dir starts afresh if it must: ZFS unmounts a snapshot that is idle for some
// minutes, as at a prompt, and mounts it again as another device.
func (t topTree) Dir(e *snap.Entry) (snap.Tree, error) {
	sub, err := t.tree.Dir(e)
	if errors.Is(err, snap.ErrDamaged) {
		n, _ := dirtree.Open(t.opts)
		if n.Entry != nil && n.IsDir() {
			return tree{n.In, t.snapshot}.Dir(n.Entry)
		}
	}
	return sub, err
}

type snapshot struct {
	driver Driver
	path   string
	taken  time.Time
}

func (s *snapshot) whole() error { return s.damaged(s.driver.Whole(s.path)) }

// damaged makes snap.ErrDamaged of err. It keeps only the text, since a wrapped
// snap.GapError would still be taken for a gap.
func (s *snapshot) damaged(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: the snapshot %s: %s", snap.ErrDamaged, s.path, err.Error())
}

// failure tells the one gap that reading a snapshot can meet, a lack of rights,
// from damage. Nothing in a snapshot is ever changing.
func (s *snapshot) failure(err error) error {
	if snap.GapOf(err) == 0 || errors.Is(err, unix.EACCES) {
		return err
	}
	return s.damaged(err)
}

// A tree is a directory in a native snapshot.
type tree struct {
	snap.Tree
	*snapshot
}

func (t tree) Dir(e *snap.Entry) (snap.Tree, error) {
	sub, err := t.Tree.Dir(e)
	if err != nil {
		return nil, t.failure(err)
	}
	// A snapshot that is being taken apart would list fewer and fewer names.
	if err := t.whole(); err != nil {
		sub.Close()
		return nil, err
	}
	entries := sub.Entries()
	for i := range entries {
		e := &entries[i]
		// The live file may have been written again within the same tick of the
		// clock, so a ctime this close to the snapshot proves nothing.
		ctime := e.Stamp.Ctime
		if t.taken.Sub(ctime.Time()) < inode.Granularity(ctime) {
			e.Stamp.Ctime = snap.Time{}
		}
		markUnreadable(sub, e)
	}
	return tree{sub, t.snapshot}, nil
}

func (t tree) File(e *snap.Entry) (snap.Content, error) {
	content, err := t.Tree.File(e)
	return content, t.failure(err)
}

// markUnreadable makes a gap of a file that this user could not bring back,
// as a capture that copies finds by trying.
func markUnreadable(in snap.Tree, e *snap.Entry) {
	dir, ok := in.(*dirtree.Dir)
	if !ok || e.Gap != 0 || e.Kind != snap.File {
		return
	}
	if inode.Mine(e.UID) && e.Mode&unix.S_IRUSR != 0 {
		return
	}
	at := dir.At(e.Name)
	err := unix.Faccessat(at.Dir, at.Name, unix.R_OK, 0)
	if errors.Is(err, unix.EACCES) {
		e.Gap = snap.Unreadable
	}
}
