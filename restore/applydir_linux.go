package restore

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/snap"
)

// dir does a phase's work on a path that is a directory when the restore ends.
func (a *applier) dir(s applyPath) error {
	o := s.op
	if s.phase == contents {
		if err := a.prepareDir(s); err != nil {
			return o.abandon(err)
		}
	}
	if err := a.enter(s); err != nil {
		return o.abandon(err)
	}
	if s.phase != metadata {
		return nil
	}
	var err error
	if o.action != keep {
		err = adjustPath(s.at, s.want.Entry)
	} else if o.opened {
		err = setMode(s.at, o.closedMode)
	}
	if o.action == write || o.fixTime {
		// The mtime of another user's directory is not worth a warning.
		failure := setMtime(s.at, s.want.Mtime)
		if !errors.Is(failure, unix.EPERM) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

// abandon gives up on everything below a directory, which is then listed alone.
func (o *op) abandon(err error) error {
	if !errors.Is(err, errBelow) {
		o.children, o.fixTime = nil, false
	}
	return err
}

func (a *applier) prepareDir(s applyPath) error {
	o := s.op
	if o.have != snap.Absent {
		if err := a.look(s); err != nil {
			return err
		}
	}
	if o.have == snap.Dir {
		return openUp(s)
	}
	if o.have != snap.Absent {
		if err := unix.Unlinkat(s.at.Dir, s.at.Name, 0); err != nil {
			return err
		}
	}
	// A directory that has appeared meanwhile is used as it is: nothing in it is replaced.
	err := unix.Mkdirat(s.at.Dir, s.at.Name, 0o700)
	if err != nil && !errors.Is(err, unix.EEXIST) {
		return err
	}
	return setMode(s.at, 0o700) // The umask or a default ACL may have left less.
}

// openUp lets the owner work in a directory until its mode is set again.
func openUp(s applyPath) error {
	if s.saved.Mode&0o700 == 0o700 || !inode.Mine(s.saved.UID) {
		return nil
	}
	s.op.opened, s.op.closedMode = true, s.saved.Mode
	return setMode(s.at, s.saved.Mode|0o700)
}

func setMode(at inode.At, mode uint32) error {
	fd, err := at.Open(unix.O_PATH | unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return chmod(fd, mode)
}

// enter applies the ops in a directory.
func (a *applier) enter(s applyPath) error {
	abandoned := len(s.op.children) == 0 && s.op.skip != 0
	if abandoned {
		return nil
	}
	if s.phase != contents && !slices.ContainsFunc(s.op.children, s.hasWork) {
		return nil
	}
	dir, err := s.at.OpenDir(false)
	if err != nil {
		return err
	}
	defer dir.Close()
	if s.phase == contents {
		a.noteDevice(dir.Fd)
	}
	return a.children(s, dir.Fd)
}

// removeDir empties and removes a directory. Whatever has appeared in it since
// it was saved keeps it in place.
func (a *applier) removeDir(s applyPath) error {
	if err := a.prepareDir(s); err != nil {
		return s.op.abandon(err)
	}
	if err := a.enter(s); err != nil {
		return s.op.abandon(err)
	}
	err := unix.Unlinkat(s.at.Dir, s.at.Name, unix.AT_REMOVEDIR)
	if err != nil && s.op.opened {
		_ = setMode(s.at, s.op.closedMode) // The path is listed as skipped anyway.
	}
	return err
}
