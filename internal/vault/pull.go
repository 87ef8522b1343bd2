package vault

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/internal/upkeep"
	"github.com/snapguard/snapguard/snap"
)

// Pulled is what a pull has done.
type Pulled struct {
	Address config.Address
	// Held counts the vault's snapshots.
	Held int
	// Added are those that the store did not have. Replaced are those of which it had
	// less than the vault, because of damage or because paths were forgotten.
	Added, Replaced []snap.Snapshot
	// Bytes is how much data came.
	Bytes int64
	// Failed are those that are damaged in the vault. One that has only lost data, and
	// that the store did not have, is in Added too, for the sake of its other files.
	Failed []Failure
	// Verdict is set if the store had lost records, and has been verified because of that.
	Verdict *repo.Verdict
}

// Pull gives the store every snapshot that the vault holds, and mends its own with any
// data that the vault has. It removes nothing.
func Pull(ctx context.Context, e *env.Env) (*Pulled, error) {
	c, err := connect(ctx, e, purpose{asked: true})
	if err != nil {
		return nil, err
	}
	defer c.close()
	return pull(c, e)
}

func pull(c *client, e *env.Env) (*Pulled, error) {
	vault, err := c.list()
	if err != nil {
		return nil, err
	}
	p := &puller{client: c, env: e, Pulled: Pulled{Address: c.address, Held: len(vault.records)}}
	if len(vault.records) == 0 {
		return &p.Pulled, nil
	}
	hasLostRecords, err := e.Repo.CreateToRefill(c.ctx)
	if err != nil {
		return nil, err
	}
	if hasLostRecords { // The verdict tells of them.
		p.env = e.With(func(e *env.Env) { e.Warn = func(error) {} })
	}
	if err := p.refill(vault); err != nil {
		return nil, err
	}
	c.close()
	if hasLostRecords {
		p.Verdict, err = upkeep.Verify(c.ctx, p.env, 0, 1)
	}
	if own, err := p.env.Repo.Snapshots(); err == nil {
		recall(e, vault).keep(e, own, vault)
	}
	return &p.Pulled, err
}

type puller struct {
	*client
	Pulled
	env    *env.Env
	reader *repo.Reader
	// whole reports whether the store has all of a part.
	whole func(snap.Part) (bool, error)
	// checked has the last part of each path that has passed, and remains the last of
	// which what is left has.
	checked, remains map[string]snap.Part
}

// A rootFate says what becomes of a root that both the store and the vault have.
type rootFate uint8

const (
	keepOwn rootFate = iota
	takeVaults
	// keepBoth takes the vault's, and keeps the store's as a snapshot of its own.
	keepBoth
)

func (p *puller) refill(vault *listing) (err error) {
	if p.reader, err = p.env.Repo.Read(p.ctx); err != nil {
		return err
	}
	defer p.reader.Close()
	// The store's own records come first, so that one which lacked only data stays as it is.
	if err := p.fetch(repo.PartsOf(p.reader.Snapshots)); err != nil {
		return err
	}
	exchange := p.env.Repo.Exchange()
	p.whole, p.checked, p.remains = exchange.Whole(p.ctx), map[string]snap.Part{}, map[string]snap.Part{}
	own := map[snap.ID]*snap.Snapshot{}
	for i := range p.reader.Snapshots {
		own[p.reader.Snapshots[i].ID] = &p.reader.Snapshots[i]
	}
	fates := map[snap.ID][]rootFate{}
	var needed []snap.Part
	for i := range vault.records {
		held := &vault.records[i]
		if fates[held.ID], err = p.fatesOf(own[held.ID], held); err != nil {
			return err
		}
		needed = append(needed, partsTaken(held, fates[held.ID])...)
	}
	if err := p.fetch(needed); err != nil {
		return err
	}
	var ids []snap.ID
	for i := range vault.records {
		held := &vault.records[i]
		taken := partsTaken(held, fates[held.ID])
		err := p.check(taken, exchange.Check, p.checked)
		if err != nil {
			p.Failed = append(p.Failed, Failure{*held, err})
			if own[held.ID] == nil { // A damaged copy never takes the place of the store's.
				err = p.check(taken, exchange.CheckRemains, p.remains)
			}
		}
		if p.ctx.Err() != nil {
			return p.ctx.Err()
		}
		if err == nil && len(taken) > 0 {
			ids = append(ids, held.ID)
		}
	}
	now := p.env.Now()
	return p.reader.Refill(p.ctx, ids, func(id snap.ID, own *snap.Snapshot) []snap.Snapshot {
		records := merged(own, vault.find(id), fates[id], now)
		if own == nil {
			p.Added = append(p.Added, records[0])
		} else {
			p.Replaced = append(p.Replaced, records[0])
		}
		return records
	})
}

