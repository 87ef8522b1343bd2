package jsonout

import (
	"io"

	"github.com/snapguard/snapguard/internal/gitundo"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/revert"
	"github.com/snapguard/snapguard/internal/ui/text"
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
	Verdict judgedObject  `json:"verdict"`
	*undoFields
}

type restoreItem struct {
	pathFields
	Reason  snap.Reason `json:"reason,omitempty"`
	Message string      `json:"message,omitempty"`
}

// undoFields are those that only an undo has.
type undoFields struct {
	Merged       []mergedObject       `json:"merged"`
	Marked       []pathFields         `json:"marked"`
	Kept         []keptObject         `json:"kept"`
	BetweenCalls []pathFields         `json:"between_calls"`
	Left         []pathFields         `json:"left"`
	Git          []gitObject          `json:"git"`
	Irreversible []irreversibleObject `json:"irreversible,omitempty"`
}

type mergedObject struct {
	pathFields
	OldPath       string `json:"old_path,omitempty"`
	OldPathBase64 []byte `json:"old_path_base64,omitempty"`
}

type keptObject struct {
	pathFields
	Session snap.ID `json:"session,omitempty"`
}

type gitObject struct {
	Repository string `json:"repository"`
	Kind       string `json:"kind"`
	Name       string `json:"name,omitempty"`
	Worktree   string `json:"worktree,omitempty"`
	Changes    bool   `json:"changes"`
	From       string `json:"from,omitempty"`
	To         string `json:"to,omitempty"`
	Message    string `json:"message"`
}

var gitKinds = map[gitundo.Kind]string{
	gitundo.Worktree: "worktree", gitundo.Ref: "ref", gitundo.Head: "head",
	gitundo.Stash: "stash", gitundo.Index: "index", gitundo.Reflog: "reflog", gitundo.RefFormat: "ref-format",
}

// Restore writes what a restore, an undo or a redo did or, in a dry run, would do.
// The page words the messages.
func Restore(w io.Writer, r *revert.Plan, done restore.Report, dryRun bool, page text.Page) error {
	notes := r.Notes()
	newItem := func(item restore.Item) restoreItem {
		return restoreItem{pathFields: newPath(item.Path), Reason: item.Reason, Message: page.Skipped(item, notes)}
	}
	object := restoreObject{
		Source: r.Source.Snapshot.ID, Safety: r.Safety, DryRun: dryRun, Verdict: newVerdict(r.Facts()),
		Written: listOf(done.Written, newItem), Removed: listOf(done.Removed, newItem), Skipped: listOf(done.Skipped, newItem),
	}
	if r.Undone == nil {
		return write(w, object)
	}
	newMerged := func(path string) mergedObject {
		return mergedObject{newPath(path), notes.Followed[path], bytesIfNotUTF8(notes.Followed[path])}
	}
	object.undoFields = &undoFields{
		Merged: listOf(notes.Merged, newMerged), Marked: listOf(notes.Marked, newPath),
		BetweenCalls: listOf(notes.Unowned, newPath), Left: listOf(r.LeftOutside(), newPath),
		Irreversible: listOf(history.Irreversibles(r.Undone...), newIrreversible),
		Kept:         listOf(notes.Kept, func(kept revert.Kept) keptObject { return keptObject{newPath(kept.Path), kept.Session} }),
		Git: listOf(notes.Git, func(fact revert.GitFact) gitObject {
			return gitObject{
				Repository: fact.GitDir, Kind: gitKinds[fact.Kind], Name: fact.Name, Worktree: fact.WorkTree,
				Changes: fact.Changes, From: fact.Now.ID, To: fact.Next.ID, Message: page.GitFact(fact),
			}
		}),
	}
	return write(w, object)
}
