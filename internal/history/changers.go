package history

import (
	"context"
	"slices"

	"github.com/snapguard/snapguard/snap"
)

// SpansOfChange returns the spans after a snapshot in which a path changed, oldest
// first. Each lies between two neighbouring snapshots of it, or ends now.
func (h *History) SpansOfChange(ctx context.Context, path string, after *snap.Snapshot) ([]Span, error) {
	root := after.Root(path)
	snapshots := []*snap.Snapshot{after}
	for p := h.Position(after) + 1; p < len(h.Snapshots); p++ {
		if s := &h.Snapshots[p]; holdsWhole(s, root.Path) {
			snapshots = append(snapshots, s)
		}
	}
	points := slices.Collect(h.changePoints(ctx, snapshots, path))
	slices.Reverse(points)
	points = append(points, nil)

	var spans []Span
	for i := 1; i < len(points); i++ {
		stretch := &Stretch{Span: Span{From: points[i-1], To: points[i]}, Dir: root.Path}
		if err := h.compareStretch(ctx, stretch, []string{path}, nil); err != nil {
			return nil, err
		}
		if len(stretch.Changes) > 0 {
			spans = append(spans, stretch.Span)
		}
	}
	return spans, ctx.Err()
}

// ChangedBy returns the calls to which the changes to a path after a snapshot of a
// session belong, oldest first. byNoCall is set if some were made during none.
func (h *History) ChangedBy(ctx context.Context, session *Session, path string, after *snap.Snapshot) (works []Work, byNoCall bool, err error) {
	spans, err := h.SpansOfChange(ctx, path, after)
	if err != nil {
		return nil, false, err
	}
	for _, span := range spans {
		req := TraceRequest{Session: session, Span: span}
		for _, stretch := range h.stretches(req, after.Root(path).Path, h.Overlapping(session, span)) {
			owners := stretch.Owners(session, path)
			byNoCall = byNoCall || len(owners) == 0
			works = AppendWorks(works, owners...)
		}
	}
	return works, byNoCall, nil
}

// AppendWorks appends the sessions and steps that a list does not have yet.
func AppendWorks(list []Work, works ...Work) []Work {
	for _, work := range works {
		if !slices.ContainsFunc(list, func(w Work) bool { return w.ID() == work.ID() }) {
			list = append(list, work)
		}
	}
	return list
}
