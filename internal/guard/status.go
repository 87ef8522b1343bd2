package guard

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/snapguard/snapguard/internal/storage/counters"
	"github.com/snapguard/snapguard/snap"
)

// Status is what is protected, what is not, and at what cost.
type Status struct {
	// Roots are the current workspace, home and the configured roots, with or
	// without a snapshot, and then all others that have one, the latest first.
	Roots []RootStatus
	// Live are the sessions that are running.
	Live   []snap.Session
	Daemon bool
	// Store is nil if there is none yet.
	Store *StoreStatus
}

// RootStatus is the protection of one root.
type RootStatus struct {
	Target
	// Current marks the current workspace, home and the configured roots.
	Current bool
	// Gone says that the directory no longer exists.
	Gone bool
	// Last is the newest snapshot of it, and Root its capture there. Both are
	// nil if there is none; Around is then the newest in which another root
	// holds it, if any does.
	Last, Around *snap.Snapshot
	Root         *snap.Root
	// Checked is when it was last captured, or found unchanged.
	Checked time.Time
	// Gaps are those of Last, the largest first. Problem is why Last cannot be read.
	Gaps    []snap.Gap
	Problem error
	// Deletion is a recent mass deletion that has not been made good, or nil.
	Deletion *snap.MassDeletion
	// Restored says that a restore has followed Deletion.
	Restored bool
	// Newest and History are the stored bytes of Last and of all its other
	// snapshots. Bytes that several share count once, for the innermost newest.
	Newest, History int64
	// Largest are what holds the most in Last, before compression.
	Largest []Share
}

// StoreStatus is the state of the store.
type StoreStatus struct {
	Space
	// Fixed is what the catalog, the reserve and the copy of snapguard take, besides Used.
	Fixed int64
	// Shares says that it also has clones or native snapshots, whose size is not known.
	Shares            bool
	Sealed            bool
	Snapshots, Pinned int
	// Expired is how many snapshots retention no longer keeps.
	Expired int
	// Verified is zero if the store never was.
	Verified     time.Time
	VerifyFailed bool
}

// deletionNews is how long a mass deletion may have been an accident that has
// not been noticed.
const deletionNews = 7 * 24 * time.Hour

