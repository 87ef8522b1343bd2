package portable

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync/atomic"

	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/internal/sys/workpool"
	"github.com/snapguard/snapguard/snap"
)

// A Source calls take with the record of each of the blobs that it has.
type Source func(ids []pack.ID, take func(id pack.ID, record []byte) error) error

// Fetch gets from a source the blobs that parts need, and of which this store has no
// sound copy. Parts of other backends are passed over, and so is what the source lacks
// too. It goes a level of directories at a time, so that it seldom waits for an answer.
func (x Exchange) Fetch(ctx context.Context, parts []snap.Part, from Source) error {
	x.Packs.Refresh()
	f := fetcher{packs: x.Packs, from: from, tidy: func() { x.Tidy(ctx) }, seen: map[pack.ID]bool{}, asked: map[pack.ID]bool{}}
	var level []snap.Entry
	for _, part := range parts {
		if holds(part) {
			level = append(level, *baseOf(part))
		}
	}
	f.writer = x.Packs.NewWriter()
	defer func() { f.writer.Close() }()
	for i := range level {
		if err := f.add(&level[i]); err != nil {
			return err
		}
	}
	for depth := 0; len(f.dirs) > 0 && depth < maxDepth; depth++ {
		if err := f.descend(ctx); err != nil {
			return err
		}
	}
	return f.commit()
}

type fetcher struct {
	packs  *pack.Store
	writer *pack.Writer
	from   Source
	tidy   func()
	// seen has the directories that have been met, and asked the blobs.
	seen, asked map[pack.ID]bool
	// dirs are the refs of the next level's directories, and wanted the blobs still to ask for.
	dirs   []string
	wanted []pack.ID
}

func (f *fetcher) descend(ctx context.Context) error {
	if err := f.commit(); err != nil {
		return err
	}
	dirs := f.dirs
	f.dirs = nil
	for _, ref := range dirs {
		node, err := openNode(f.packs.Get, &snap.Entry{Kind: snap.Dir, Ref: ref}, maxNode)
		if errors.Is(err, snap.ErrDamaged) || errors.Is(err, errPastLimit) {
			continue
		}
		for err == nil && node.next() {
			err = f.add(&node.entry)
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func (f *fetcher) add(e *snap.Entry) error {
	if !e.Present() || e.Kind != snap.File && e.Kind != snap.Dir {
		return nil
	}
	if e.Kind == snap.Dir {
		key := nodeKey(e)
		if f.seen[key] {
			return nil
		}
		f.seen[key], f.dirs = true, append(f.dirs, strings.Clone(e.Ref)) // A copy lets its node be freed.
	}
	l, _ := layoutOf(e) // Whoever checks the tree afterwards reports one that is malformed.
	for _, c := range l.chunks {
		if f.asked[c.id] {
			continue
		}
		f.asked[c.id] = true
		has, err := f.writer.HasSound(c.id)
		if err != nil {
			return err
		}
		if !has {
			f.wanted = append(f.wanted, c.id)
		}
	}
	return nil
}

// commit gets the blobs that are wanted, and makes them readable.
func (f *fetcher) commit() error {
	receivers := workpool.New().Group()
	var failed atomic.Bool
	err := f.from(f.wanted, func(id pack.ID, record []byte) error {
		buf := blobs.Get().(*[]byte)
		*buf = append((*buf)[:0], record...)
		receivers.Go(func() error {
			defer blobs.Put(buf)
			err := f.writer.Receive(id, *buf)
			if err != nil {
				failed.Store(true)
			}
			return err
		})
		if failed.Load() {
			return receivers.Wait()
		}
		return nil
	})
	err = cmp.Or(receivers.Wait(), err)
	err = errors.Join(err, f.writer.Commit()) // What has come is kept for the next attempt.
	if len(f.wanted) > 0 && err == nil {
		f.tidy() // Or each lookup would go through the table of every new pack.
	}
	f.wanted, f.writer = nil, f.packs.NewWriter()
	return err
}

// Whole returns a function that reports whether this store has all the data of a part
// of its own. It looks at each directory once.
func (x Exchange) Whole(ctx context.Context) func(snap.Part) (bool, error) {
	v := newVerifier(x.store)
	return func(part snap.Part) (bool, error) {
		lost, err := v.missingIn(ctx, part)
		return len(lost) == 0 && err == nil, err
	}
}
