package text

import "github.com/snapguard/snapguard/internal/version"

// Version is the page of the version command.
func Version(build version.Build, storeFormat int) string {
	var out lines
	out.add("snapguard " + build.Version)
	if build.Commit != "" {
		out.add("commit " + build.Commit)
	}
	btrfs := "with btrfs snapshots"
	if !build.Btrfs {
		btrfs = "without cgo, so with reflinks in place of btrfs snapshots"
	}
	out.addf("%s, %s, %s; store format %d", build.Go, build.Platform, btrfs, storeFormat)
	return out.String()
}
