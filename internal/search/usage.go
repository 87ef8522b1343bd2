package search

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/snap"
)

// A Share is the room that all versions of a path take.
type Share struct {
	Name
	// Bytes is what they take in the store, compressed. Data that several paths have
	// counts once, for the one that was seen last.
	Bytes int64
	// Cloned is how much of Bytes is in clones and native snapshots. It is their full size,
	// though they take no room for blocks that they share.
	Cloned int64
	// Files is, for a directory, how many small files in it are summed up here. Larger
	// ones have shares of their own, and HasOthers is then set.
	Files     int
	HasOthers bool
}

// Usage is what takes the store's room.
type Usage struct {
	// Shares are the largest first. No byte counts in two of them.
	Shares []Share
	// Bytes and Cloned are their sums.
	Bytes, Cloned int64
	Unsearched    *Unsearched
}

// Weigh shares out the stored bytes among the paths of a scope or, if that names none, of all roots.
func Weigh(ctx context.Context, h *history.History, scope history.Scope) (*Usage, error) {
	s := &scale{owners: map[repo.BlobKey]owner{}}
	usage := new(Usage)
	var err error
	if scope.Named {
		usage.Unsearched, err = walkScope(ctx, h, scope, s.add)
	} else {
		usage.Unsearched, err = Walk(ctx, h, nil, s.add)
	}
	if err == nil {
		err = s.weighBlobs(h.Reader, usage.Unsearched)
	}
	if err != nil {
		return nil, err
	}
	for _, share := range s.shares {
		usage.Bytes += share.Bytes
	}
	slices.SortFunc(s.shares, func(a, b *Share) int { return snap.ComparePaths(a.Path, b.Path) })
	f := folder{large: usage.Bytes/largeOneIn + 1, rest: s.shares, roots: map[string]bool{}}
	for i := range h.Snapshots {
		for _, root := range h.Snapshots[i].Roots {
			f.roots[root.Path] = true
		}
	}
	for len(f.rest) > 0 {
		small, _ := f.fold()
		f.list(small)
	}
	usage.Shares, usage.Bytes = f.listed, 0
	for i := range usage.Shares {
		share := &usage.Shares[i]
		share.Deleted = !paths.MayExist(share.Path)
		usage.Bytes, usage.Cloned = usage.Bytes+share.Bytes, usage.Cloned+share.Cloned
	}
	slices.SortFunc(usage.Shares, func(a, b Share) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), snap.ComparePaths(a.Path, b.Path))
	})
	return usage, nil
}

// A scale gives each file and directory the blobs that count for it.
type scale struct {
	mu     sync.Mutex
	shares []*Share
	owners map[repo.BlobKey]owner
}

type owner struct {
	share *Share
	// last is the position of the last snapshot in which its path has the blob.
	last     int32
	isStored bool
}

func (s *scale) add(path string, versions []Version) error {
	newest := LastHeld(versions)
	if newest == nil {
		return nil
	}
	share := &Share{Name: newest.name(path)}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shares = append(s.shares, share)
	for i := range versions {
		v := &versions[i]
		blobs, err := repo.BlobsOf(v.Entry)
		if err := v.Failed(path, err); err != nil {
			return err
		}
		if v.Present() && !v.Digest.Known() {
			share.Bytes, share.Cloned = share.Bytes+v.Size, share.Cloned+v.Size
		}
		for _, blob := range blobs {
			last := int32(v.last)
			if other, isOwned := s.owners[blob]; !isOwned || last > other.last || last == other.last && path < other.share.Path {
				s.owners[blob] = owner{share: share, last: last}
			}
		}
	}
	return nil
}

// weighBlobs adds each blob's size to its owner. One that no pack holds is damage.
func (s *scale) weighBlobs(reader *repo.Reader, unsearched *Unsearched) error {
	err := reader.BlobSizes(func(blob repo.BlobKey, bytes int64) {
		if o, isOwned := s.owners[blob]; isOwned {
			o.share.Bytes += bytes
			o.isStored = true
			s.owners[blob] = o
		}
	})
	for _, o := range s.owners {
		if !o.isStored {
			missing := fmt.Errorf("%w: no pack holds it", snap.ErrDamaged)
			unsearched.noteDamage(Damage{Path: o.share.Path, Snapshot: reader.Snapshots[o.last].ID, Err: missing})
		}
	}
	unsearched.sort()
	return err
}

const (
	// A path is large, and so has a share of its own, if it takes one part in largeOneIn of the room.
	largeOneIn = 100
	// manySmall is how many small paths in a directory are too many to list.
	manySmall = 20
	// A directory's own listings are named only if they take noticeableListings bytes.
	noticeableListings = 1 << 20
)

// A folder sums up small paths in their directories, so that a hundred thousand small
// files are as easily seen as one large one.
type folder struct {
	large int64
	roots map[string]bool
	// rest are the shares still to be folded, in the order of a walk.
	rest   []*Share
	listed []Share
}

// fold takes the next path and all below it. It lists what is large, and returns the
// rest, with whether it listed anything.
func (f *folder) fold() (small []*Share, listedAny bool) {
	self := f.rest[0]
	f.rest = f.rest[1:]
	for len(f.rest) > 0 && snap.Within(f.rest[0].Path, self.Path) {
		inner, listed := f.fold()
		small, listedAny = append(small, inner...), listedAny || listed
	}
	if len(small) > manySmall {
		for _, inner := range small {
			self.Bytes, self.Cloned, self.Files = self.Bytes+inner.Bytes, self.Cloned+inner.Cloned, self.Files+inner.Files
			if inner.Kind != snap.Dir {
				self.Files++
			}
		}
		small = nil
	}
	self.HasOthers = listedAny || len(small) > 0
	small = append(small, self)
	if f.roots[self.Path] || self.Bytes >= f.large && isWorthListing(self) {
		f.list(small)
		return nil, true
	}
	return small, listedAny
}

func (f *folder) list(shares []*Share) {
	for _, share := range shares {
		if isWorthListing(share) {
			f.listed = append(f.listed, *share)
		}
	}
}

func isWorthListing(share *Share) bool {
	if share.Kind == snap.Dir && share.Files == 0 {
		return share.Bytes >= noticeableListings
	}
	return share.Bytes > 0
}
