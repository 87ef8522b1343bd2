// Package report turns snapshots and diffs into what people and programs read:
// the folded text view, the session summary, patches and the JSON objects. It
// imports snap, term, exclude and flags, and opens no store.
package report

import (
	"time"
	"unicode/utf8"

	"github.com/snapguard/snapguard/snap"
)

// A Path is how every JSON object names a path. Embed it.
type Path struct {
	Path string `json:"path"`
	// Base64 holds the exact bytes of a path that JSON cannot.
	Base64 []byte `json:"path_base64,omitempty"`
}

// NewPath returns the JSON form of an absolute path.
func NewPath(path string) Path { return Path{path, exactBytes(path)} }

func exactBytes(s string) []byte {
	if utf8.ValidString(s) {
		return nil
	}
	return []byte(s)
}

// A Snapshot is the JSON object for a snapshot.
type Snapshot struct {
	ID        snap.ID      `json:"id"`
	Time      time.Time    `json:"time"`
	Trigger   snap.Trigger `json:"trigger"`
	Label     string       `json:"label,omitempty"`
	Pinned    bool         `json:"pinned,omitempty"`
	Session   snap.ID      `json:"session,omitempty"`
	Roots     []root       `json:"roots"`
	Uncovered []uncovered  `json:"uncovered,omitzero"`
}

type root struct {
	Path
	Role  snap.Role `json:"role"`
	Parts []part    `json:"parts"`
}

type part struct {
	Path
	Backend snap.BackendName `json:"backend"`
}

type uncovered struct {
	Path
	Reason snap.Reason `json:"reason"`
	Size   int64       `json:"size,omitempty"`
	Gone   bool        `json:"gone,omitempty"`
}

// NewSnapshot returns the JSON form of a snapshot and its uncovered paths.
func NewSnapshot(s *snap.Snapshot, gaps []snap.Gap) Snapshot {
	return Snapshot{
		ID: s.ID, Time: s.Time.UTC(), Trigger: s.Trigger, Label: s.Label, Pinned: s.Pinned, Session: s.Session.ID,
		Roots: mapped(s.Roots, newRoot), Uncovered: mapped(gaps, newUncovered),
	}
}

func newRoot(r snap.Root) root {
	return root{NewPath(r.Path), r.Role, mapped(r.Parts, func(p snap.Part) part { return part{NewPath(p.Path), p.Backend} })}
}

func newUncovered(g snap.Gap) uncovered { return uncovered{NewPath(g.Path), g.Reason, g.Size, g.Gone} }

// mapped never returns nil, which JSON would show as null.
func mapped[In, Out any](list []In, convert func(In) Out) []Out {
	out := make([]Out, len(list))
	for i, item := range list {
		out[i] = convert(item)
	}
	return out
}
