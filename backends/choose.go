package backends

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"

	"github.com/snapguard/snapguard/internal/exclude"
	"github.com/snapguard/snapguard/snap"
)

// A Set is the backends of one store.
type Set struct {
	// All open and collect parts, and the last of them works anywhere. Candidates
	// capture parts, the best first.
	All, Candidates []Backend
	// Leave, if set, names nested parts that stay OtherMount gaps.
	Leave func(path string) bool
}

// Capture splits req.Path into parts, and gives each to the first candidate that
// can take it. Nested filesystems that are excluded or not local stay
// OtherMount gaps.
func (s Set) Capture(ctx context.Context, req Request) ([]snap.Part, error) {
	return s.captureAll(ctx, req, nil, []string{req.Path})
}

// Resume reads what an earlier pass left pending in a root's parts.
func (s Set) Resume(ctx context.Context, req Request, earlier []snap.Part) ([]snap.Part, error) {
	parts := slices.Clone(earlier)
	var found []string
	for i, part := range earlier {
		if part.Totals.Pending == 0 {
			continue
		}
		backend, err := s.holder(part)
		if err != nil {
			return nil, err
		}
		one, pace := req, *req.Pace
		one.Path, one.Pace, pace.Resume = part.Path, &pace, &part
		var nested []string
		if parts[i], nested, err = backend.Capture(ctx, one); err != nil {
			return nil, err
		}
		parts[i].Mount, parts[i].Fallback = part.Mount, part.Fallback
		found = append(found, slices.DeleteFunc(nested, func(path string) bool { return hasPart(earlier, path) })...)
	}
	return s.captureAll(ctx, req, parts, found)
}

func hasPart(parts []snap.Part, path string) bool {
	return slices.ContainsFunc(parts, func(p snap.Part) bool { return p.Path == path })
}

// captureAll adds to parts those at the paths in queue, and those nested in them.
func (s Set) captureAll(ctx context.Context, req Request, parts []snap.Part, queue []string) ([]snap.Part, error) {
	mounts, err := mountinfo.GetMounts(nil)
	if err != nil {
		return nil, fmt.Errorf("snapguard needs /proc to be mounted: %w", err)
	}
	types := map[string]string{}
	for _, m := range mounts {
		types[m.Mountpoint] = m.FSType
	}
	rules, err := exclude.Compile(req.Rules)
	if err != nil {
		return nil, err
	}
	for ; len(queue) > 0; queue = queue[1:] {
		req.Path = queue[0]
		filesystem, isMount := types[req.Path]
		unwanted := isMount && (!exclude.LocalFilesystem(filesystem) || rules.Excluded(req.Path, true))
		if len(parts) > 0 && (unwanted || s.Leave != nil && s.Leave(req.Path)) {
			continue
		}
		if len(parts) > 0 && hasPart(req.Done, req.Path) {
			for _, done := range req.Done {
				if snap.Within(done.Path, req.Path) && !hasPart(parts, done.Path) {
					parts = append(parts, done)
				}
			}
			continue
		}
		part, nested, err := s.capturePart(ctx, req)
		if err != nil {
			return nil, err
		}
		part.Mount = isMount
		parts, queue = append(parts, part), append(queue, nested...)
	}
	return parts, nil
}

// capturePart finds the backend by trying. A bare ErrUnsupported means that the
// filesystem is another, which is no news to the user.
func (s Set) capturePart(ctx context.Context, req Request) (part snap.Part, nested []string, err error) {
	candidates := s.Candidates
	if info, err := os.Lstat(req.Path); err != nil || !info.IsDir() {
		// That a root is gone must be recorded, whichever backend was asked for.
		candidates = s.All[len(s.All)-1:]
	}
	var reasons []string
	for _, backend := range candidates {
		if part, nested, err = backend.Capture(ctx, req); !errors.Is(err, ErrUnsupported) {
			part.Fallback = strings.Join(reasons, "; ")
			return part, nested, err
		}
		if err == ErrUnsupported { //nolint:errorlint // Only the bare error says nothing.
			err = fmt.Errorf("%s %w: the filesystem of %s does not offer it", backend.Name(), err, req.Path)
		} else {
			reasons = append(reasons, err.Error())
			err = fmt.Errorf("no %s snapshot of %s: %w", backend.Name(), req.Path, err)
		}
	}
	return part, nested, err
}

// Open returns a root as one tree, with its nested parts in their places. One of
// those that is gone, as with a destroyed child dataset, fails only when read.
func (s Set) Open(parts []snap.Part) (snap.Node, error) {
	nested := map[string]snap.Node{}
	for _, part := range parts {
		backend, err := s.holder(part)
		if err != nil {
			return snap.Node{}, err
		}
		top, err := backend.Open(part)
		if errors.Is(err, snap.ErrDamaged) && len(nested) > 0 {
			top = snap.Node{Entry: &snap.Entry{Kind: snap.Dir}, In: lost{err}}
		} else if err != nil {
			return snap.Node{}, err
		}
		nested[part.Path] = top
	}
	return snap.Graft(parts[0].Path, nested), nil
}

type lost struct{ err error }

func (l lost) Entries() []snap.Entry                  { return nil }
func (l lost) Dir(*snap.Entry) (snap.Tree, error)     { return nil, l.err }
func (l lost) File(*snap.Entry) (snap.Content, error) { return nil, l.err }
func (l lost) Close()                                 {}

func (s Set) holder(part snap.Part) (Backend, error) {
	i := slices.IndexFunc(s.All, func(b Backend) bool { return b.Name() == part.Backend })
	if i < 0 {
		return nil, fmt.Errorf("%s is held by %s, which this build of snapguard cannot read", part.Path, part.Backend)
	}
	return s.All[i], nil
}
