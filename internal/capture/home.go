package capture

// A session does not wait for all of home. What is left pending is read in the background.

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/snap"
)

// A homePace says how much of home, or of a linked root, to capture before a snapshot is recorded.
type homePace struct {
	// wait starts the wait, and returns what is closed when it is over.
	wait func() <-chan struct{}
	// began is when the session did.
	began time.Time
	// announce is told what a first capture is about to store.
	announce func(Survey)
	// only, if set, names the only files to read.
	only func(e *snap.Entry) bool
	// onlyTop leaves most of home pending, for a command that starts ahead of it.
	onlyTop bool
}

// smallFile is the size up to which files are read in the first pass over home.
const smallFile = 1 << 20

// A Survey is what a first capture of home has found and not yet stored.
type Survey struct {
	Files, Bytes int64
	// Complete is false if the wait ended before all of home had been seen.
	Complete bool
	// Largest are the directories in home that hold the most of it.
	Largest []Share
}

// A Share is the bytes at and below a path.
type Share struct {
	Path  string
	Bytes int64
}

func (c *capturer) captureHome(ctx context.Context, req backends.Request, pace *homePace) ([]snap.Part, error) {
	if pace.onlyTop {
		return c.captureTopOfHome(ctx, req)
	}
	if pace.only != nil {
		req.Pace = &backends.Pace{Urgent: func(_ string, e *snap.Entry) bool { return pace.only(e) }}
		return c.reader.Capture(ctx, req)
	}
	req.Pace = &backends.Pace{Stop: pace.wait()}
	if req.Path == c.env.Home {
		req.Pace.Urgent = c.isEssential
	}
	isFirst := req.Previous == nil
	if !isFirst {
		req.Pace.MaxSize = min(smallFile, firstPassSize(req))
	}
	parts, err := c.reader.Capture(ctx, req)
	if err != nil {
		return nil, err
	}
	if left := totalsOf(parts); left.Pending > 0 {
		progress := c.env.Progress
		progress.TotalBytes.Store(progress.Bytes.Load() + left.PendingBytes)
		if isFirst && pace.announce != nil {
			pace.announce(c.survey(parts, !isClosed(req.Pace.Stop)))
		}
	}
	return c.fill(ctx, req, parts)
}

// isEssential names what is captured however short the wait: the files at the
// top of home, and the keys.
func (c *capturer) isEssential(path string, e *snap.Entry) bool {
	top, _, deeper := strings.Cut(path[len(c.env.Home)+1:], "/")
	return top == ".ssh" || top == ".gnupg" || !deeper && e.Kind != snap.Dir
}

func (c *capturer) survey(parts []snap.Part, complete bool) Survey {
	const listed = 3
	left := totalsOf(parts)
	s := Survey{Files: left.Pending, Bytes: left.PendingBytes, Complete: complete}
	top, err := c.reader.Open(parts[:1])
	if err != nil {
		return s
	}
	list, _ := top.List() // The totals are worth telling without the list.
	defer list.Close()
	for i := range list.Entries {
		if e := &list.Entries[i]; e.Totals.PendingBytes > 0 {
			s.Largest = append(s.Largest, Share{Path: snap.Join(c.env.Home, e.Name), Bytes: e.Totals.PendingBytes})
		}
	}
	slices.SortFunc(s.Largest, func(a, b Share) int { return cmp.Compare(b.Bytes, a.Bytes) })
	s.Largest = s.Largest[:min(listed, len(s.Largest))]
	return s
}
