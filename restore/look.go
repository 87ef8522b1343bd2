package restore

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/snap"
)

var (
	errChanged  = &snap.GapError{Reason: snap.Conflict, Err: errors.New("changed since it was saved")}
	errUnsaved  = &snap.GapError{Reason: snap.Unsaved, Err: errors.New("could not be saved")}
	errOnlyCopy = &snap.GapError{Reason: snap.Moved, Err: errors.New("could not be put back under its old name")}
)

// look is the last check before a path is replaced or removed. It passes only
// if the safety snapshot holds exactly what is there, and that is what the plan saw.
func (a *applier) look(s applyPath) error {
	saved, o := s.saved, s.op
	if saved.Gap != 0 || saved.Torn {
		return errUnsaved
	}
	now, err := s.at.Stat()
	if err != nil {
		return err
	}
	editedSincePlan := saved.Kind != snap.Dir && (saved.Size != o.size || saved.Mtime != o.mtime)
	if saved.Kind != o.have || editedSincePlan && !a.req.Force {
		return errChanged
	}
	anotherDir := now.Kind == snap.Dir && now.Stamp.Inode != saved.Stamp.Inode
	if now.Kind != saved.Kind || anotherDir {
		return errChanged
	}
	if now.Kind == snap.Absent || now.Kind == snap.Dir {
		return nil
	}
	if now.Kind == snap.File && o.action != adjust && !a.req.Force && !o.orphaned {
		inUse, err := a.writers.hold(&now)
		if err != nil {
			return err
		}
		if inUse {
			return &snap.GapError{Reason: snap.InUse, Err: &inUseError{a.writers.holder(&now)}}
		}
	}
	if saved.Untouched(&now) {
		return nil
	}
	// The ctime also moves when another of its hard links is replaced.
	if err := s.at.Describe(&now, true); err != nil {
		return err
	}
	same, err := sameState(saved, snap.Node{Entry: &now, In: onDisk{s.at}})
	if errors.Is(err, snap.ErrDamaged) {
		return errUnsaved
	} else if err == nil && (!same || now.Mtime != saved.Mtime) {
		return errChanged
	}
	return err
}

// onDisk is a snap.Tree that can open just one file.
type onDisk struct{ at inode.At }

func (onDisk) Entries() []snap.Entry              { return nil }
func (onDisk) Dir(*snap.Entry) (snap.Tree, error) { return nil, unix.ENOTDIR }
func (onDisk) Close()                             {}

func (d onDisk) File(*snap.Entry) (snap.Content, error) {
	f, err := d.at.OpenFile(true)
	if err != nil {
		return nil, err
	}
	return f, nil
}

// reasonFor returns why a path is skipped, or zero for an error that ends the
// whole restore.
func reasonFor(err error) snap.Reason {
	if why := snap.GapOf(err); why != 0 {
		return why
	}
	if errors.Is(err, snap.ErrDamaged) {
		return snap.Damaged
	}
	errno, _ := errors.AsType[unix.Errno](err)
	switch errno {
	case unix.ENOSPC, unix.EDQUOT, unix.EFBIG:
		return snap.NoSpace
	case unix.EACCES, unix.EPERM, unix.EROFS, unix.ENOTSUP, unix.ENAMETOOLONG, unix.EINVAL, unix.EILSEQ, unix.E2BIG, unix.ERANGE:
		return snap.Unwritable
	case unix.EEXIST, unix.ENOTEMPTY, unix.ENOENT, unix.ENOTDIR, unix.EISDIR, unix.ELOOP:
		return snap.Conflict
	case unix.EBUSY, unix.EXDEV:
		return snap.OtherMount
	default:
		return 0
	}
}
