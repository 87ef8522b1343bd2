package text

// These are the words for the errors and warnings of each package. Each function
// returns nil for an error of another package. A warning has the code Failed.

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/snapguard/snapguard/internal/capture"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/storage/store"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/upkeep"
	"github.com/snapguard/snapguard/snap"
)

func (p Page) repoFailure(err error) *Failure {
	storeDir := p.path(p.Store)
	switch e := err.(type) { //nolint:errorlint // reword unwraps.
	case *repo.UnusableError:
		if errors.Is(e, store.ErrNewer) {
			return failure(NewerStore, "%s", e.Err)
		}
		return failure(BadStore, "%s", e.Err)
	case *repo.UnwritableError:
		return failure(BadStore, "cannot write to the store %s, or read all of it: %s\n  Make it readable and writable, or name another with --store", storeDir, p.Cause(e.Err))
	case *repo.CreateError:
		return failure(BadStore, "cannot keep the store in %s: %s\n  Name a directory that is yours, and new or empty, with --store or SNAPGUARD_STORE",
			storeDir, e.Err)
	case *repo.GoneError:
		return failure(BadStore, "the store %s has been moved or removed.\n  If it was moved, move it back, or name its new place with --store", storeDir)
	case *repo.CatalogGoneError:
		return failure(Damaged, "%s, so no snapshot in %s can be found.\n  Salvage what the store still holds with: %s", e, storeDir, p.command("verify"))
	case *repo.LostRecordsError:
		return failure(Failed, "%s lost to damage in the store; run %s", count(e.Count, "snapshot record"), p.command("verify"))
	case *repo.UnverifiedLossError:
		return failure(Damaged, "some records in the store are damaged, so nothing is deleted; run %s", p.command("verify"))
	case *repo.UnlistableError:
		return failure(Damaged, "%s in %s, so no stored data is deleted.\n  See what is affected with: %s\n  If it is gone for good: %s",
			snap.ErrDamaged, count(len(e.Snapshots), "snapshot"), p.command("verify"), p.deleteCommand(e.Snapshots))
	case *repo.NeverHeldError:
		return failure(NotFound, "%s is in no snapshot, so nothing was forgotten.\n  Look for it with: %s", p.path(e.Path), p.command("find", filepath.Base(e.Path)))
	case *repo.DroppedError:
		return failure(NotFound, "snapshot %s has just been dropped; %s shows those that are left", e.Snapshot, p.command("list"))
	case *repo.DaemonRunningError:
		return failure(Busy, "a daemon is already running on the store %s (process %d); one is enough, so stop that one first if you want another",
			storeDir, e.PID)
	case *repo.InUseError:
		if e.Daemon {
			return failure(Busy, "the daemon (process %d) is using the store, so nothing was removed.\n  Stop it first, with %s, or with %s",
				e.DaemonPID, p.command("setup", "--remove"), p.command("service", "uninstall"))
		}
		return failure(Busy, "the store is in use by %s, so nothing was removed; try again when none is running", count(e.Sessions, "session"))
	case *repo.UseUnknownError:
		return failure(BadStore, "cannot tell whether the store is in use, so nothing was removed: %s", e.Err)
	case *repo.NativeLeftError:
		return failure(Failed, "%s\n  The store stays until its native snapshots are gone; %s says how, then run %s again",
			e.Err, p.command("doctor"), p.command("purge"))
	case *repo.LockWaitError:
		return failure(Failed, "%s", e.Notice)
	case *repo.ReadUnlockedError:
		return failure(Failed, "%s; reading goes on without that lock", e.Busy.Who())
	}
	return nil
}

