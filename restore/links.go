package restore

import (
	"errors"
	"slices"

	"github.com/snapguard/snapguard/snap"
)

// A linked is a path that has other names in the source or on disk.
type linked struct {
	path       string
	op         *op
	want, have file
	// wantLinks and haveLinks count all the file's names.
	wantLinks, haveLinks uint32
	// digest is that of what is wanted.
	digest snap.Digest
}

// A file identifies an inode. Size and mtime guard against filesystems whose
// inode numbers are not unique.
type file struct {
	device, inode uint64
	size          int64
	mtime         snap.Time
	// bytes is set only for a name that has other bytes than the first with that inode.
	bytes snap.Digest
}

func fileOf(e *snap.Entry) file {
	return file{device: e.Stamp.Device, inode: e.Stamp.Inode, size: e.Size, mtime: e.Mtime}
}

func (p *planner) noteLinked(at planPath, o *op) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.linked = append(p.linked, linked{at.path, o, fileOf(at.want.Entry), fileOf(at.have.Entry), at.want.Stamp.Links, at.have.Stamp.Links, at.want.Digest})
}

// relink changes ops so that paths share an inode just if they did in the
// source. Of each group one path is the anchor, and the others link to it.
func (p *planner) relink() error {
	slices.SortFunc(p.linked, func(a, b linked) int { return snap.ComparePaths(a.path, b.path) })
	groups := map[file][]*linked{}
	var order []file
	names := map[file]uint32{} // how many of a live file's names the plan knows
	for i := range p.linked {
		l := &p.linked[i]
		names[l.have]++
		if l.op.want == snap.Absent || l.op.skip != 0 {
			continue
		}
		// No name may lend its bytes to another that the source holds with different ones.
		if group := groups[l.want]; group != nil && l.digest.Known() && group[0].digest.Known() && l.digest != group[0].digest {
			l.want.bytes = l.digest
		}
		if groups[l.want] == nil {
			order = append(order, l.want)
		}
		groups[l.want] = append(groups[l.want], l)
	}
	anchors, claimed := map[file]*linked{}, map[file]bool{}
	for _, original := range []bool{true, false} {
		for i := range p.linked {
			l := &p.linked[i]
			if groups[l.want] == nil || l.op.action > adjust || l.op.skip != 0 || anchors[l.want] != nil || claimed[l.have] {
				continue
			}
			// Adjusting a file that has gained names elsewhere would change those too.
			if l.have.inode == l.want.inode || !original && (l.op.action == keep || names[l.have] == l.haveLinks) {
				anchors[l.want], claimed[l.have] = l, true
			}
		}
	}
	outside, err := p.outsideAnchors(groups, anchors)
	for _, id := range order {
		joinGroup(groups[id], anchors[id], outside[id])
	}
	p.saveSiblings()
	return err
}

func joinGroup(group []*linked, anchor *linked, outside string) {
	target := outside
	if anchor != nil {
		target = anchor.path
	} else if target == "" {
		group[0].op.action, target, group = write, group[0].path, group[1:]
	}
	for _, l := range group {
		switch {
		case l == anchor:
		case anchor != nil && l.have == anchor.have:
			l.op.action, l.op.saved = keep, anchor.op.action != keep
			l.op.sameFileAs = anchor.op
		default:
			l.op.action, l.op.linkTo = link, &target
			if anchor != nil {
				anchor.op.saved = true
			}
		}
	}
}

// saveSiblings has every known name of a file saved if any is touched, so that
// taking the restore back can link them again.
func (p *planner) saveSiblings() {
	touched := map[file]bool{}
	for _, l := range p.linked {
		touched[l.have] = touched[l.have] || l.op.changes() && l.haveLinks > 1
	}
	for _, l := range p.linked {
		l.op.saved = l.op.saved || touched[l.have]
	}
}

// outsideAnchors finds, for groups that have no anchor, a name that the restore
// does not cover and that is still as it was.
func (p *planner) outsideAnchors(groups map[file][]*linked, anchors map[file]*linked) (map[file]string, error) {
	// A safety snapshot does not list the other names, so they are sought on disk.
	among, partial := p.Source, p.Source.Rest == snap.Outside
	if partial {
		among = p.Live
	}
	wanted := map[file]file{} // by inode, without the device
	for id, group := range groups {
		if anchors[id] == nil && len(group) < int(group[0].wantLinks) {
			wanted[file{inode: id.inode, size: id.size, mtime: id.mtime}] = id
		}
	}
	if len(wanted) == 0 || !partial && p.named[p.Root] && p.Since == nil && p.Floor <= Exact {
		return nil, nil
	}
	found, planned := map[file]string{}, map[string]bool{}
	for _, l := range p.linked {
		planned[l.path] = true
	}
	source, live := snap.View{p.Root: p.Source}.Cursor(), snap.View{p.Root: p.Live}.Cursor()
	defer source.Close()
	defer live.Close()
	hasLinks := func(t snap.Totals) bool { return t.Volatile > 0 }
	err := snap.Walk(p.Root, among, hasLinks, func(path string, n snap.Node) error {
		id, ok := wanted[file{inode: n.Stamp.Inode, size: n.Size, mtime: n.Mtime}]
		if !ok || found[id] != "" || planned[path] || !n.Present() {
			return nil
		}
		want, errWant := source.Find(groups[id][0].path)
		now, err := live.Find(path)
		if err == nil && errWant == nil && now.Mtime == want.Mtime {
			same, _ := sameState(want, now)
			if same { // What cannot be read is no anchor.
				found[id] = path
			}
		}
		return p.ctx.Err()
	})
	if errors.Is(err, snap.ErrDamaged) {
		err = nil // Damage elsewhere must not stop this restore.
	}
	return found, err
}
