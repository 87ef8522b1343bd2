// Package native is what the layers above the backends need to know of btrfs and
// ZFS snapshots: why one was refused, and how to count what one holds. It
// imports only snap and workpool.
package native

import "slices"

// A Cause is why a filesystem that has snapshots does not give us one, or does
// not take one back.
type Cause int

// The causes, each with what a Refusal's Subject is for it.
const (
	Failed        Cause = iota // The path.
	LowSpace                   // The top of the volume.
	NoCgo                      // The path.
	NotOwner                   // The path, whose subvolume is someone else's.
	NoSnapshotDir              // The path, beside which nothing can be written.
	HoldsStore                 // The store, which is a plain directory.
	NoProgram                  // The dataset.
	NoRight                    // The dataset.
	Unreachable                // The directory of snapshots.
	NoDestroy                  // The dataset.
	Leftover                   // The path of a btrfs snapshot that holds others' files.
	Held                       // The snapshot's full name.
)

// A Refusal is an error that doctor can name a fix for. From Capture, it means
// that the next backend should be tried.
type Refusal struct {
	Cause   Cause
	Subject string
	Text    string
	// Wraps are the errors of package backends that it counts as.
	Wraps []error
}

func (r *Refusal) Error() string { return r.Text }

// Is reports whether target is one of Wraps. An Unwrap would make a Refusal look
// like the result of errors.Join, which callers take apart.
func (r *Refusal) Is(target error) bool { return slices.Contains(r.Wraps, target) }