func (p Page) historyFailure(err error) *Failure {
	storeDir, list := p.path(p.Store), p.command("list")
	switch e := err.(type) { //nolint:errorlint // reword unwraps.
	case *history.DifferentSessionsError:
		return failure(Usage, "those are of two sessions, %s and %s; undo one after the other, the later one first", e.First, e.Second)
	case *history.NoPromptError:
		return failure(NotFound, "no prompt of session %s is known to have changed the workspace; a hook reports prompts.\n  See its steps with: %s",
			e.Session, p.command("list").ID(e.Session))
	case *history.NowError:
		return failure(Usage, "now is not a snapshot; name an earlier moment, such as 5m-ago or start")
	case *history.NoSnapshotError:
		return failure(NotCovered, "there is no snapshot of %s in %s.\n  %s", p.scope(e.Scope), storeDir, p.noSnapshotHint(e))
	case *history.NoneSoOldError:
		return failure(NotFound, "no snapshot of %s is as old as %s; the oldest is %s (%s).\n  Go back to it with: %s",
			p.scope(e.Scope), textfmt.Quote(e.When.Typed), e.Oldest.ID, textfmt.Moment(e.Oldest.Time, p.Now), p.restoreCommand(e.Oldest.ID, e.Scope))
	case *history.NoLabelError:
		return failure(NotFound, "no snapshot has the label %s in the store %s; %s shows those that there are", textfmt.Quote(e.Label), storeDir, list)
	case *history.NoIDError:
		if e.OfSession {
			return failure(NotFound, "no session in the store %s has the id %s; %s shows the ids", storeDir, textfmt.Quote(e.Prefix), list)
		}
		return failure(NotFound, "no snapshot or session has the id %s in the store %s; %s shows the ids, and a time looks like 5m-ago or 14:30",
			textfmt.Quote(e.Prefix), storeDir, list)
	case *history.AmbiguousIDError:
		return failure(Ambiguous, "%s could be %s; type more of the id", textfmt.Quote(e.Prefix), someIDs(e.IDs))
	case *history.NoSessionError:
		if e.Inside != nil {
			return failure(NotFound, "no session has run in %s itself, but session %s ran in %s.\n  Give its id, or run the command there; %s shows the sessions",
				p.scope(e.Scope), e.Inside.ID, p.path(e.Inside.Workspace), list)
		}
		return failure(NotFound, "no session has run in %s, according to the store %s.\n  Go back to a snapshot instead; %s shows them",
			p.scope(e.Scope), storeDir, list)
	case *history.NoEndError:
		if e.Step != "" {
			return failure(NotFound, "step %s has no end: session %s is still in it, or was killed.\n  See what has changed since it began with: %s",
				e.Step, e.Session, p.command("diff", "--step").ID(e.Step))
		}
		return failure(NotFound, "session %s has no end: it is still running, or it was killed; %s shows its checkpoints", e.Session, list)
	case *history.StartDroppedError:
		return failure(NotFound, "the start of session %s has been dropped; its oldest snapshot is %s", e.Session, e.Oldest)
	case *history.StepDroppedError:
		return failure(NotFound, "a snapshot of step %s has been dropped meanwhile; run %s again", e.Step, p.command("review"))
	case *history.NoStepError:
		return failure(NotFound, "no step begins with snapshot %s.\n  Go back to it with: %s", e.Snapshot, p.command("restore").ID(e.Snapshot))
	case *history.NotCoveredError:
		return failure(NotCovered, "snapshot %s is of %s, and does not cover %s.\n  Name the path that you mean, or change to its directory",
			e.Snapshot.ID, p.path(history.MainRoot(e.Snapshot).Path), p.path(e.Path))
	case *history.NothingInCommonError:
		return failure(NotCovered, "snapshots %s and %s have nothing in common there; %s shows what each is of", e.From, e.To, list)
	case *history.InStoreError:
		return failure(NotCovered, "%s is part of the store, which is never captured; check it with: %s", p.path(e.Path), p.command("verify"))
	case *history.NoSuchPathError:
		return failure(NotFound, "%s is neither in that snapshot nor on disk.\n  See when it existed with: %s", p.path(e.Path), p.command("log").Paths(e.Path))
	case *history.NeverSeenError:
		return failure(NotFound, "%s is in no snapshot, and not on disk; %s lists what has changed", p.path(e.Path), p.command("diff", "--full"))
	case *history.NoFileError:
		return p.noFile(e)
	case *history.LacksDirectoryError:
		return failure(NotCovered, "snapshot %s has no directory %s, so going back to it would remove all of that. Nothing was changed.\n  %s",
			e.Snapshot, p.path(e.Path), p.renamedHint())
	case *history.CutShortError:
		if e.Err == nil {
			return failure(NotFound, "the output is incomplete: snapshot %s was dropped while it was being read", e.Dropped)
		}
		cause := p.Explain(e.Err)
		return failure(cause.Code, "the output is incomplete: %s", cause)
	case *history.MergedStepError:
		return failure(Failed, "checkpoints after %s have been dropped, so its step also holds what changed later", e.Step)
	case *history.MissedCheckpointError:
		return failure(Failed, "a checkpoint was missed in step %s, so it may hold more than one call's changes", e.Step)
	case *history.PassedOverError:
		return failure(Failed, "snapshot %s is passed over: %s", e.Snapshot, p.Explain(e.Err))
	case *history.TornError:
		return failure(Failed, "%s was changing while it was captured, so these bytes may be a mix of two versions", p.path(e.Path))
	case *history.UnknownSessionsError:
		return failure(Failed, "cannot tell which sessions are running: %s", e.Err)
	}
	return nil
}

