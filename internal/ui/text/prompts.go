package text

// The labels of progress bars.
const (
	Comparing          = "Comparing"
	GivingSpaceBack    = "Giving space back"
	MakingAPlan        = "Making a plan"
	MeasuringTheStore  = "Measuring the store"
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
	AskToBringAllBack   = "\nBring it all back now? What is replaced is saved first. [y/N]"
	AskToDrop           = "Drop for good? [y/N]"
	AskToEdit           = "Make this edit? [y/N]"
	AskToPurge          = "Nothing can be restored afterwards. Remove it? [y/N]"
	AskToRestore        = "Go ahead? What is replaced is saved first. [y/N]"
	AskToRestoreOutside = "Go ahead? y: in the workspace only, a: outside it too [y/a/N]"
)
