// Package version tells what this program was built from. It imports only the
// standard library.
package version

import (
	"cmp"
	"runtime"
	"runtime/debug"
)

// release is set by the linker when packages are built.
var release string

// A Build describes the running program.
type Build struct {
	// Version is "(devel)" for a build that knows of none.
	Version string `json:"version"`
	// Commit ends in "-dirty" if the work tree had changes.
	Commit   string `json:"commit,omitempty"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
	// Btrfs says that it can take btrfs snapshots, which takes cgo.
	Btrfs bool `json:"btrfs"`
}

// Read returns what the linker recorded.
func Read() Build {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = new(debug.BuildInfo)
	}
	settings := map[string]string{}
	for _, s := range info.Settings {
		settings[s.Key] = s.Value
	}
	b := Build{
		Version: cmp.Or(release, info.Main.Version, "(devel)"), Commit: settings["vcs.revision"],
		Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH, Btrfs: settings["CGO_ENABLED"] == "1",
	}
	if settings["vcs.modified"] == "true" {
		b.Commit += "-dirty"
	}
	return b
}