// NotAnID refuses a word where only the id of a session or a step will do.
func (p Page) NotAnID(typed string) error {
	return failure(Usage, "%s is not the id of a session or a step; %s shows the ids, and %s goes back to a time",
		textfmt.Quote(typed), p.command("list"), p.command("restore"))
}

// scope names what a command is about.
func (p Page) scope(scope history.Scope) string {
	shown := p.path(scope.Paths[0])
	if len(scope.Paths) > 1 {
		shown += " and " + count(len(scope.Paths)-1, "other path")
	}
	return shown
}

// restoreCommand returns the command that takes a scope back to a snapshot.
func (p Page) restoreCommand(id snap.ID, scope history.Scope) string {
	restore := p.command("restore").Words(p.Restraints...).ID(id)
	if scope.Named {
		restore = restore.Paths(scope.Paths...)
	}
	return restore.String()
}

func (p Page) noSnapshotHint(e *history.NoSnapshotError) string {
	switch {
	case e.Inside != "":
		return "There are snapshots of " + p.path(e.Inside) + "; name that path alone"
	case e.Covered:
		return p.renamedHint()
	case e.HasOthers:
		return "See what there are snapshots of with: " + p.command("status").String()
	default:
		return p.takeOneHint()
	}
}

func (p Page) takeOneHint() string { return "Take one with: " + p.command("snapshot").String() }

func (p Page) renamedHint() string {
	return "If it had another name then, find that with " + p.command("status").String() + ", and say so: " + p.command("moved", "OLD", "NEW").String()
}

func someIDs(ids []snap.ID) string {
	const most = 5
	var words []string
	for _, id := range ids[:min(len(ids), most)] {
		words = append(words, string(id))
	}
	return strings.Join(words, " or ")
}

func (p Page) noFile(e *history.NoFileError) *Failure {
	id, path := e.Snapshot.ID, p.path(e.Path)
	versions := fmt.Sprintf("See its versions with: %s", p.command("log").Paths(e.Path))
	switch {
	case e.Entry.Gap != 0:
		return failure(NotCovered, "snapshot %s does not cover %s (%s).\n  %s", id, path, e.Entry.Gap, versions)
	case e.Entry.Kind == snap.Absent:
		return failure(NotFound, "%s did not exist in snapshot %s (%s).\n  %s", path, id, textfmt.Moment(e.Snapshot.Time, p.Now), versions)
	default:
		return failure(Failed, "%s was not a regular file in snapshot %s.\n  Write it elsewhere with: %s",
			path, id, p.command("restore").ID(id).Paths(e.Path).Words("--to", "DIR"))
	}
}

