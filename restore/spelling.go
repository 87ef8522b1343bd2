package restore

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/snap"
)

// Where a filesystem ignores case, README.md in the source and readme.md on disk
// are one path. To write the one and remove the other would leave neither, so
// they are planned as one path, which is renamed.

// matchSpellings fills in liveNames, and returns the names in the directory,
// each path once.
func (l *listings) matchSpellings(dir planPath) []string {
	names := snap.Names(l.want, l.have)
	if len(names) == len(l.want.Entries) || len(names) == len(l.have.Entries) {
		return names
	}
	byFolded, byInode := map[string]string{}, map[uint64]string{}
	for i := range l.have.Entries {
		e := &l.have.Entries[i]
		if l.want.Get(e.Name).Kind != snap.Absent {
			continue
		}
		byFolded[foldCase(e.Name)] = e.Name
		if e.Kind == snap.Dir || e.Stamp.Links == 1 {
			byInode[e.Stamp.Inode] = e.Name
		}
	}
	l.liveNames = map[string]string{}
	matched := map[string]bool{}
	for _, name := range names {
		if l.want.Get(name).Kind == snap.Absent || l.have.Get(name).Kind != snap.Absent {
			continue
		}
		// Only another spelling of a listed name can be found without being listed.
		info, err := os.Lstat(snap.Join(dir.path, name))
		if err != nil {
			continue
		}
		liveName := byFolded[foldCase(name)]
		if liveName == "" { // Some filesystems also ignore how accents are encoded.
			liveName = byInode[info.Sys().(*syscall.Stat_t).Ino]
		}
		renamedLater := dir.undo && l.since.Get(name).Kind != snap.Absent
		if liveName != "" && !matched[liveName] && !renamedLater {
			l.liveNames[name], matched[liveName] = liveName, true
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return matched[name] })
}

func foldCase(name string) string { return strings.ToLower(strings.ToUpper(name)) }

// planSpellings tells a directory's ops how their paths are spelled on disk, and
// adds ops for the paths of which only the spelling differs.
func (p *planner) planSpellings(dir planPath, l *listings, ops []*op) []*op {
	if len(l.liveNames) == 0 {
		return ops
	}
	planned := map[string]*op{}
	for _, o := range ops {
		planned[o.name] = o
	}
	for _, name := range slices.Sorted(maps.Keys(l.liveNames)) {
		at := p.child(dir, l, name)
		respell := at.inScope && p.limit(at) == Exact && at.want.Present() && at.have.Present()
		o := planned[name]
		if o == nil && respell {
			o = at.op(keep)
			ops = append(ops, o)
		}
		if o != nil {
			o.liveName, o.respell = new(l.liveNames[name]), respell && o.skip == 0
		}
	}
	return ops
}

// respell gives a path the source's spelling. The kernel takes a rename between
// two spellings for no change, so the path goes by way of a third name. That is
// not a temporary file's name, since the next restore would sweep it up.
func respell(s applyPath) error {
	between := inode.At{Dir: s.at.Dir, Name: strings.TrimSuffix(tempName(), tempSuffix) + ".renamed"}
	if err := rename(s.at, between, false); err != nil {
		return err
	}
	err := rename(between, inode.At{Dir: s.at.Dir, Name: s.op.name}, false)
	if err != nil {
		return errors.Join(err, rename(between, s.at, false))
	}
	return nil
}
