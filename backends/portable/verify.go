package portable

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/internal/sys/workpool"
	"github.com/snapguard/snapguard/snap"
)

// A Share is the N'th of Of equal shares of the store, counting from zero. The
// zero Share is all of it.
type Share struct{ N, Of int }

// Findings are the result of Verify.
type Findings struct {
	// Packs and Bytes were read and hashed.
	Packs int
	Bytes int64
	// DamagedPacks were found damaged; what was sound in them has been saved.
	DamagedPacks int
	// Clones counts the cloned files, of which only the size can be checked.
	Clones int
	// Lost has, for each part given, the paths whose data is missing: at most
	// MaxLost of them.
	Lost [][]string
}

// MaxLost bounds each list in Findings.Lost.
const MaxLost = 100

// Verify reads a share of the packs, rebuilds the index, and looks for every
// blob that parts need. Parts of other backends are passed over. Damaged data
// is taken out of use, so that the next capture stores it afresh.
func (s *Store) Verify(ctx context.Context, parts []snap.Part, share Share, progress *backends.Progress) (Findings, error) {
	lock, err := s.lockMoves(ctx)
	if err != nil {
		return Findings{}, err
	}
	defer lock.Release()
	found, err := s.verifyPacks(ctx, share, progress)
	if err != nil {
		return found, err
	}
	v := newVerifier(s)
	found.Lost = make([][]string, len(parts))
	for i, part := range parts {
		if !holds(part) {
			continue
		}
		found.Lost[i], err = v.missingIn(ctx, part)
		if err != nil {
			return found, err
		}
	}
	found.Clones = len(v.clones)
	if slices.ContainsFunc(found.Lost, func(paths []string) bool { return len(paths) > 0 }) {
		err = s.sweep(headDir, nil) // The next capture must trust nothing.
	}
	return found, err
}

func (s *Store) verifyPacks(ctx context.Context, share Share, progress *backends.Progress) (found Findings, err error) {
	if progress == nil {
		progress = new(backends.Progress)
	}
	packs, err := s.packs.Packs()
	if err != nil {
		return found, err
	}
	packs = slices.DeleteFunc(packs, func(p pack.Info) bool {
		return share.Of > 1 && pack.Prefix(pack.Sum([]byte(p.Name)))%uint64(share.Of) != uint64(share.N)
	})
	for _, p := range packs {
		found.Packs++
		found.Bytes += p.Size
	}
	progress.TotalBytes.Add(found.Bytes)
	var mu sync.Mutex
	var damaged []pack.Info
	group := workpool.New().Group()
	for _, p := range packs {
		group.Go(func() error {
			sound, err := s.packs.Sound(p)
			progress.Bytes.Add(p.Size)
			mu.Lock()
			defer mu.Unlock()
			if !sound && err == nil {
				damaged = append(damaged, p)
			}
			return errors.Join(err, ctx.Err())
		})
	}
	if err := group.Wait(); err != nil {
		return found, err
	}
	found.DamagedPacks = len(damaged)
	if err := s.packs.Salvage(ctx, damaged); err != nil {
		return found, err
	}
	return found, s.packs.Reindex()
}

// A verifier finds the paths whose data is not in the store.
type verifier struct {
	store *Store
	// walk sums a directory up as the paths that are lost in it, each with a slash in front.
	walk   *nodeWalk[[]string]
	clones map[string]bool
}

func newVerifier(s *Store) *verifier {
	v := &verifier{store: s, clones: map[string]bool{}}
	v.walk = newNodeWalk(func(lost *[]string, entry snap.Node, below summary[[]string]) error {
		for _, path := range v.lostAt(entry, below) {
			if len(*lost) < MaxLost {
				*lost = append(*lost, "/"+entry.Name+path)
			}
		}
		return nil
	})
	return v
}

// missing returns the lost paths at and below n, relative to n. "" is n itself.
func (v *verifier) missing(ctx context.Context, n snap.Node) ([]string, error) {
	below, err := v.walk.below(ctx, n)
	if err != nil {
		return nil, err
	}
	return v.lostAt(n, below), nil
}

// lostAt is missing, given what is below n.
func (v *verifier) lostAt(n snap.Node, below summary[[]string]) []string {
	isFile := n.Present() && n.Kind == snap.File
	if isFile && n.Size > 0 && !n.Digest.Known() {
		v.clones[n.Ref] = true
	}
	if below.unlistable || isFile && !v.store.has(n.Entry) {
		return []string{""}
	}
	return below.value
}

// missingIn returns the lost paths of a part. If its record is damaged, that is its top.
func (v *verifier) missingIn(ctx context.Context, part snap.Part) ([]string, error) {
	top, err := v.store.Open(part)
	if errors.Is(err, snap.ErrDamaged) {
		return []string{part.Path}, nil
	}
	if err != nil {
		return nil, err
	}
	lost, err := v.missing(ctx, top)
	var paths []string
	for _, below := range lost {
		paths = append(paths, part.Path+below)
	}
	return paths, err
}
