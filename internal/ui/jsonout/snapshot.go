package jsonout

import (
	"io"
	"time"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/snap"
)

type snapshotObject struct {
	ID      snap.ID      `json:"id"`
	Time    time.Time    `json:"time"`
	Trigger snap.Trigger `json:"trigger"`
	Label   string       `json:"label,omitempty"`
	Pinned  bool         `json:"pinned,omitempty"`
	Session snap.ID      `json:"session,omitempty"`
	// Command is that which made a safety snapshot.
	Command []string     `json:"command,omitempty"`
	Roots   []rootObject `json:"roots"`
	// Uncovered is nil, and left out, where it is not known.
	Uncovered []gapObject `json:"uncovered,omitzero"`
}

type rootObject struct {
	pathFields
	Role  snap.Role    `json:"role"`
	Parts []partObject `json:"parts"`
}

type partObject struct {
	pathFields
	Backend snap.BackendName `json:"backend"`
}

type gapObject struct {
	pathFields
	Reason snap.Reason `json:"reason"`
	Size   int64       `json:"size,omitempty"`
	Gone   bool        `json:"gone,omitempty"`
}

// Snapshot writes a snapshot, with the paths that it does not cover.
func Snapshot(w io.Writer, s *snap.Snapshot, gaps []snap.Gap) error {
	object := newSnapshot(s)
	object.Uncovered = listOf(gaps, newGap)
	return write(w, object)
}

func newSnapshot(s *snap.Snapshot) snapshotObject {
	return snapshotObject{
		ID: s.ID, Time: s.Time.UTC(), Trigger: s.Trigger, Label: s.Label, Pinned: s.Pinned, Session: s.Session.ID,
		Command: history.ReversalCommand(s), Roots: listOf(s.Roots, newRoot),
	}
}

func newRoot(r snap.Root) rootObject {
	return rootObject{pathFields: newPath(r.Path), Role: r.Role, Parts: listOf(r.Parts, newPart)}
}

func newPart(p snap.Part) partObject {
	return partObject{pathFields: newPath(p.Path), Backend: p.Backend}
}

func newGap(g snap.Gap) gapObject {
	return gapObject{pathFields: newPath(g.Path), Reason: g.Reason, Size: g.Size, Gone: g.Gone}
}

// A briefSnapshot stands for a snapshot where its roots do not matter.
type briefSnapshot struct {
	ID      snap.ID      `json:"id"`
	Time    time.Time    `json:"time"`
	Trigger snap.Trigger `json:"trigger"`
	Label   string       `json:"label,omitempty"`
	Session snap.ID      `json:"session,omitempty"`
	Pinned  bool         `json:"pinned"`
	Command []string     `json:"command,omitempty"`
}

func newBriefSnapshot(s snap.Snapshot) briefSnapshot {
	return briefSnapshot{
		ID: s.ID, Time: s.Time.UTC(), Trigger: s.Trigger, Label: s.Label, Session: s.Session.ID, Pinned: s.Pinned,
		Command: history.ReversalCommand(&s),
	}
}
