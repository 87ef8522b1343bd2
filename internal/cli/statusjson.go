package cli

import (
	"time"

	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/report"
	"github.com/snapguard/snapguard/snap"
)

type statusJSON struct {
	Roots    []rootStatusJSON `json:"roots"`
	Sessions []snap.ID        `json:"live_sessions"`
	Daemon   bool             `json:"daemon"`
	Store    storeStatusJSON  `json:"store"`
}

type rootStatusJSON struct {
	report.Path
	Role snap.Role `json:"role"`
	// Protected says that there is a snapshot that holds the root and can be read.
	Protected bool             `json:"protected"`
	Gone      bool             `json:"gone,omitempty"`
	Last      *snapshotBrief   `json:"last_snapshot,omitempty"`
	Checked   time.Time        `json:"last_success,omitzero"`
	Files     *int64           `json:"files,omitempty"`
	Bytes     *int64           `json:"bytes,omitempty"`
	Parts     []partStatusJSON `json:"parts"`
	Uncovered []sizedPathJSON  `json:"uncovered"`
	Totals    []gapTotalJSON   `json:"uncovered_totals"`
	Newest    int64            `json:"stored_bytes"`
	History   int64            `json:"history_bytes"`
	Largest   []sizedPathJSON  `json:"largest"`
	Deletion  *deletionJSON    `json:"mass_deletion,omitempty"`
}

type partStatusJSON struct {
	report.Path
	Backend  snap.BackendName `json:"backend"`
	Fallback string           `json:"fallback,omitempty"`
}

type sizedPathJSON struct {
	report.Path
	Reason snap.Reason `json:"reason,omitempty"`
	Size   int64       `json:"size,omitempty"`
}

type gapTotalJSON struct {
	Reason snap.Reason `json:"reason"`
	Paths  int         `json:"paths"`
	Bytes  int64       `json:"bytes"`
}

type deletionJSON struct {
	Before snap.ID `json:"last_good"`
	Files  int64   `json:"files"`
}

type storeStatusJSON struct {
	report.Path
	Exists bool `json:"exists"`
	*storeFactsJSON
}

type storeFactsJSON struct {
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

func newStatusJSON(g *guard.Guard, st *guard.Status) statusJSON {
	out := statusJSON{Roots: []rootStatusJSON{}, Sessions: []snap.ID{}, Daemon: st.Daemon}
	for i := range st.Roots {
		out.Roots = append(out.Roots, newRootStatusJSON(&st.Roots[i]))
	}
	for _, session := range st.Live {
		out.Sessions = append(out.Sessions, session.ID)
	}
	out.Store = storeStatusJSON{Path: report.NewPath(g.Store), Exists: st.Store != nil}
	if s := st.Store; s != nil {
		out.Store.storeFactsJSON = &storeFactsJSON{
			s.Used, s.Fixed, s.Budget, s.Free, s.Floor, s.Sealed, s.Snapshots, s.Pinned, s.Expired, s.Verified.UTC(), s.VerifyFailed,
		}
	}
	return out
}

func newRootStatusJSON(r *guard.RootStatus) rootStatusJSON {
	out := rootStatusJSON{
		Path: report.NewPath(r.Path), Role: r.Role, Gone: r.Gone, Checked: r.Checked.UTC(), Newest: r.Newest, History: r.History,
		Parts: []partStatusJSON{}, Uncovered: []sizedPathJSON{}, Totals: []gapTotalJSON{}, Largest: []sizedPathJSON{},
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
		out.Parts = append(out.Parts, partStatusJSON{report.NewPath(part.Path), part.Backend, part.Fallback})
	}
	for _, gap := range r.Gaps {
		out.Uncovered = append(out.Uncovered, sizedPathJSON{report.NewPath(gap.Path), gap.Reason, gap.Size})
	}
	for _, group := range groupGaps(r.Gaps) {
		out.Totals = append(out.Totals, gapTotalJSON{group.reason, len(group.gaps), group.bytes})
	}
	for _, share := range r.Largest {
		out.Largest = append(out.Largest, sizedPathJSON{Path: report.NewPath(share.Path), Size: share.Bytes})
	}
	if r.Deletion != nil {
		out.Deletion = &deletionJSON{r.Deletion.Before, r.Deletion.Files}
	}
	return out
}
