package snap

import (
	"slices"
	"time"
)

// An ID names a snapshot or a session. It is lower-case letters only, so it
// never reads as a time.
type ID string

// A Trigger says why a snapshot was taken.
type Trigger string

// The triggers.
const (
	Manual        Trigger = "manual"
	SessionStart  Trigger = "session-start"
	Checkpoint    Trigger = "checkpoint"
	SessionEnd    Trigger = "session-end"
	Schedule      Trigger = "schedule"
	BeforeRestore Trigger = "before-restore"
)

// A BackendName says what holds a part.
type BackendName string

// The backends. Reflink and Copy are both the portable store.
const (
	ZFS     BackendName = "zfs"
	Btrfs   BackendName = "btrfs"
	Reflink BackendName = "reflink"
	Copy    BackendName = "copy"
)

// A Role says why a directory is a root.
type Role string

// The roles. GitCommon is the repository behind a linked worktree, and Extra
// any other directory that the user named. Linked is a directory that a symlink in
// the workspace leads to. Named is a path, of any kind, that a tool call was about
// to change. In a session's start it is as the first such call found it.
const (
	Workspace Role = "workspace"
	Home      Role = "home"
	GitCommon Role = "git-common"
	Extra     Role = "extra"
	Linked    Role = "linked"
	Named     Role = "named"
)

// A Snapshot is one moment over one or more roots.
type Snapshot struct {
	ID      ID
	Time    time.Time
	Trigger Trigger
	Label   string
	Pinned  bool
	// Session is zero outside a session.
	Session Session
	// Step describes what was about to happen when a checkpoint was taken.
	Step  Step
	Roots []Root
	// Began is when its capture began. It is zero in older records.
	Began time.Time
	// Named are the paths that tool calls named from this snapshot until the
	// session's next: all that the step's own calls named, and those outside the
	// workspace of calls that changed nothing in it. They are absolute, and may
	// hold the wildcards of path.Match.
	Named []string
	// Reversal is zero unless this is the safety snapshot of a restore.
	Reversal Reversal
	// Ending is zero unless this is a session's end.
	Ending Ending
	// Moves are those that the record has been through, in order. All its other
	// paths are the new ones.
	Moves []Move
	// Forgotten are paths that were absent from it when they were forgotten. They count
	// as excluded, so that no restore removes what is there now.
	Forgotten []string
	// SavedLate are the paths that a session's start holds as they were a little after its
	// command had started, and that had changed in between.
	SavedLate []string
	// Receipt is zero unless this is a vault's record.
	Receipt Receipt
	// Pulled is when it last came back from a vault, or zero.
	Pulled time.Time
}

// An Ending is what was unusual about the end of a session.
type Ending struct {
	// Killed says that wrap had been killed, so that no summary was shown.
	Killed bool
	// Outlived says that a process that the session had started was still running.
	Outlived bool
}

// A ReversalKind names a command that takes something back.
type ReversalKind string

// The commands that take something back.
const (
	ByRestore ReversalKind = "restore"
	ByUndo    ReversalKind = "undo"
	ByRedo    ReversalKind = "redo"
)

// A Reversal says which command made a safety snapshot, and what that took back.
type Reversal struct {
	Kind ReversalKind
	// Source is the snapshot that it went back to.
	Source ID
	// Undone are the sessions and steps that an undo was of.
	Undone []ID
	// Partial is set if only some of their paths or hunks were taken back, and
	// Hunks if the latter.
	Partial, Hunks bool
	// AgentOnly is set if what changed between tool calls was kept.
	AgentOnly bool
	// Finished is when the last file had been written, by the system's clock. It
	// is zero if the command was cut off.
	Finished time.Time
}

// A Session is one wrapped command. Each of its snapshots carries it, so it
// lasts for as long as any of them does.
type Session struct {
	ID        ID
	Workspace string
	Command   []string
	Began     time.Time
}

// A Step is the cause of what changed from one snapshot of a session to the
// next. It is zero where no agent's hook reported one.
type Step struct {
	// Prompt is the user's request, Tool the agent's name for the tool that it
	// called, and Call the command or path that it gave to that tool.
	Prompt, Tool, Call string
	// Number is the snapshot's place in its session, from 0 for the start.
	Number int
	// Continues marks a checkpoint that was taken in the course of a step.
	Continues bool
	// Missed counts the calls in this step that ran with no checkpoint before them.
	Missed int
	// Hooked says that a hook reports the session's calls, so that in a step with
	// no Tool the agent was not at work.
	Hooked bool
	// PromptNumber counts the session's prompts up to this step's, from 1. It is
	// zero in older records.
	PromptNumber int
	// Dir is the directory that the call was made in, if the agent said.
	Dir string
	// OnlyNamed marks a step of editing tools whose end was never reported. It may
	// have lasted long, but they can have written only the files that they named.
	OnlyNamed bool
	// Irreversible names the step's commands that reach where no snapshot does, such as
	// "git push --force", with ", " between them. A session's end has those of all of it.
	Irreversible string
}

// A Root is one protected directory in a snapshot.
type Root struct {
	Path string
	Role Role
	// Parts[0] is at Path. The others are below it, outer before inner.
	Parts []Part
	// Identity is that of the directory. It is zero if there was none, and in older records.
	Identity Identity
}

// A Part is as much of a root as lies in one filesystem, subvolume or dataset.
type Part struct {
	Path    string
	Backend BackendName
	// Mount is set if Path was a mount point.
	Mount bool
	// Ref is the backend's own note of how to open the part.
	Ref string
	// Digest is equal for two captures of a path only if nothing changed.
	Digest Digest
	Totals Totals
	// Gone counts the files that the last recorded capture of this path held and
	// this one does not. It is zero where a backend cannot tell.
	Gone int64
	// Fallback says why no better backend was used, if this filesystem has one.
	Fallback string
	// Origin is the path that it was captured at, if it has ever been moved.
	Origin string
	// Renames apply to the whole root, and are set only in its first part.
	Renames Renames
}

// Root returns the innermost root that path is within, or nil.
func (s *Snapshot) Root(path string) *Root {
	var best *Root
	for i := range s.Roots {
		if r := &s.Roots[i]; Within(path, r.Path) && (best == nil || len(r.Path) > len(best.Path)) {
			best = r
		}
	}
	return best
}

// Totals adds up the root's parts. They are counted only if every part is.
func (r *Root) Totals() Totals {
	sum := Totals{Counted: true}
	for i := range r.Parts {
		sum.merge(r.Parts[i].Totals)
		sum.Counted = sum.Counted && r.Parts[i].Totals.Counted
	}
	return sum
}

// Same reports whether nothing changed between two captures of a root.
func (r *Root) Same(o *Root) bool {
	return slices.EqualFunc(r.Parts, o.Parts, func(a, b Part) bool {
		return a.Path == b.Path && a.Digest.Known() && a.Digest == b.Digest
	})
}
