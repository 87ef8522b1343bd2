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
	// incomplete is what went wrong without stopping the unit: metadata that the
	// new file lacks, or an old file that is still aside.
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
	if len(members) == 0 {
		return nil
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
		err := a.create(m.fresh, m.want, syncNow)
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

// A move is a rename to a name that is free.
type move struct{ from, to inode.At }

// swapMembers puts the new files in place, so that the database is never beside a
// log of its other version. The old sidecars are moved aside first, and come back
// unless the database itself changes, which takes a single step.
func (a *applier) swapMembers(members []*member) error {
	db, sidecars := members[len(members)-1], members[:len(members)-1]
	var before, after []move
	for _, m := range members {
		if m.op.have != snap.Dir {
			continue
		}
		if err := a.removeDir(m.applyPath); err != nil {
			return err
		}
	}
	for _, m := range sidecars {
		if m.op.occupied() {
			before = append(before, move{m.at, m.aside})
		}
		if m.op.action != remove {
			after = append(after, move{m.fresh, m.at})
		}
	}
	// A missing database comes last, so that a restore that was cut off still finds it missing.
	if !db.op.occupied() {
		before, after = append(before, after...), nil
	}
	done, err := makeMoves(before)
	if err == nil && db.op.action == remove {
		err = unix.Unlinkat(db.at.Dir, db.at.Name, 0)
	} else if err == nil {
		err = rename(db.fresh, db.at, db.op.occupied())
	}
	if err != nil {
		for _, m := range slices.Backward(before[:done]) {
			err = errors.Join(err, rename(m.to, m.from, false))
		}
		return err
	}
	_, err = makeMoves(after)
	for _, m := range sidecars {
		if m.op.occupied() {
			m.incomplete = errors.Join(m.incomplete, unix.Unlinkat(m.aside.Dir, m.aside.Name, 0))
		}
	}
	return err
}

// makeMoves stops at the first move that fails, and returns how many were made.
func makeMoves(moves []move) (int, error) {
	for i, m := range moves {
		if err := rename(m.from, m.to, false); err != nil {
			return i, err
		}
	}
	return len(moves), nil
}
