package portable

import (
	"context"
	"encoding/binary"
	"errors"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/snap"
)

// Collect is the store's Collect for parts that have all passed Check. It takes a bounded
// amount of memory however many blobs there are, at the price of keeping a little garbage.
// If a tree has grown past the limits, it deletes nothing.
func (x Exchange) Collect(ctx context.Context, records backends.Records) error {
	lock, err := x.store.lockMoves(ctx)
	if err != nil {
		return err
	}
	defer lock.Release()
	m := &sieve{packs: x.Packs, bits: make([]uint64, sieveBits/64), marked: map[pack.ID]bool{}}
	parts, err := records.Parts()
	if err != nil {
		return err
	}
	if _, err := m.mark(ctx, parts); err != nil {
		return err
	}
	wasteful, err := x.store.wasteful(m.has, false)
	if err != nil {
		return err
	}
	const batchRoom = 32 << 20 // A Move remembers each blob that it copies.
	for room := int64(0); room == 0 || len(wasteful) > 0; room = batchRoom {
		var batch []pack.Info
		batch, wasteful = nextBatch(wasteful, room)
		move := x.Packs.NewMove(batch)
		if err := move.Save(ctx, m.has); err != nil {
			return err
		}
		err := records.Exclusive(ctx, func(parts []snap.Part) error {
			x.Packs.Refresh()
			grew, err := m.mark(ctx, parts)
			if grew && err == nil {
				err = move.Save(ctx, m.has)
			}
			if err != nil {
				return err
			}
			return errors.Join(x.store.sweep(tmpDir, nil), move.Finish())
		})
		if err != nil {
			return err
		}
	}
	_ = x.Packs.Reindex() // On a full disk the packs' own tables serve.
	return nil
}

// sieveBits take 16 MiB. With ten million blobs needed, one in a hundred others seems to be.
const sieveBits = 1 << 27

// A sieve is a Bloom filter of the blobs that are needed.
type sieve struct {
	packs *pack.Store
	bits  []uint64
	// marked has the parts that have been walked, by the hash of their refs.
	marked map[pack.ID]bool
}

// placesOf needs no hash of its own, since an ID is one.
func placesOf(id pack.ID) (places [4]uint32) {
	for i := range places {
		places[i] = binary.LittleEndian.Uint32(id[4*i:]) % sieveBits
	}
	return places
}

func (m *sieve) add(id pack.ID) {
	for _, place := range placesOf(id) {
		m.bits[place/64] |= 1 << (place % 64)
	}
}

func (m *sieve) has(id pack.ID) bool {
	for _, place := range placesOf(id) {
		if m.bits[place/64]&(1<<(place%64)) == 0 {
			return false
		}
	}
	return true
}

// mark adds what parts need, and reports whether any of them was new. Each is walked only
// where it differs from the one before it at its path.
func (m *sieve) mark(ctx context.Context, parts []snap.Part) (grew bool, err error) {
	c := checker{ctx: ctx, packs: m.packs, seen: map[pack.ID]extent{}, mark: m.add}
	last := map[string]snap.Part{}
	for _, part := range parts {
		top, err := topOf(part)
		if !holds(part) {
			err = errNotACopy
		}
		if key := pack.Sum([]byte(part.Ref)); err == nil && !m.marked[key] {
			_, err = c.entry(top, baseOf(last[part.Path]), position{})
			m.marked[key], grew = true, true
		}
		if err != nil {
			return grew, snap.At(part.Path, err)
		}
		if top.IsDir() {
			last[part.Path] = part
		}
	}
	return grew, nil
}
