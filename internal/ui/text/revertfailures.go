package text

import (
	"fmt"

	"github.com/snapguard/snapguard/internal/revert"
	"github.com/snapguard/snapguard/snap"
)

func (p Page) revertFailure(err error) *Failure {
	switch e := err.(type) { //nolint:errorlint // reword unwraps.
	case *revert.DamagedSourceError:
		return failure(Damaged, "%s: snapshot %s has lost %s, such as %s. Nothing was changed.\n  Restore all the rest with --force, or find a sound snapshot with: %s",
			snap.ErrDamaged, e.Source, count(e.Paths, "path"), p.path(e.First), p.command("verify"))
	case *revert.OwnersUnknownError:
		cause := fmt.Sprintf("%s, so there is no telling whose the changes in %s are", snap.ErrDamaged, p.path(e.Root))
		if e.Forced {
			return failure(Damaged, "%s; all of them are taken back", cause)
		}
		return failure(Damaged, "%s. Nothing was changed.\n  Take back all that can be read with --force, or see what is damaged with: %s", cause, p.command("verify"))
	case *revert.NotSavedError:
		return failure(NotCovered, "snapshot %s holds only what a restore touched, and %s is not part of that.\n  See which snapshots hold it with: %s",
			e.Safety, p.path(e.Path), p.command("log").Paths(e.Path))
	case *revert.EndNotCoveredError:
		return failure(NotCovered, "snapshot %s does not cover %s, so what changed there is not known.\n  Go back instead with: %s",
			e.Span.To.ID, p.path(e.Root), p.restoreCommand(e.Span.From.ID, e.Scope))
	case *revert.BadDestinationError:
		if e.NotADirectory {
			return failure(Usage, "--to takes a directory, and %s is not one; name a new directory", p.path(e.Path))
		}
		return failure(Usage, "--to cannot be %s; name a new directory", p.path(e.Path))
	case *revert.ThroughSymlinkError:
		return failure(BadWorkspace, "%s now leads through a symlink to %s, and a restore follows none.\n"+
			"  Restore the directory that it replaced, or write the files elsewhere with --to", p.path(e.Dir), p.path(e.Target))
	case *revert.UnmountedError:
		return failure(BadWorkspace, "a filesystem was mounted on %s, and is not now.\n"+
			"  Mount it again, write the files elsewhere with --to, or write them there all the same with --force", p.path(e.Path))
	case *revert.SourceDroppedError:
		return failure(NotFound, "snapshot %s has been dropped meanwhile. Nothing was changed.\n  See what is left with: %s", e.Snapshot, p.command("list"))
	case *revert.SourceChangedError:
		return failure(Busy, "snapshot %s has been completed meanwhile. Nothing was changed; run the same command again", e.Snapshot)
	case *revert.NothingToRedoError:
		return failure(NotFound, "there is nothing to redo in %s, according to the store %s.\n  See what was undone with: %s",
			p.scope(e.Scope), p.path(p.Store), p.command("list"))
	case *revert.UnfinishedError:
		return failure(Failed, "the last undo or restore is not known to have finished, so redo cannot tell what you have changed since. Nothing was changed.\n"+
			"  Run it again to finish it, or put back all that it saved with: %s", p.command("restore").ID(e.Safety.ID))
	case *revert.DetachedError:
		return failure(Failed, "the copy gets no %s, since git would follow it to the original", p.path(e.Path))
	case *revert.OutsideUnknownError:
		return failure(Failed, "could not look for damage outside the workspace: %s", p.Cause(e.Err))
	case *revert.UnknownRestoresError:
		return failure(Failed, "cannot tell whether an earlier restore was cut off: %s", e.Err)
	}
	return nil
}
