package cli

import (
	"time"

	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/snap"
)

type statusObject struct {
	Roots    []rootStatusObject `json:"roots"`
	Sessions []snap.ID          `json:"live_sessions"`
	Daemon   bool               `json:"daemon"`
	Store    storeStatusObject  `json:"store"`
}

type rootStatusObject struct {
	report.Path
	Role snap.Role `json:"role"`
	// Protected says that there is a snapshot that holds the root and can be read.
	Protected bool               `json:"protected"`
	Gone      bool               `json:"gone,omitempty"`
	Last      *snapshotBrief     `json:"last_snapshot,omitempty"`
	Checked   time.Time          `json:"last_success,omitzero"`
	Files     *int64             `json:"files,omitempty"`
	Bytes     *int64             `json:"bytes,omitempty"`
	Parts     []partStatusObject `json:"parts"`
	Uncovered []sizedPathObject  `json:"uncovered"`
	Totals    []gapTotalObject   `json:"uncovered_totals"`
	Newest    int64              `json:"stored_bytes"`
	History   int64              `json:"history_bytes"`
	Largest   []sizedPathObject  `json:"largest"`
	Deletion  *deletionObject    `json:"mass_deletion,omitempty"`
}

type partStatusObject struct {
	report.Path
	Backend  snap.BackendName `json:"backend"`
	Fallback string           `json:"fallback,omitempty"`
}

type sizedPathObject struct {
	report.Path
	Reason snap.Reason `json:"reason,omitempty"`
	Size   int64       `json:"size,omitempty"`
}

type gapTotalObject struct {
	Reason snap.Reason `json:"reason"`
	Paths  int         `json:"paths"`
	Bytes  int64       `json:"bytes"`
}

type deletionObject struct {
	Before snap.ID `json:"last_good"`
	Files  int64   `json:"files"`
}

type storeStatusObject struct {
	report.Path
	Exists bool `json:"exists"`
	*storeFactsObject
}

type storeFactsObject struct {
	Used         int64     `json:"bytes"`
	Fixed        int64     `json:"fixed_bytes"`
	Budget       int64     `json:"budget_bytes"`
	Free         int64     `json:"free_bytes"`
	Floor        int64     `json:"min_free_bytes"`
	Sealed       bool      `json:"sealed"`
	Snapshots    int       `json:"snapshots"`
	Pinned       int       `json:"pinned"`
	Expired      int       `json:"expired"`
	Verified     time.Time `json:"last_verify,omitzero"`
	VerifyFailed bool      `json:"verify_failed,omitempty"`
}

func newStatusObject(g *guard.Guard, st *guard.Status) statusObject {
	out := statusObject{Roots: []rootStatusObject{}, Sessions: []snap.ID{}, Daemon: st.Daemon}
	for i := range st.Roots {
		out.Roots = append(out.Roots, newRootStatusObject(&st.Roots[i]))
	}
	for _, session := range st.Live {
		out.Sessions = append(out.Sessions, session.ID)
	}
	out.Store = storeStatusObject{Path: report.NewPath(g.Store), Exists: st.Store != nil}
	if s := st.Store; s != nil {
		out.Store.storeFactsObject = &storeFactsObject{
			s.Used, s.Fixed, s.Budget, s.Free, s.Floor, s.Sealed, s.Snapshots, s.Pinned, s.Expired, s.Verified.UTC(), s.VerifyFailed,
		}
	}
	return out
}

func newRootStatusObject(r *guard.RootStatus) rootStatusObject {
	out := rootStatusObject{
		Path: report.NewPath(r.Path), Role: r.Role, Gone: r.Gone, Checked: r.Checked.UTC(), Newest: r.Newest, History: r.History,
		Parts: []partStatusObject{}, Uncovered: []sizedPathObject{}, Totals: []gapTotalObject{}, Largest: []sizedPathObject{},
	}
	if r.Around != nil {
		out.Protected, out.Last = true, new(briefOf(r.Around))
	}
	if r.Last == nil {
		return out
	}
	out.Protected, out.Last = r.Problem == nil, new(briefOf(r.Last))
	if totals := r.Root.Totals(); totals.Counted {
		out.Files, out.Bytes = &totals.Files, &totals.Bytes
	}
	for _, part := range r.Root.Parts {
		out.Parts = append(out.Parts, partStatusObject{report.NewPath(part.Path), part.Backend, part.Fallback})
	}
	for _, gap := range r.Gaps {
		out.Uncovered = append(out.Uncovered, sizedPathObject{report.NewPath(gap.Path), gap.Reason, gap.Size})
	}
	for _, group := range groupGaps(r.Gaps) {
		out.Totals = append(out.Totals, gapTotalObject{group.reason, len(group.gaps), group.bytes})
	}
	for _, share := range r.Largest {
		out.Largest = append(out.Largest, sizedPathObject{Path: report.NewPath(share.Path), Size: share.Bytes})
	}
	if r.Deletion != nil {
		out.Deletion = &deletionObject{r.Deletion.Before, r.Deletion.Files}
	}
	return out
}
