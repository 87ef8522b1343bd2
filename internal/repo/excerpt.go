package repo

// What must stay quick however long the history is reads an excerpt of the catalog.
// Nothing may be dropped or collected on the word of one.

import (
	"context"

	"github.com/snapguard/snapguard/internal/storage/catalog"
)

// A Want says which snapshots an excerpt must hold.
type Want = catalog.Want

// RecentEntries is how many entries of a workspace Want.Entries asks for.
const RecentEntries = catalog.RecentEntries

// ReadExcerpt is Read with only some of the snapshots.
func (r *Repo) ReadExcerpt(ctx context.Context, want Want) (*Reader, error) {
	return r.read(ctx, func() (*Reader, error) { return r.PeekExcerpt(want) })
}

// ReadOnlyExcerpt is ReadOnly with only some of the snapshots.
func (r *Repo) ReadOnlyExcerpt(ctx context.Context, want Want) (*Reader, error) {
	return r.readOnly(ctx, func() (*Reader, error) { return r.PeekExcerpt(want) })
}

// PeekExcerpt is Peek with only some of the snapshots.
func (r *Repo) PeekExcerpt(want Want) (*Reader, error) {
	// It takes all records to say which of them a move concerns.
	if len(r.movedTo.get()) > 0 {
		return r.Peek()
	}
	excerpt, err := r.catalog.Excerpt(want)
	if err != nil {
		return r.Peek() // The store may be new.
	}
	if excerpt.Lost > 0 {
		r.warn(&LostRecordsError{Count: excerpt.Lost})
	}
	return &Reader{Snapshots: excerpt.Snapshots, OtherEntries: excerpt.OtherEntries, isExcerpt: !excerpt.Whole, repo: r}, nil
}

// IsExcerpt reports whether the reader may lack some snapshots.
func (r *Reader) IsExcerpt() bool { return r.isExcerpt }

// Extend gives the reader another excerpt, under the same lock.
func (r *Reader) Extend(want Want) error { return r.become(r.repo.PeekExcerpt(want)) }

// Complete gives the reader of an excerpt all the snapshots.
func (r *Reader) Complete() error {
	if !r.isExcerpt {
		return nil
	}
	return r.become(r.repo.Peek())
}

func (r *Reader) become(other *Reader, err error) error {
	if err == nil {
		r.Snapshots, r.OtherEntries, r.isExcerpt = other.Snapshots, other.OtherEntries, other.isExcerpt
	}
	return err
}
