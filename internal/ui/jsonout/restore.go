package jsonout

import (
	"io"

	"github.com/snapguard/snapguard/internal/revert"
	"github.com/snapguard/snapguard/restore"
	"github.com/snapguard/snapguard/snap"
)

type restoreObject struct {
	Source  snap.ID       `json:"source"`
	Safety  snap.ID       `json:"safety,omitempty"`
	DryRun  bool          `json:"dry_run"`
	Written []restoreItem `json:"written"`
	Removed []restoreItem `json:"removed"`
	Skipped []restoreItem `json:"skipped"`
}

type restoreItem struct {
	pathFields
	Reason  snap.Reason `json:"reason,omitempty"`
	Message string      `json:"message,omitempty"`
}

// Restore writes what a restore or an undo did or, in a dry run, would do.
// explain gives the message for each reason.
func Restore(w io.Writer, r *revert.Plan, done restore.Report, dryRun bool, explain func(snap.Reason) string) error {
	newItem := func(item restore.Item) restoreItem {
		return restoreItem{pathFields: newPath(item.Path), Reason: item.Reason, Message: explain(item.Reason)}
	}
	return write(w, restoreObject{
		Source: r.Source.Snapshot.ID, Safety: r.Safety, DryRun: dryRun,
		Written: listOf(done.Written, newItem), Removed: listOf(done.Removed, newItem), Skipped: listOf(done.Skipped, newItem),
	})
}