var noCopyWords = map[upkeep.Copy]string{
	upkeep.BinaryCopy: "the store has no copy of snapguard",
	upkeep.ConfigCopy: "the store has no copy of the configuration",
	upkeep.BothCopies: "the store's copies of snapguard and its configuration could not be renewed",
}

func (p Page) upkeepFailure(err error) *Failure {
	switch e := err.(type) { //nolint:errorlint // reword unwraps.
	case *upkeep.LostRulesError:
		return failure(BadConfig, "%s is gone, so the places that it named are NOT protected, and what it excluded is captured.\n"+
			"  The store has a copy, %s. For the defaults, write an empty file instead", p.path(e.Path), p.path(e.Copy))
	case *upkeep.NoConfigError:
		return failure(BadConfig, "%s is missing or faulty, and the store has no good copy of it, so no snapshot is dropped.\n"+
			"  Write that file; an empty one means the defaults", p.path(e.Path))
	case *upkeep.UnknownSessionsError:
		return failure(BadStore, "cannot tell which sessions are running, so no snapshot is dropped: %s", e.Err)
	case *upkeep.UnknownRestoresError:
		return failure(BadStore, "cannot tell which restores are unfinished, so no snapshot is dropped: %s", e.Err)
	case *upkeep.HeldError:
		if e.Hold == snap.HeldPinned {
			return failure(Pinned, "snapshot %s is pinned, so nothing was deleted.\n  Release it first with: %s", e.Snapshot, p.command("unpin").ID(e.Snapshot))
		}
		return failure(Busy, "snapshot %s belongs to a session that is running, so nothing was deleted; try again when it has ended", e.Snapshot)
	case *upkeep.NoRoomError:
		return p.noRoom(e)
	case *upkeep.NoRoomMadeError:
		return failure(Failed, "no room could be made in the store: %s", p.Cause(e.Err))
	case *upkeep.NotRepackedError:
		return failure(Failed, "the store could not all be packed tighter: %s", p.Explain(e.Err).Message)
	case *upkeep.NoCopyError:
		return failure(Failed, "%s: %s", noCopyWords[e.Copy], p.Cause(e.Err))
	case *upkeep.NoHookCopyError:
		return failure(NoSpace, "the hook needs a copy of snapguard in the store: %s", p.Cause(e.Err))
	}
	return nil
}

func (p Page) captureFailure(err error) *Failure {
	switch e := err.(type) { //nolint:errorlint // reword unwraps.
	case *capture.SystemDirError:
		return failure(BadWorkspace, "%s is a system directory, not a workspace; change to your project's directory, or name it with -C", p.path(e.Path))
	case *capture.InStoreError:
		return failure(BadWorkspace, "%s is part of the store, which is never captured; change to your project's directory, or name another store with --store",
			p.path(e.Path))
	case *capture.MissingDirError:
		return failure(NotFound, "%s does not exist; %s shows what can be restored", p.path(e.Path), p.command("list"))
	case *capture.UnreadableDirError:
		return failure(BadWorkspace, "%s cannot be captured: %s; name a directory that you can read", p.path(e.Path), e.Err)
	case *capture.BadRootError:
		return failure(Failed, "a place in the configuration is not protected: %s", p.Cause(e.Err))
	case *capture.NoHomeError:
		return failure(Failed, "HOME names no directory of your own, so no home is protected")
	case *capture.UnprotectedError:
		return failure(Failed, "%s is NOT protected: %s", p.path(e.Path), p.Explain(e.Err))
	case *capture.NotSavedError:
		return failure(Failed, "%s", p.notSaved(e.Gaps))
	case *capture.TooManyLinksError:
		return failure(Failed, "the workspace links to more than %d directories, so %s and any others are NOT protected; add their parent to roots in the configuration",
			e.Limit, p.path(e.Path))
	case *capture.ThinnedError:
		return failure(Failed, "%s", p.Thinned(e.Thinned))
	case *capture.TooManyToHoldError:
		return tooManyToHold(e)
	case *capture.FillError:
		return failure(Failed, "the capture of home stopped: %s", p.Explain(e.Err))
	}
	return nil
}
