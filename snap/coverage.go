package snap

import (
	"errors"
	"fmt"
)

// A Reason says why a snapshot does not hold a path, or why a restore left one
// alone. The values are part of the store's format.
type Reason uint8

// The reasons. Outside is never listed: it marks what a snapshot was not asked
// to hold. Those from Conflict on arise only in a restore.
const (
	Excluded Reason = iota + 1
	Unreadable
	OtherMount
	TooLarge
	NoSpace
	Pending
	Changing
	Outside
	Conflict
	InUse
	Unsaved
	Damaged
	Unwritable
	Moved
)

var reasonNames = [...]string{
	Excluded: "excluded", Unreadable: "unreadable", OtherMount: "other-mount", TooLarge: "too-large",
	NoSpace: "no-space", Pending: "pending", Changing: "changing", Outside: "outside",
	Conflict: "conflict", InUse: "in-use", Unsaved: "unsaved", Damaged: "damaged", Unwritable: "unwritable",
	Moved: "moved",
}

// String returns the reason's stable code.
func (r Reason) String() string {
	if int(r) >= len(reasonNames) {
		return fmt.Sprintf("reason-%d", r)
	}
	return reasonNames[r]
}

// MarshalText returns the reason's stable code.
func (r Reason) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// ByRule reports whether paths are left out for this reason on purpose.
func (r Reason) ByRule() bool { return r == Excluded || r == TooLarge || r == OtherMount }

// A Gap is an uncovered path.
type Gap struct {
	Path   string
	Reason Reason
	// Size is a file's size, and zero for a directory.
	Size int64
	// Gone is set in a Diff when the path existed before and does not after.
	Gone bool
	// Alike is set in a Diff when the path is no directory, and has the same size,
	// mtime and mode on both sides, and the same ctime where that is known.
	Alike bool
}

// A GapError is how a Tree says that a path proved unknown on opening it.
type GapError struct {
	Reason Reason
	Err    error
}

func (e *GapError) Error() string { return e.Err.Error() }
func (e *GapError) Unwrap() error { return e.Err }

// GapOf returns the reason in err, or zero if err is not a GapError.
func GapOf(err error) Reason {
	if gap, ok := errors.AsType[*GapError](err); ok {
		return gap.Reason
	}
	return 0
}

// ErrDamaged is wrapped by every error about stored data that is missing or
// fails its checksum.
var ErrDamaged = errors.New("stored data is missing or damaged")

// Rules say what a capture leaves out on purpose. They are plain data, so that
// a backend can keep them with a snapshot and apply them when it is read.
type Rules struct {
	// Root is the directory that Exclude is relative to.
	Root string
	// Exclude holds patterns in gitignore syntax.
	Exclude []string
	// Home is the home directory, which a leading ~/ in a pattern stands for.
	Home string
	// InHome turns on home's rules: the built-in exclusions, HomeExclude and
	// MaxFileSize. They do not apply inside Workspaces.
	InHome      bool
	HomeExclude []string
	MaxFileSize int64
	Workspaces  []string
	// Hidden are snapguard's own directories. They are neither captured nor
	// listed as uncovered.
	Hidden []string
}

// Gaps calls visit for every uncovered path at or below n, in order.
func Gaps(path string, n Node, visit func(Gap)) error {
	wanted := func(t Totals) bool { return t.Gaps > 0 }
	return Walk(path, n, wanted, func(path string, n Node) error {
		switch {
		case n.Gap != 0 && n.Gap != Outside:
			visit(Gap{Path: path, Reason: n.Gap, Size: n.Size})
		case n.Torn || n.Rest == Changing:
			visit(Gap{Path: path, Reason: Changing, Size: n.Size})
		}
		return nil
	})
}