// Status changes nothing.
func (g *Guard) Status(ctx context.Context) (*Status, error) {
	snapshots, release, err := g.read(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	counts, _ := counters.In(g.store.Dir).Read() // Without it, the records' own times serve.
	st := &Status{Roots: g.statusRoots(snapshots)}
	deletions := slices.DeleteFunc(g.unmended(ctx, snapshots), func(d snap.MassDeletion) bool {
		after, _ := partition(snapshots, []snap.ID{d.After})
		return g.Now().Sub(after[0].Time) > deletionNews
	})
	for i := range st.Roots {
		r := &st.Roots[i]
		if at := slices.IndexFunc(deletions, func(d snap.MassDeletion) bool { return d.Root == r.Path }); at >= 0 {
			r.Deletion, r.Restored = &deletions[at], restoredSince(snapshots, deletions[at])
		}
		if r.Gone = !exists(r.Path); r.Last == nil {
			r.Around = g.around(snapshots, r.Path)
			continue
		}
		if r.Checked = counts.LastSuccess(r.Path); r.Checked.Before(r.Last.Time) {
			r.Checked = r.Last.Time
		}
		if r.Problem = g.inspect(r); ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	if g.isNew() {
		return st, nil
	}
	retained, err := g.retention(ctx, snapshots)
	if err != nil {
		g.Warn(err.Error())
	}
	st.Store = &StoreStatus{
		Sealed: g.store.Sealed(), Snapshots: len(snapshots), Expired: len(retained.Expired),
		Verified: counts.LastVerify, VerifyFailed: counts.VerifyFailed, Fixed: g.store.FixedSize(),
		Shares: slices.ContainsFunc(partsOf(snapshots), func(p snap.Part) bool { return p.Backend != snap.Copy }),
	}
	_, st.Daemon = g.Daemon()
	live := g.LiveSessions()
	for i := range snapshots {
		if snapshots[i].Pinned {
			st.Store.Pinned++
		}
		if session := snapshots[i].Session; live[session.ID] {
			st.Live, live[session.ID] = append(st.Live, session), false
		}
	}
	if st.Store.Space, err = g.Space(); err != nil {
		return nil, err
	}
	return st, g.weighRoots(ctx, st.Roots, snapshots)
}

func (g *Guard) statusRoots(snapshots []snap.Snapshot) (roots []RootStatus) {
	at := map[string]int{}
	add := func(target Target, current bool) *RootStatus {
		if _, seen := at[target.Path]; !seen {
			at[target.Path], roots = len(roots), append(roots, RootStatus{Target: target, Current: current})
		}
		return &roots[at[target.Path]]
	}
	if workspace := g.locate(snapshots).workspace; workspace != g.Home && g.checkTarget(workspace) == nil {
		add(Target{workspace, snap.Workspace}, true)
	}
	for _, target := range g.Surroundings() {
		add(target, true)
	}
	for i := range slices.Backward(snapshots) {
		s := &snapshots[i]
		for j := 0; j < len(s.Roots) && s.Trigger != snap.BeforeRestore; j++ {
			if r := add(Target{s.Roots[j].Path, s.Roots[j].Role}, false); r.Last == nil {
				r.Last, r.Root, r.Role = s, &s.Roots[j], s.Roots[j].Role
			}
		}
	}
	return roots
}

// around returns the newest snapshot of a root around path, if it holds path.
func (g *Guard) around(snapshots []snap.Snapshot, path string) *snap.Snapshot {
	for i := range slices.Backward(snapshots) {
		if s := &snapshots[i]; s.Trigger != snap.BeforeRestore && s.Root(path) != nil {
			if e, err := g.entryAt(s, path); err == nil && e.IsDir() {
				return s
			}
			break
		}
	}
	return nil
}

// inspect reads what a root's newest snapshot leaves out, and what is large in it.
func (g *Guard) inspect(r *RootStatus) (err error) {
	if err := g.readable(r.Root.Parts); err != nil {
		return err
	}
	if r.Gaps, err = g.Gaps(&snap.Snapshot{Roots: []snap.Root{*r.Root}}); err != nil {
		return err
	}
	slices.SortStableFunc(r.Gaps, func(a, b snap.Gap) int { return cmp.Compare(b.Size, a.Size) })
	top, err := g.backends.Open(r.Root.Parts)
	if err == nil {
		r.Largest = largest(r.Path, top)
	}
	return err
}

// largest returns the few largest paths in a directory. In place of a directory
// that is nearly all one path, it gives that one.
func largest(path string, dir snap.Node) (shares []Share) {
	const listed = 3
	list, _ := dir.List() // What cannot be listed is not named.
	defer list.Close()
	sizeOf := func(e snap.Entry) int64 {
		var totals snap.Totals
		totals.Add(&e)
		return totals.Bytes
	}
	entries := slices.SortedStableFunc(slices.Values(list.Entries), func(a, b snap.Entry) int { return cmp.Compare(sizeOf(b), sizeOf(a)) })
	for _, e := range entries[:min(listed, len(entries))] {
		share := Share{snap.Join(path, e.Name), sizeOf(e)}
		if share.Bytes == 0 {
			break
		}
		shares = append(shares, dominant(share, list.Get(e.Name)))
	}
	return shares
}

func dominant(share Share, n snap.Node) Share {
	list, _ := n.List() // As in largest.
	defer list.Close()
	for i := range list.Entries {
		var totals snap.Totals
		if totals.Add(&list.Entries[i]); totals.Bytes > share.Bytes/10*9 {
			return dominant(Share{snap.Join(share.Path, list.Entries[i].Name), totals.Bytes}, list.At(i))
		}
	}
	return share
}

// weighRoots shares the stored bytes out among the roots.
func (g *Guard) weighRoots(ctx context.Context, roots []RootStatus, snapshots []snap.Snapshot) error {
	order := make([]*RootStatus, len(roots))
	for i := range roots {
		order[i] = &roots[i]
	}
	slices.SortStableFunc(order, func(a, b *RootStatus) int { return len(b.Path) - len(a.Path) })
	all := map[string][]snap.Part{}
	for i := range snapshots {
		for _, root := range snapshots[i].Roots {
			all[root.Path] = append(all[root.Path], root.Parts...)
		}
	}
	groups := make([][]snap.Part, 2*len(order))
	for i, r := range order {
		if r.Root != nil {
			groups[i], groups[len(order)+i] = r.Root.Parts, all[r.Path]
		}
	}
	weights, err := g.portable.Weigh(ctx, groups)
	for i := 0; i < len(order) && err == nil; i++ {
		order[i].Newest, order[i].History = weights[i], weights[len(order)+i]
	}
	return err
}
