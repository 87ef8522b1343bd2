// Package backends is the contract that every way of keeping snapshots meets,
// and the choice of one for each part of a root. It imports snap and exclude,
// and none of the backends themselves.
package backends

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/snapguard/snapguard/snap"
)

// A Backend captures directories and reads them back. Its methods may be called
// from several goroutines and processes at once.
type Backend interface {
	// Name is what Capture writes into Part.Backend.
	Name() snap.BackendName
	// Capture records req.Path, down to the first mount points, subvolumes or
	// datasets below it, whose paths it returns as nested. It changes nothing in
	// req.Path. When it returns, the part survives a power cut. If this user
	// cannot use the backend at this path, the error wraps ErrUnsupported and
	// nothing is left behind.
	Capture(ctx context.Context, req Request) (part snap.Part, nested []string, err error)
	// Open returns the top of a part, in which nested parts are OtherMount gaps.
	// If the part is gone, Open or a later read gives snap.ErrDamaged.
	Open(part snap.Part) (snap.Node, error)
	// Collect releases everything that this backend keeps for this store and
	// that no recorded part needs, including what killed processes left. If one
	// thing cannot be released, the others still are.
	Collect(ctx context.Context, records Records) error
}

// ErrUnsupported means that the next backend should be tried.
var ErrUnsupported = errors.New("cannot be used here")

// ErrNoRoom means that not even the names of the files fit into the store.
var ErrNoRoom = errors.New("no room is left for snapshots")

// Records tell Collect what is still needed.
type Records interface {
	// Parts returns every recorded part, of all backends. Others may be
	// captured and recorded at any time.
	Parts() ([]snap.Part, error)
	// Exclusive calls release with every recorded part, while no other process
	// captures or reads. Only then may anything be deleted. It blocks them all,
	// so release must be brief.
	Exclusive(ctx context.Context, release func([]snap.Part) error) error
}

// A Request asks for one part. A backend that captures in an instant needs only
// Path, Rules and Previous.
type Request struct {
	// Path is absolute, and holds no symlink.
	Path  string
	Rules snap.Rules
	// Previous are the parts of this root's last snapshot. If nothing has
	// changed since, a backend may return the same part again.
	Previous []snap.Part
	// Quick says that the part will be recorded whether or not anything changed,
	// and that someone is waiting. A backend may then leave it uncounted.
	Quick bool
	// Done are parts already captured for this snapshot. A backend may use one
	// that lies below Path instead of reading that directory again.
	Done []snap.Part
	// Journal, if set, tells which directories need no look.
	Journal Journal
	// Room is how many bytes may be stored; each capture lowers it. Files that
	// do not fit are NoSpace gaps. Nil means no limit.
	Room *atomic.Int64
	// Overdraft is how far below zero the lists of names may take Room, before
	// the capture fails with ErrNoRoom.
	Overdraft int64
	// Deferred has the sizes of files, by path, that get none of Room. While one
	// keeps its size it is a NoSpace gap, and is not read.
	Deferred map[string]int64
	// Pace, if set, lets the capture leave files for later as Pending gaps.
	Pace *Pace
	// Progress, if set, is advanced as files are seen and read.
	Progress *Progress
}

// Pace spreads a capture over several passes.
type Pace struct {
	// MaxSize is the size of the largest file to read in this pass.
	MaxSize int64
	// Stop ends the pass early when it is closed.
	Stop <-chan struct{}
	// Urgent, if set, names the paths that MaxSize and Stop do not apply to.
	Urgent func(path string, e *snap.Entry) bool
	// Resume, if set, is an earlier pass. Only what that left pending is read.
	Resume *snap.Part
	// AsOf, if set, is the moment that the part stands for. Whatever has changed
	// since is a Changing gap.
	AsOf time.Time
	// Changed, if set, is told of the paths that have changed after Since, and are
	// captured all the same. It is called from several goroutines.
	Changed func(path string)
	Since   time.Time
}

// Progress counts work while it is being done.
type Progress struct {
	// Files and Bytes are done so far.
	Files, Bytes atomic.Int64
	// TotalFiles and TotalBytes are expected in all, or zero if not known.
	TotalFiles, TotalBytes atomic.Int64
}

// A Journal knows where things have changed. It only makes captures faster.
type Journal interface {
	// Since returns what may have changed below path after token was given out.
	// An empty or stale token, or any failure, gives Changes with All set.
	Since(ctx context.Context, path, token string) Changes
}

// Changes is a Journal's answer. Paths are absolute.
type Changes struct {
	// Token stands for the moment of the answer, or is empty.
	Token string
	// All says that everything must be walked.
	All bool
	// Dirs are directories in which any child may have changed.
	Dirs []string
	// Trees are directories below which anything may have changed.
	Trees []string
}
