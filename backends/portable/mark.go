package portable

import (
	"context"
	"errors"
	"slices"

	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/snap"
)

// marks are the things found to be needed. Blobs go by a prefix of their ID,
// where a chance match only keeps some garbage.
type marks struct {
	// blobs holds the round in which each was first found.
	blobs  map[uint64]uint32
	round  uint32
	clones map[string]bool
	heads  map[string]bool
	walk   *nodeWalk[struct{}]
}

func newMarks() *marks {
	m := &marks{blobs: map[uint64]uint32{}, round: 1, clones: map[string]bool{}}
	m.walk = newNodeWalk(func(_ *struct{}, entry snap.Node, _ summary[struct{}]) error { return m.add(entry) })
	return m
}

func (m *marks) has(id pack.ID) bool   { return m.blobs[pack.Prefix(id)] != 0 }
func (m *marks) isNew(id pack.ID) bool { return m.blobs[pack.Prefix(id)] == m.round }

// mark adds what parts need. A head is kept if it differs from a recorded part
// in nothing but stamps, so it never holds on to the content of a dropped one.
func (s *Store) mark(ctx context.Context, m *marks, parts []snap.Part) error {
	m.walk.forgetDamage()
	parts = slices.DeleteFunc(slices.Clone(parts), func(p snap.Part) bool { return !holds(p) })
	heads, err := pack.List(s.path(headDir))
	if err != nil {
		return err
	}
	for _, part := range parts {
		if err := s.markPart(ctx, m, part); err != nil {
			return snap.At(part.Path, err)
		}
	}
	m.heads = map[string]bool{}
	for _, file := range heads {
		h := s.readHead(file.Name)
		if h == nil || !slices.ContainsFunc(parts, func(p snap.Part) bool { return p.Digest == h.part.Digest }) {
			continue
		}
		// A head is only a cache, so a damaged one is simply not kept.
		err := s.markPart(ctx, m, h.part)
		if err != nil && !errors.Is(err, snap.ErrDamaged) {
			return err
		}
		m.heads[file.Name] = err == nil
	}
	return nil
}

// markPart marks what one part needs. After damage it has marked as much as can
// be read, and returns snap.ErrDamaged.
func (s *Store) markPart(ctx context.Context, m *marks, part snap.Part) error {
	top, err := s.Open(part)
	if err != nil {
		return err
	}
	below, err := m.walk.below(ctx, top)
	if err != nil {
		return err
	}
	if err := m.add(top); err != nil {
		return err
	}
	if below.damaged {
		return snap.ErrDamaged
	}
	return nil
}

// add marks a file's data, or a directory's node.
func (m *marks) add(n snap.Node) error {
	hasData := n.Present() && (n.Kind == snap.File || n.Kind == snap.Dir)
	if !hasData {
		return nil
	}
	l, err := layoutOf(n.Entry)
	if err != nil {
		return err
	}
	m.clones[l.clone] = true
	for _, c := range l.chunks {
		if !m.has(c.id) {
			m.blobs[pack.Prefix(c.id)] = m.round
		}
	}
	return nil
}
