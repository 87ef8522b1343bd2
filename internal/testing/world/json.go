package world

import (
	"os"
	"slices"
	"time"
)

// Snapshot is what snapshot prints, and list for each one.
type Snapshot struct {
	ID, Trigger, Label, Session string
	Time                        time.Time
	Roots                       []struct {
		Path  string
		Parts []struct{ Path, Backend string }
	}
	Uncovered Paths
}

// List is what list prints.
type List struct {
	Snapshots []Snapshot
	Sessions  []struct{ ID string }
}

// Diff is what diff prints.
type Diff struct {
	From, To  string
	Changes   []Change
	Uncovered Paths
}

// A Change is one path in a Diff.
type Change struct {
	Path
	Change, Kind string
	OldPath      string `json:"old_path"`
	Flags        []struct{ Rule, Message string }
}

// Restore is what restore and undo print.
type Restore struct {
	Source, Safety            string
	DryRun                    bool `json:"dry_run"`
	Written, Removed, Skipped Paths
	// Merged is set only by undo.
	Merged Paths
}

// Failure is what any command prints when it fails.
type Failure struct {
	Error struct{ Reason, Message string }
}

// A Path is an item in a list of paths.
type Path struct {
	Text   string `json:"path"`
	Bytes  []byte `json:"path_base64"`
	Reason string
}

// String returns the path's exact bytes.
func (p Path) String() string {
	if p.Bytes != nil {
		return string(p.Bytes)
	}
	return p.Text
}

// Paths is a list of paths.
type Paths []Path

// Has reports whether path is listed.
func (ps Paths) Has(path string) bool {
	return slices.ContainsFunc(ps, func(p Path) bool { return p.String() == path })
}

// Reason returns the reason given for path, or "".
func (ps Paths) Reason(path string) string {
	for _, p := range ps {
		if p.String() == path {
			return p.Reason
		}
	}
	return ""
}

// Snapshot takes one, which must have no new gap. The workspace must get the
// backend that SNAPGUARD_TEST_BACKEND names.
func (w *World) Snapshot(args ...string) Snapshot {
	w.T.Helper()
	r := w.Run(append([]string{"snapshot", "--json"}, args...)...)
	s := Decode[Snapshot](r)
	for _, root := range s.Roots {
		if want := os.Getenv("SNAPGUARD_TEST_BACKEND"); want != "" && !w.backendSeen.Load() && root.Path == w.Work {
			// Only the first: a workspace that was made anew may be a plain directory.
			if w.backendSeen.Store(true); root.Parts[0].Backend != want {
				w.T.Fatalf("want the backend %s, but %s", want, r)
			}
		}
	}
	return s
}

// Restore runs restore --yes, which must skip nothing.
func (w *World) Restore(args ...string) Restore {
	w.T.Helper()
	return Decode[Restore](w.Run(append([]string{"restore", "--json", "--yes"}, args...)...))
}

// Undo runs undo --yes, which must skip nothing.
func (w *World) Undo(args ...string) Restore {
	w.T.Helper()
	return Decode[Restore](w.Run(append([]string{"undo", "--json", "--yes"}, args...)...))
}

// Diff runs diff.
func (w *World) Diff(args ...string) Diff {
	w.T.Helper()
	return Decode[Diff](w.Run(append([]string{"diff", "--json"}, args...)...))
}

// List runs list.
func (w *World) List(args ...string) List {
	w.T.Helper()
	return Decode[List](w.Run(append([]string{"list", "--json"}, args...)...))
}

// Wrap runs a Shell script in a session. It must succeed.
func (w *World) Wrap(script string) Result {
	w.T.Helper()
	return w.Run("wrap", "bash", "-ec", script)
}
