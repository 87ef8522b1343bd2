package portable

import (
	"context"

	"github.com/snapguard/snapguard/snap"
)

// A Selector makes the Edit of every entry that is picked, wherever it lies. It looks
// into each distinct node once, and directories that are one node share their edits.
type Selector struct{ walk *nodeWalk[map[string]*Edit] }

// NewSelector returns a Selector that gives replace to each entry for which pick reports true.
func NewSelector(pick func(snap.Node) (bool, error), replace func(snap.Entry) snap.Entry) *Selector {
	return &Selector{newNodeWalk(func(edits *map[string]*Edit, entry snap.Node, below summary[map[string]*Edit]) error {
		picked, err := pick(entry)
		if !picked && below.value == nil {
			return err
		}
		edit := &Edit{Below: below.value}
		if picked {
			edit.Replace = replace
		}
		if *edits == nil {
			*edits = map[string]*Edit{}
		}
		(*edits)[entry.Name] = edit
		return err
	})}
}

// Below returns the edits of what is in n, which is of this store. If any of that
// cannot be read, the error is snap.ErrDamaged.
func (s *Selector) Below(ctx context.Context, n snap.Node) (map[string]*Edit, error) {
	found, err := s.walk.below(ctx, n)
	if err == nil && found.damaged {
		err = snap.ErrDamaged
	}
	return found.value, err
}
