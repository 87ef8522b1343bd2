package doctor

import (
	"time"

	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/vault"
	"github.com/snapguard/snapguard/snap"
)

// A Level says how much a finding matters.
type Level string

// The levels. With Advice the user is protected, and could be better.
const (
	Good    Level = "ok"
	Advice  Level = "advice"
	Problem Level = "problem"
)

// A Check is what a finding is about.
type Check string

// The checks.
const (
	CheckBackend  Check = "backend"
	CheckSelfTest Check = "self-test"
	CheckCleanUp  Check = "clean-up"
	CheckStore    Check = "store"
	CheckSeal     Check = "seal"
	CheckSpace    Check = "space"
	CheckInotify  Check = "inotify"
	CheckDaemon   Check = "daemon"
	CheckHooks    Check = "hooks"
	CheckVault    Check = "vault"
	// CheckProtection is about what the store holds, as status shows it.
	CheckProtection Check = "protection"
)

// A Kind is what was found.
type Kind uint8

// The kinds, each with the fields of a Finding that tell more of it.
const (
	StoreUnusable      Kind = iota // Err.
	CaptureFails                   // Err.
	BestBackend                    // The filesystem has nothing better.
	AskedBackend                   // The user named it.
	FallbackBackend                // Fallback.
	SlowBtrfsRemoval               // Old snapshots go file by file.
	SelfTestPassed                 // Place.
	SelfTestFailed                 // Place and Err.
	CleanUpFails                   // Err.
	NoSnapshot                     // The root has none.
	SnapshotUnreadable             // Its last one cannot be read.
	FilesLost                      // A mass deletion has not been made good.
	PartlyCovered                  // Its last one has gaps that no rule asks for.
	VerifyFailed                   // The last verify found damage.
	SealHolds                      // Modes keep rm -rf out.
	StoreOutsideHome               // They do not, but rm -rf ~ does not reach it.
	SealOff                        // The configuration turns it off.
	SealIgnored                    // Modes do not stop this user.
	EnoughRoom                     // Space.
	NoRoom                         // Space.
	EnoughWatches                  // Watches and Directories.
	TooFewWatches                  // Watches and Directories.
	NoInotifyInstance              // The user has used them all up.
	NoDaemon                       // None is running.
	DaemonWithoutHome              // It has not yet captured home.
	DaemonOnTime                   // LastCapture.
	DaemonOverdue                  // LastCapture.
	DaemonNotWorking               // Daemon.
	VaultSound                     // Vault.
	VaultAway                      // Err.
	VaultFull                      // Vault.
	VaultBehind                    // Vault. It lacks what it should have by now.
	VaultHoldsLost                 // Vault. The store has lost what it holds.
	// Kinds is how many there are.
	Kinds
)

// A Finding is one result of doctor. The words for it are in ui/text.
type Finding struct {
	Kind  Kind
	Check Check
	Level Level
	// Path is the root or part that it is about, if any, and Backend what held it.
	Path    string
	Backend snap.BackendName
	Fix     Fix

	Err error
	// Fallback is why no better backend would take the path.
	Fallback string
	// Place is where the self-test ran.
	Place string
	Space repo.Space
	// Watches is how many directories the daemon may watch, and Directories how
	// many the last snapshots have.
	Watches, Directories int
	// LastCapture is when home was last captured.
	LastCapture time.Time
	Daemon      repo.DaemonHealth
	Vault       *vault.Status
}

// An Action is what a Fix does.
type Action uint8

// The actions, each with what a Fix's Subject is for it.
const (
	NoAction         Action = iota
	Prune                   // None.
	Verify                  // None.
	TakeSnapshot            // The root.
	GoBack                  // The root.
	SeeStatus               // None.
	Purge                   // None.
	ChooseAnyBackend        // None.
	ChooseCopy              // None.
	StopNativeTries         // None.
	BuildWithCgo            // None.
	ExtendPath              // None.
	MakeSubvolume           // The directory.
	AllowSubvolumeRm        // The mount point.
	DeleteSubvolume         // The subvolume.
	AllowZFSSnapshot        // The dataset.
	AllowZFSDestroy         // The dataset.
	ReleaseZFSHolds         // The snapshot's full name.
	UseOtherStore           // The new store.
	UseStoreNearRoot        // The new store.
	UseStoreInVarLib        // None.
	TurnSealOn              // The configuration file.
	RaiseInstances          // None.
	RaiseWatches            // None.
	InstallService          // None.
	RestartService          // None.
	ContinueDaemon          // Its process id.
	PushToVault             // None.
	PullFromVault           // None.
	EnlargeVault            // None.
	// Actions is how many there are.
	Actions
)

// A Fix is what the user can do about a finding.
type Fix struct {
	Action  Action
	Subject string
	// Snapshot is the one to go back to.
	Snapshot snap.ID
	// User is whom to give rights in ZFS.
	User string
	// AsRoot says that this user cannot make the subvolume.
	AsRoot bool
}
