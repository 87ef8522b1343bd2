package portable

import (
	"slices"

	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/snap"
)

// resume reads what an earlier pass left pending at and below n, and updates
// n's entry. What that pass did capture stays, whatever has become of it.
func (c *capture) resume(at walkPos, n snap.Node) error {
	if n.Gap != snap.Pending && n.Totals.Pending == 0 || c.postponed(at.path, n.Entry) {
		return nil
	}
	live, err := at.stat(n.Name)
	if err != nil {
		return err
	}
	if n.Gap == snap.Pending {
		// With its directory gone there is no telling what the path was.
		if at.in == nil || c.isLate() && live.Kind != n.Kind {
			n.Gap = snap.Changing
			return nil
		}
		*n.Entry = live
		return c.entry(at, n.Entry)
	}
	var d *dirtree.Dir
	if live.IsDir() {
		d, err = at.in.Enter(&live)
		if err == nil {
			defer d.Close()
		} else if snap.GapOf(err) == 0 {
			return err
		}
	}
	return c.resumeChildren(at, d, n)
}

func (at walkPos) stat(name string) (snap.Entry, error) {
	if at.in == nil {
		return snap.Entry{Name: name}, nil
	}
	return at.in.Stat(name)
}

func (c *capture) resumeChildren(at walkPos, d *dirtree.Dir, n snap.Node) error {
	list, err := n.List()
	if err != nil {
		return snap.At(at.path, err)
	}
	defer list.Close()
	entries := slices.Clone(list.Entries)
	restless := make([]bool, len(entries))
	group := c.pool.Group()
	for i := range entries {
		e := &entries[i]
		if e.Gap == snap.Pending || e.Totals.Pending > 0 {
			group.Go(func() (err error) {
				child, kind := at.child(d, e.Name), e.Kind
				restless[i], err = c.resumeChild(child, snap.Node{Entry: e, In: n.In})
				if c.isWatched() && (e.Kind != kind || c.isNewerFile(e)) {
					c.Pace.Changed(child.path)
				}
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	entries, err = c.settle(at, d, entries, restless)
	if err != nil {
		return err
	}
	return c.node(n.Entry, dropAbsent(entries))
}

// resumeChild is resume for a path that is settled afterwards if it is restless.
func (c *capture) resumeChild(at walkPos, n snap.Node) (restless bool, err error) {
	if n.Kind != snap.File || at.in == nil {
		return false, c.resume(at, n)
	}
	if c.isLate() || c.postponed(at.path, n.Entry) {
		return isSidecar(n.Entry), c.resume(at, n)
	}
	*n.Entry, err = at.in.Stat(n.Name)
	if err != nil {
		return false, err
	}
	return c.firstRead(at, n.Entry)
}
