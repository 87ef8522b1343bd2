package repo

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/snap"
)

// A wholeOpener is a backend whose snapshots keep more than their parts show.
type wholeOpener interface {
	OpenWhole(part snap.Part) (snap.View, error)
}

// findFixed lists the snapshots that are known to be fixed, and those with a native part
// that keeps any of the paths without showing it. A btrfs or ZFS snapshot is of a whole
// subvolume or dataset, with the excluded paths and the other projects in it.
func (p *ForgetPlan) findFixed(ctx context.Context, snapshots []snap.Snapshot, fixed map[snap.ID]bool) error {
	var moves []snap.Move
	for i := range snapshots {
		for _, move := range snapshots[i].Moves {
			if !slices.Contains(moves, move) {
				moves = append(moves, move)
			}
		}
	}
	var places []string
	for _, path := range slices.Concat(p.Paths, p.Held) {
		places = append(append(places, path), earlierPaths(path, moves)...)
	}
	places = sortedPaths(places)

	p.Fixed, p.Native = nil, 0
	for _, s := range snapshots {
		natives := slices.DeleteFunc(PartsIn(s.Roots), func(part snap.Part) bool { return !IsNative(part.Backend) })
		if len(natives) > 0 {
			p.Native++
		}
		for i := 0; i < len(natives) && !fixed[s.ID] && len(places) > 0; i++ {
			keeps, seen := p.keeps[natives[i].Ref]
			if !seen {
				var err error
				if keeps, err = p.keepsAny(natives[i], places); err != nil {
					return err
				}
				p.keeps[natives[i].Ref] = keeps
			}
			fixed[s.ID] = keeps
		}
		if fixed[s.ID] {
			p.Fixed = append(p.Fixed, s)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

func (p *ForgetPlan) keepsAny(part snap.Part, places []string) (bool, error) {
	all := p.repo.backends.All
	backend := all[slices.IndexFunc(all, func(b backends.Backend) bool { return b.Name() == part.Backend })]
	shown := part.Path
	part.Path = cmp.Or(part.Origin, part.Path)
	view, err := backend.(wholeOpener).OpenWhole(part)
	keeps := false
	if err == nil {
		keeps, err = p.keepsAnyIn(view, places)
	}
	if errors.Is(err, snap.ErrDamaged) { // It may only be unmounted.
		p.Unsearched = sortedPaths(append(p.Unsearched, shown))
		return false, nil
	}
	return keeps, err
}

func (p *ForgetPlan) keepsAnyIn(view snap.View, places []string) (bool, error) {
	cursor := view.Cursor()
	defer cursor.Close()
	for _, path := range places {
		n, err := cursor.Find(path)
		if err != nil {
			return false, err
		}
		if n.Gap == snap.OtherMount {
			continue
		}
		if keeps, err := p.search.keptAt(n); keeps || err != nil {
			return keeps, err
		}
	}
	return false, nil
}
