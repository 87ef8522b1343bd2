package text

// The labels of progress bars.
const (
	Comparing          = "Comparing"
	GivingSpaceBack    = "Giving space back"
	MakingAPlan        = "Making a plan"
	MeasuringTheStore  = "Measuring the store"
	Repacking          = "Packing the store tighter"
	ReadingSnapshots   = "Reading the snapshots"
	Restoring          = "Restoring"
	SavingHome         = "Saving home"
	SavingHomeOrEnter  = "Saving home (Enter: start now)"
	SavingTheWorkspace = "Saving the workspace"
	TakingASnapshot    = "Taking a snapshot"
	TakingEndSnapshot  = "Taking the end snapshot"
	Testing            = "Testing"
	Verifying          = "Verifying"
)

// The questions that are asked before anything is overwritten or dropped.
const (
	AskToBringAllBack = "\nBring it all back now? What is replaced is saved first. [y/N]"
	AskToDrop         = "Drop for good? [y/N]"
	AskToEdit         = "Make this edit? [y/N]"
	AskToPurge        = "Nothing can be restored afterwards. Remove it? [y/N]"
	AskToUndoOutside  = "Go ahead? y: take back that damage [y/N]"
)

// AskToRestore is the question before a restore or an undo. It may also offer to
// reach outside the workspace, and to keep what changed while no tool call ran.
func AskToRestore(offerOutside, offerAgentOnly bool) string {
	switch {
	case offerOutside && offerAgentOnly:
		return "Go ahead? y: in the workspace only, a: outside it too, k: --agent-only [y/a/k/N]"
	case offerOutside:
		return "Go ahead? y: in the workspace only, a: outside it too [y/a/N]"
	case offerAgentOnly:
		return "Go ahead? y: all of it, k: keep what may be yours (--agent-only) [y/k/N]"
	default:
		return "Go ahead? What is replaced is saved first. [y/N]"
	}
}
