package repo

// These captures are for trying the backends out. They are never recorded.

import (
	"context"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/snap"
)

// Refusals are, for each path, the errors of the backends that would not take it,
// the best backend's first.
type Refusals map[string][]error

// Try is Capture that adds to refusals why each better backend was passed over.
func (r *Reader) Try(ctx context.Context, req backends.Request, refusals Refusals) ([]snap.Part, error) {
	if err := r.checkLocked(); err != nil {
		return nil, err
	}
	set := r.repo.backends
	set.Candidates = nil
	for _, backend := range r.repo.backends.Candidates {
		set.Candidates = append(set.Candidates, refusalRecorder{backend, refusals})
	}
	return set.Capture(ctx, req)
}

// A refusalRecorder notes why its backend would not take a path.
type refusalRecorder struct {
	backends.Backend
	refusals Refusals
}

func (r refusalRecorder) Capture(ctx context.Context, req backends.Request) (snap.Part, []string, error) {
	part, nested, err := r.Backend.Capture(ctx, req)
	if err != nil {
		r.refusals[req.Path] = append(r.refusals[req.Path], err)
	}
	return part, nested, err
}

// TrySave copies some paths below req.Path, as a restore does before it touches them.
func (r *Reader) TrySave(ctx context.Context, req backends.Request, paths []string) (snap.Node, error) {
	if err := r.checkLocked(); err != nil {
		return snap.Node{}, err
	}
	part, err := r.repo.portable.Save(ctx, req, nil, paths)
	if err != nil {
		return snap.Node{}, err
	}
	return r.repo.portable.Open(part)
}
