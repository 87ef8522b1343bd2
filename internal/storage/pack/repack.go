package pack

// Much data is written Fast, and packed tight when there is time.

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/zstd"

	"github.com/snapguard/snapguard/snap"
)

// looseSuffix ends the name of every pack that has a Fast record.
const looseSuffix = ".loose"

// Loose returns the packs that repacking would make smaller.
func (s *Store) Loose() ([]Info, error) {
	packs, err := List(s.path(packDir))
	return slices.DeleteFunc(packs, func(p Info) bool { return !strings.HasSuffix(p.Name, looseSuffix) }), err
}

// An Effort says how much repacking may take of the machine.
type Effort struct {
	// Workers is how many blobs are compressed at once.
	Workers int
	// Utmost saves a few bytes more in a hundred, for twice the time and 40 MB more for each worker.
	Utmost bool
}

// minUtmost is the size of the smallest blob for which zstd's best level is worth its time.
const minUtmost = 16 << 10

// A Repacker compresses the blobs of loose packs anew.
type Repacker struct {
	store   *Store
	workers int
	// small is for the blobs below minUtmost, and large for the others.
	small, large *zstd.Encoder
}

// NewRepacker returns a Repacker, which holds much memory once it has been used.
func (s *Store) NewRepacker(effort Effort) (*Repacker, error) {
	encoder, err := newEncoder(zstd.SpeedBetterCompression, effort.Workers)
	r := &Repacker{store: s, workers: effort.Workers, small: encoder, large: encoder}
	if err == nil && effort.Utmost {
		r.large, err = newEncoder(zstd.SpeedBestCompression, effort.Workers)
	}
	return r, err
}

// Prepare returns the Move that replaces a loose pack with a tight one. It does the slow
// part in memory and changes nothing, so it needs no lock.
func (r *Repacker) Prepare(ctx context.Context, p Info) (*Move, error) {
	slots, _, err := r.store.slotsOf(p)
	if err != nil {
		return nil, err
	}
	m := r.store.NewMove([]Info{p})
	m.tight = map[ID][]byte{}
	var (
		mu         sync.Mutex
		failures   error
		next, held atomic.Int64
		running    sync.WaitGroup
	)
	for range r.workers {
		running.Go(func() {
			var buffers tightenBuffers
			// Only records that were made to be hostile grow so much. The rest stay loose for the next time.
			for ctx.Err() == nil && held.Load() < 2*targetSize {
				i := int(next.Add(1)) - 1
				if i >= len(slots) {
					return
				}
				tight, err := r.tighten(&buffers, slots[i].id, place{p, slots[i].offset, slots[i].length})
				held.Add(int64(len(tight)))
				mu.Lock()
				switch {
				case errors.Is(err, snap.ErrDamaged):
					m.damaged[p] = true
				case err != nil:
					failures = err
				case tight != nil:
					m.tight[slots[i].id] = tight
				}
				mu.Unlock()
			}
		})
	}
	running.Wait()
	return m, errors.Join(failures, ctx.Err())
}

type tightenBuffers struct{ blob, record []byte }

// tighten checks a blob's hash, and returns its new record if the old one is Fast.
func (r *Repacker) tighten(b *tightenBuffers, id ID, from place) (tight []byte, err error) {
	err = r.store.withRecord(from, func(record []byte) error {
		blob, err := decodeChecked(b.blob, record, id)
		if err != nil || !IsFast(record) {
			return err
		}
		b.blob = blob
		encoder := r.large
		if len(blob) < minUtmost {
			encoder = r.small
		}
		b.record = sealRecord(encoder.EncodeAll(blob, append(b.record[:0], make([]byte, recordHead)...)), blob)
		// The old record is about to go, so the new one must be seen to serve.
		if _, err := decodeChecked(blob, b.record, id); err != nil {
			return errors.New("a blob did not come back from being compressed anew, so it stays as it was")
		}
		tight = bytes.Clone(b.record)
		return nil
	})
	return tight, err
}
