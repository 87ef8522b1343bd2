package catalog

import (
	"time"

	"github.com/snapguard/snapguard/internal/storage/wire"
	"github.com/snapguard/snapguard/snap"
)

func encodeSnapshot(w *wire.Writer, s *snap.Snapshot) {
	w.String(string(s.ID))
	w.Int(s.Time.UnixNano())
	w.String(string(s.Trigger))
	w.String(s.Label)
	w.Bool(s.Pinned)
	if w.String(string(s.Session.ID)); s.Session.ID != "" {
		w.String(s.Session.Workspace)
		w.Int(s.Session.Began.UnixNano())
		w.Count(len(s.Session.Command))
		for _, word := range s.Session.Command {
			w.String(word)
		}
	}
	w.String(s.Step.Prompt)
	w.String(s.Step.Tool)
	w.String(s.Step.Call)
	w.Int(int64(s.Step.Number))
	w.Bool(s.Step.Continues)
	w.Int(int64(s.Step.Missed))
	w.Count(len(s.Roots))
	for _, root := range s.Roots {
		w.String(root.Path)
		w.String(string(root.Role))
		w.Count(len(root.Parts))
		for i := range root.Parts {
			part := &root.Parts[i]
			w.String(part.Path[len(root.Path):])
			w.String(string(part.Backend))
			w.Bool(part.Mount)
			w.String(part.Ref)
			w.Digest(&part.Digest)
			w.Totals(part.Totals)
			w.Int(part.Gone)
			w.String(part.Fallback)
		}
	}
	encodeExtensions(w, s)
}

// The least that a root and a part take when encoded.
const minRootSize, minPartSize = 3, 15

// maxRootPath is the longest path that Linux opens. Each part repeats its root's.
const maxRootPath = 4096

func decodeSnapshot(r *wire.Reader, s *snap.Snapshot) {
	*s = snap.Snapshot{ID: snap.ID(r.String()), Time: time.Unix(0, r.Int()), Trigger: snap.Trigger(r.String()), Label: r.String(), Pinned: r.Bool()}
	if s.Session.ID = snap.ID(r.String()); s.Session.ID != "" {
		s.Session.Workspace, s.Session.Began = r.String(), time.Unix(0, r.Int())
		for range r.Count(1) {
			s.Session.Command = append(s.Session.Command, r.String())
		}
	}
	s.Step = snap.Step{Prompt: r.String(), Tool: r.String(), Call: r.String(), Number: int(r.Int()), Continues: r.Bool(), Missed: int(r.Int())}
	s.Roots = make([]snap.Root, r.Count(minRootSize))
	for i := range s.Roots {
		root := &s.Roots[i]
		root.Path, root.Role = r.String(), snap.Role(r.String())
		if len(root.Path) > maxRootPath {
			r.Fail()
		}
		root.Parts = make([]snap.Part, r.Count(minPartSize))
		for j := range root.Parts {
			part := &root.Parts[j]
			part.Path, part.Backend, part.Mount, part.Ref = root.Path+r.String(), snap.BackendName(r.String()), r.Bool(), r.String()
			r.Digest(&part.Digest)
			part.Totals, part.Gone, part.Fallback = r.Totals(), r.Int(), r.String()
		}
		if len(root.Parts) == 0 || root.Path == "" || root.Path[0] != '/' {
			r.Fail()
		}
	}
	decodeExtensions(r, s)
}
