package history

import (
	"context"
	"maps"
	"slices"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/snap"
)

// An Entry is a session, with its oldest snapshot, or a snapshot outside any.
type Entry struct {
	Snapshot *snap.Snapshot
	Session  *Session
}

// A Listing is some entries, oldest first.
type Listing struct {
	Entries []Entry
	// Hidden counts the store's other entries.
	Hidden int
}

// Entries returns all entries, oldest first.
func (t *Timeline) Entries() []Entry {
	var entries []Entry
	for i := range t.Snapshots {
		s := &t.Snapshots[i]
		if session := t.Session(s.Session.ID); session == nil || session.From == s {
			entries = append(entries, Entry{Snapshot: s, Session: session})
		}
	}
	return entries
}

// recentTimed is how many timed snapshots count as recent. More would soon push all
// else off the screen.
const recentTimed = 3

// recent returns the last entries of a workspace or, if it has none, of the store.
// The catalog's index relies on its going by their roots, and by whether they are timed.
func (h *History) recent(workspace string) Listing {
	entries := h.Entries()
	isHere := func(e Entry) bool {
		root := e.Snapshot.Root(workspace)
		return root != nil && (root.Path == workspace || root.Role != snap.Home)
	}
	onlyHere := slices.ContainsFunc(entries, isHere)
	var chosen []Entry
	timed := 0
	for _, e := range slices.Backward(entries) {
		if len(chosen) == repo.RecentEntries {
			break
		}
		if onlyHere && !isHere(e) {
			continue
		}
		if e.Snapshot.Trigger == snap.Schedule && !e.Snapshot.Pinned {
			timed++
			if timed > recentTimed {
				continue
			}
		}
		chosen = append(chosen, e)
	}
	slices.Reverse(chosen)
	return Listing{Entries: chosen, Hidden: len(entries) - len(chosen) + h.Reader.OtherEntries}
}

// OpenRecent is OpenReadOnly for a caller that tells only of the recent entries of a
// directory's workspace, which it returns. The History may lack all that has no bearing on them.
func OpenRecent(ctx context.Context, e *env.Env, dir, shellName string) (*History, Listing, error) {
	want := repo.Want{Entries: true}
	read := func(ctx context.Context) (*repo.Reader, error) {
		if !paths.MayExist(paths.Resolve(dir)) { // Any record may tell where it has gone.
			return e.Repo.ReadOnly(ctx)
		}
		return e.Repo.ReadOnlyExcerpt(ctx, want)
	}
	h, err := open(ctx, e, read)
	for err == nil {
		listing := h.recent(h.Locate(dir, shellName, e.Home).Workspace)
		// A running session may have changed things at any time since it began.
		needed := slices.Collect(maps.Keys(h.live))
		for _, entry := range listing.Entries {
			if entry.Session != nil {
				needed = append(needed, entry.Session.ID)
			}
		}
		needed = slices.DeleteFunc(needed, func(id snap.ID) bool { return slices.Contains(want.Sessions, id) })
		if len(needed) == 0 || !h.Reader.IsExcerpt() {
			return h, listing, nil
		}
		want.Sessions = append(want.Sessions, needed...)
		if err = h.Reader.Extend(want); err != nil {
			h.Close()
		}
		h.Timeline = NewTimeline(h.Reader.Snapshots, h.live)
	}
	return nil, Listing{}, err
}