func (p *puller) fetch(parts []snap.Part) error {
	return p.env.Repo.Exchange().Fetch(p.ctx, parts, func(ids []pack.ID, take func(pack.ID, []byte) error) error {
		return p.get(ids, func(id pack.ID, record []byte) error {
			p.Bytes += int64(len(record))
			p.env.Progress.Bytes.Add(int64(len(record)))
			return take(id, record)
		})
	})
}

// check judges what has come as the vault judges what it is sent.
func (p *puller) check(parts []snap.Part, judge func(ctx context.Context, part, base snap.Part) error, passed map[string]snap.Part) error {
	for _, part := range parts {
		if err := judge(p.ctx, part, passed[part.Path]); err != nil {
			return err
		}
		passed[part.Path] = part
	}
	return nil
}

func partsTaken(held *snap.Snapshot, fates []rootFate) (parts []snap.Part) {
	for i, fate := range fates {
		if fate != keepOwn {
			parts = append(parts, held.Roots[i].Parts...)
		}
	}
	return parts
}

func (p *puller) fatesOf(own, held *snap.Snapshot) ([]rootFate, error) {
	fates := slices.Repeat([]rootFate{takeVaults}, len(held.Roots))
	if own == nil || !sameMoment(own, held) {
		return fates, nil
	}
	for i := range fates {
		whole, err := p.isWhole(&own.Roots[i])
		if err != nil {
			return nil, err
		}
		fates[i] = fateOf(&own.Roots[i], &held.Roots[i], whole)
	}
	return fates, nil
}

func (p *puller) isWhole(root *snap.Root) (bool, error) {
	for _, part := range root.Parts {
		if repo.IsNative(part.Backend) {
			if err := p.reader.CheckTop([]snap.Part{part}); errors.Is(err, snap.ErrDamaged) {
				return false, nil
			}
		} else if whole, err := p.whole(part); !whole {
			return false, err
		}
	}
	return true, nil
}

// fateOf takes the vault's root wherever that has what the store's lacks. It cannot tell
// the user's forget from an agent's, so it brings back what was forgotten, too.
func fateOf(own, held *snap.Root, whole bool) rootFate {
	ours, theirs := own.Totals(), held.Totals()
	// Only copies have the same digests in both.
	isCopy := !slices.ContainsFunc(own.Parts, func(part snap.Part) bool { return part.Backend != snap.Copy })
	differs := isCopy && !slices.EqualFunc(own.Parts, held.Parts, func(a, b snap.Part) bool { return a.Digest == b.Digest })
	hasLess := ours.Counted && (ours.Files < theirs.Files || ours.Pending > theirs.Pending && ours.Files == theirs.Files)
	switch {
	case theirs.Pending > 0 && theirs.Files == 0:
		return keepOwn
	case !whole && (theirs.Pending > 0 || ours.Files > theirs.Files):
		return keepBoth
	case !whole, hasLess && (theirs.Pending == 0 || ours.Pending >= theirs.Pending):
		return takeVaults
	case hasLess, differs && theirs.Pending == 0 && ours.Files == theirs.Files:
		return keepBoth
	}
	return keepOwn
}

// merged returns the records that take the place of the store's own, which may be nil.
// That keeps its words and its paths, which forget and moved may have changed.
func merged(own, held *snap.Snapshot, fates []rootFate, now time.Time) []snap.Snapshot {
	record := *held
	record.Receipt, record.Pulled = snap.Receipt{}, now
	if own == nil {
		return []snap.Snapshot{record}
	}
	displaced := snap.Snapshot{Time: own.Time, Began: own.Began, Trigger: snap.Manual, Moves: own.Moves, Pinned: own.Pinned, Pulled: now}
	if !sameMoment(own, held) {
		displaced.Roots = own.Roots
		return []snap.Snapshot{record, displaced}
	}
	record = *own
	record.Pulled, record.Roots = now, slices.Clone(own.Roots)
	for i, fate := range fates {
		if fate == keepBoth {
			displaced.Roots = append(displaced.Roots, own.Roots[i])
		}
		if fate != keepOwn {
			record.Roots[i].Parts = repo.PlacedLike(own.Roots[i].Parts, held.Roots[i].Parts)
		}
	}
	if len(displaced.Roots) == 0 {
		return []snap.Snapshot{record}
	}
	return []snap.Snapshot{record, displaced}
}
