package restore

import (
	"hash/maphash"

	"github.com/snapguard/snapguard/snap"
)

// A rename is taken back by writing the old name and removing the new one. If the
// write fails, the removal must not happen, so it is put off until all is written.

// An identity is a hash of what a rename leaves the same of a regular file, and zero for
// anything else. It leaves out the device, which a snapshot numbers in its own way.
type identity uint64

var identitySeed = maphash.MakeSeed()

func identityOf(e *snap.Entry) identity {
	if e.Kind != snap.File {
		return 0
	}
	return identity(maphash.Comparable(identitySeed, file{inode: e.Stamp.Inode, size: e.Size, mtime: e.Mtime}) | 1)
}

// putOffRemovals finds the renamed files in a plan, and marks their removals as late.
func putOffRemovals(top *op) {
	written := map[identity]*op{}
	var collect func(*op)
	collect = func(o *op) {
		if (o.action == write || o.action == link) && o.identity != 0 {
			written[o.identity] = o
		}
		for _, child := range o.children {
			collect(child)
		}
	}
	collect(top)
	top.markLate(written)
}

// markLate works on the children of a directory that stays. It cannot put off what
// is in a directory that a file replaces, nor part of a database.
func (o *op) markLate(written map[identity]*op) {
	if o.action != keep && o.want != snap.Dir {
		return
	}
	for _, child := range o.children {
		if child.action == remove && !child.inUnit {
			child.late = child.findOriginals(written)
		} else {
			child.markLate(written)
		}
		o.holdsLate = o.holdsLate || child.late || child.holdsLate
	}
}

// findOriginals reports whether a tree that is removed has a renamed file in it.
func (o *op) findOriginals(written map[identity]*op) bool {
	o.original = written[o.identity]
	found := o.original != nil
	for _, child := range o.children {
		found = child.findOriginals(written) || found
	}
	return found
}
