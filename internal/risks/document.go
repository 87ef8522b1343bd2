package risks

import (
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/glob"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/snap"
)

// Programs keep rewriting these, even outside hidden directories.
var (
	programDirs  = glob.NewList(".* log logs Logs cache caches Cache Caches")
	programFiles = glob.NewList(".* *.log.[0-9]* nohup.out *.lock *.bak *~ *.part *.crdownload")
)

// overwritten gives a reason for a person's own file, outside the workspace, that has other content now.
func overwritten(f *file) string {
	if f.Type != snap.Modified || f.Before.Kind != snap.File || !f.isDocument() {
		return ""
	}
	isDatabase := func(read func(int64) string) bool { return read(int64(len(sqliteHeader))) == sqliteHeader }
	// A database that is still one has been written by its application.
	if isDatabase(f.oldText) && isDatabase(f.newText) || f.wasCompiled() {
		return ""
	}
	return "a file of yours outside the workspace"
}

func (f *file) isDocument() bool {
	if f.workspace == "" || snap.Within(f.Path, f.workspace) || f.dir.root == "" || paths.WithinAny(f.Path, f.otherProjects) {
		return false
	}
	isSnapState := strings.HasPrefix(f.Path, f.home+"/snap/")
	inProgramDir := slices.ContainsFunc(snap.Steps(f.dir.root, f.dir.path), programDirs.Matches)
	return !isSnapState && !inProgramDir && !programFiles.Matches(f.name) && !f.appState()
}
