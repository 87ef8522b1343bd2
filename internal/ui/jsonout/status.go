package jsonout

import (
	"io"
	"slices"
	"time"

	"github.com/snapguard/snapguard/internal/doctor"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/snap"
)

type statusObject struct {
	Roots    []rootStatusObject `json:"roots"`
	Sessions []snap.ID          `json:"live_sessions"`
	Daemon   bool               `json:"daemon"`
	// DaemonState says whether a daemon that is running does its work.
	DaemonState repo.DaemonState  `json:"daemon_state"`
	Store       storeStatusObject `json:"store"`
	Verdict     judgedObject      `json:"verdict"`
	// Vault is left out if the user has none.
	Vault *vaultSummaryObject `json:"vault,omitempty"`
	// Faults are the findings behind the verdict.
	Faults []findingObject `json:"faults"`
}

type rootStatusObject struct {
	pathFields
	Role snap.Role `json:"role"`
	// Protected says that there is a snapshot that holds the root and can be read.
	Protected bool               `json:"protected"`
	Scheduled bool               `json:"scheduled"`
	Gone      bool               `json:"gone,omitempty"`
	Last      *briefSnapshot     `json:"last_snapshot,omitempty"`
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
	partObject
	Fallback string `json:"fallback,omitempty"`
}

type sizedPathObject struct {
	pathFields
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
	pathFields
	Exists bool `json:"exists"`
	// These fields are left out if there is no store.
	*storeFields
}

type storeFields struct {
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

// Status writes what is protected by the store in storeDir, and at what cost.
func Status(w io.Writer, storeDir string, st *doctor.Status, findings []text.Finding) error {
	faults := slices.DeleteFunc(slices.Clone(findings), func(f text.Finding) bool { return !f.IsFault() })
	return write(w, statusObject{
		Roots:       listOf(st.Roots, newRootStatus),
		Sessions:    listOf(st.Live, func(s snap.Session) snap.ID { return s.ID }),
		Daemon:      st.Daemon.State != repo.NoDaemon,
		DaemonState: st.Daemon.State,
		Store:       newStoreStatus(storeDir, st.Store),
		Vault:       newVaultSummary(st.Vault),
		Verdict:     newVerdict(text.FactsOf(faults)),
		Faults:      listOf(faults, newFinding),
	})
}

func newStoreStatus(storeDir string, s *doctor.StoreStatus) storeStatusObject {
	object := storeStatusObject{pathFields: newPath(storeDir), Exists: s != nil}
	if s != nil {
		object.storeFields = &storeFields{
			Used: s.Used, Fixed: s.Fixed, Budget: s.Budget, Free: s.Free, Floor: s.Floor, Sealed: s.Sealed,
			Snapshots: s.Snapshots, Pinned: s.Pinned, Expired: s.Expired, Verified: s.Verified.UTC(), VerifyFailed: s.VerifyFailed,
		}
	}
	return object
}

func newRootStatus(r doctor.RootStatus) rootStatusObject {
	object := rootStatusObject{
		pathFields: newPath(r.Path), Role: r.Role, Gone: r.Gone, Scheduled: r.Scheduled, Checked: r.Checked.UTC(), Newest: r.Newest, History: r.History,
		Parts: []partStatusObject{}, Uncovered: []sizedPathObject{}, Totals: []gapTotalObject{}, Largest: []sizedPathObject{},
	}
	if r.Around != nil {
		object.Protected = true
		object.Last = new(newBriefSnapshot(*r.Around))
	}
	if r.Last == nil {
		return object
	}
	object.Protected = r.Problem == nil
	object.Last = new(newBriefSnapshot(*r.Last))
	totals := r.Root.Totals()
	if totals.Counted {
		object.Files, object.Bytes = &totals.Files, &totals.Bytes
	}
	for _, part := range r.Root.Parts {
		object.Parts = append(object.Parts, partStatusObject{partObject: newPart(part), Fallback: part.Fallback})
	}
	for _, gap := range r.Gaps {
		object.Uncovered = append(object.Uncovered, sizedPathObject{pathFields: newPath(gap.Path), Reason: gap.Reason, Size: gap.Size})
	}
	for _, group := range report.GroupGaps(r.Gaps) {
		object.Totals = append(object.Totals, gapTotalObject{Reason: group.Reason, Paths: len(group.Gaps), Bytes: group.Bytes})
	}
	for _, share := range r.Largest {
		object.Largest = append(object.Largest, sizedPathObject{pathFields: newPath(share.Path), Size: share.Bytes})
	}
	if r.Deletion != nil {
		object.Deletion = &deletionObject{Before: r.Deletion.Before, Files: r.Deletion.Files}
	}
	return object
}

type vaultSummaryObject struct {
	Address   string `json:"address"`
	Reachable bool   `json:"reachable"`
	// These fields are left out if it cannot be reached.
	*vaultSummaryFields
}

type vaultSummaryFields struct {
	Snapshots int       `json:"snapshots"`
	Until     time.Time `json:"until,omitzero"`
	Used      int64     `json:"used_bytes"`
	Room      int64     `json:"room_bytes"`
	Unsent    int       `json:"unsent"`
	Lost      int       `json:"lost"`
}

func newVaultSummary(v *doctor.VaultStatus) *vaultSummaryObject {
	if v == nil {
		return nil
	}
	object := &vaultSummaryObject{Address: v.Address.String(), Reachable: v.Status != nil}
	if object.Reachable {
		object.vaultSummaryFields = &vaultSummaryFields{
			Snapshots: len(v.Held), Until: v.Until().UTC(), Used: v.Used, Room: v.Room, Unsent: len(v.Unsent), Lost: len(v.Lost),
		}
	}
	return object
}
