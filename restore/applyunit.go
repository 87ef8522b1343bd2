package restore

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/snap"
)

// A member is one file of a database that is being replaced.
type member struct {
	applyPath
	// fresh holds the new content until it is in place, and aside holds the old
	// content until the whole unit is.
	fresh, aside inode.At
	// incomplete says which metadata the new file lacks, or why the old one stays aside.
	incomplete error
}

// applyUnit replaces a database and its sidecars, or leaves all of them. The
// database is the last op.
func (a *applier) applyUnit(ops []*op, pathOf func(*op) applyPath) error {
	var members []*member
	for _, o := range ops {
		if o.action > adjust {
			s := pathOf(o)
			members = append(members, &member{applyPath: s, fresh: inode.At{Dir: s.at.Dir, Name: tempName()}, aside: inode.At{Dir: s.at.Dir, Name: tempName()}})
		}
	}
	err := a.writeMembers(members)
	if err == nil {
		err = a.swapMembers(members)
	}
	a.done.Add(int64(len(members)))
	var fatal error
	for _, m := range slices.Backward(members) {
		failure := m.incomplete
		if err != nil {
			discard(m.fresh)
			failure = err
		}
		m.op.placed = err == nil
		stop := m.skipOn(failure)
		if fatal == nil {
			fatal = stop
		}
	}
	return fatal
}

// writeMembers writes every new file under a temporary name, and then looks at
// all that will be replaced. A hard link is a copy until links are made.
func (a *applier) writeMembers(members []*member) error {
	for _, m := range members {
		if m.op.action == remove {
			continue
		}
		err := a.create(m.fresh, m.want)
		if errors.Is(err, errMetadata) {
			m.incomplete = err
		} else if err != nil {
			return err
		}
	}
	for _, m := range members {
		if !m.op.occupied() {
			continue
		}
		if err := a.look(m.applyPath); err != nil {
			return err
		}
	}
	return a.ctx.Err()
}

// swapMembers puts the new files in place. If one step fails, it takes back
// those before it.
func (a *applier) swapMembers(members []*member) error {
	var moves [][2]inode.At
	move := func(from, to inode.At) error {
		err := rename(from, to, false)
		if err == nil {
			moves = append(moves, [2]inode.At{from, to})
		}
		return err
	}
	for i, m := range members {
		err := a.swapMember(m, i == len(members)-1, move)
		if err == nil {
			continue
		}
		for _, done := range slices.Backward(moves) {
			err = errors.Join(err, rename(done[1], done[0], false))
		}
		return err
	}
	for i, m := range members {
		if m.op.occupied() && i < len(members)-1 {
			// A file that stays is reported, so that another run removes it.
			m.incomplete = errors.Join(m.incomplete, unix.Unlinkat(m.aside.Dir, m.aside.Name, 0))
		}
	}
	return nil
}

// swapMember changes one path by moves that can be taken back. Nothing can fail
// after the last member, so that one is replaced in a single step.
func (a *applier) swapMember(m *member, last bool, move func(from, to inode.At) error) error {
	var err error
	switch {
	case last && m.op.occupied() && m.op.action == remove:
		return unix.Unlinkat(m.at.Dir, m.at.Name, 0)
	case last && m.op.occupied():
		return rename(m.fresh, m.at, true)
	case m.op.occupied():
		err = move(m.at, m.aside)
	case m.op.have == snap.Dir:
		err = a.removeDir(m.applyPath)
	}
	if err != nil || m.op.action == remove {
		return err
	}
	return move(m.fresh, m.at)
}
