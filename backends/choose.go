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
		pace := *req.Pace
		pace.Resume = &part
		partReq := req
		partReq.Path, partReq.Pace = part.Path, &pace
		resumed, nested, err := backend.Capture(ctx, partReq)
		if err != nil {
			return nil, err
		}
		resumed.Mount, resumed.Fallback = part.Mount, part.Fallback
		parts[i] = resumed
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
		// The first part is the root itself, which is always captured.
		if len(parts) > 0 {
			unwantedMount := isMount && (!exclude.LocalFilesystem(filesystem) || rules.Excluded(req.Path, true))
			if unwantedMount || (s.Leave != nil && s.Leave(req.Path)) {
				continue
			}
			if hasPart(req.Done, req.Path) {
				parts = appendPartsWithin(parts, req.Done, req.Path)
				continue
			}
		}
		part, nested, err := s.capturePart(ctx, req)
		if err != nil {
			return nil, err
		}
		part.Mount = isMount
		parts = append(parts, part)
		queue = append(queue, nested...)
	}
	return parts, nil
}

// appendPartsWithin adds to parts those of done that are within dir and not yet among them.
func appendPartsWithin(parts, done []snap.Part, dir string) []snap.Part {
	for _, part := range done {
		if snap.Within(part.Path, dir) && !hasPart(parts, part.Path) {
			parts = append(parts, part)
		}
	}
	return parts
}

// capturePart tries the candidates in order, and notes in Part.Fallback why the
// better ones refused. A bare ErrUnsupported is not noted: it only means that
// the path is on another kind of filesystem.
func (s Set) capturePart(ctx context.Context, req Request) (part snap.Part, nested []string, err error) {
	candidates := s.Candidates
	info, statErr := os.Lstat(req.Path)
	if statErr != nil || !info.IsDir() {
		// That a root is gone must be recorded, whichever backend was asked for.
		candidates = s.All[len(s.All)-1:]
	}
	var reasons []string
	for _, backend := range candidates {
		part, nested, err = backend.Capture(ctx, req)
		if !errors.Is(err, ErrUnsupported) {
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
			top = snap.Node{Entry: &snap.Entry{Kind: snap.Dir}, In: lostPart{err}}
		} else if err != nil {
			return snap.Node{}, err
		}
		if len(nested) == 0 && (part.Backend == snap.Copy || part.Backend == snap.Reflink) {
			top.Stamp.Device = firstDevice
		}
		nested[part.Path] = top
	}
	return snap.Graft(parts[0].Path, nested), nil
}

// firstDevice is the device of each root's first part, where that is a copy. A directory that
// is in two roots then has equal entries in both, and they need be in memory only once.
const firstDevice = 1 << 63

// A lostPart stands in for a nested part that is gone, and fails whenever it is read.
type lostPart struct{ err error }

func (l lostPart) Entries() []snap.Entry                  { return nil }
func (l lostPart) Dir(*snap.Entry) (snap.Tree, error)     { return nil, l.err }
func (l lostPart) File(*snap.Entry) (snap.Content, error) { return nil, l.err }
func (l lostPart) Close()                                 {}

// holder returns the backend that can open part.
func (s Set) holder(part snap.Part) (Backend, error) {
	i := slices.IndexFunc(s.All, func(b Backend) bool { return b.Name() == part.Backend })
	if i < 0 {
		return nil, fmt.Errorf("%s is held by %s, which this build of snapguard cannot read", part.Path, part.Backend)
	}
	return s.All[i], nil
}
