package risks

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/snap"
)

func gutted(f *file) string {
	// A tenth of a shorter file is an ordinary edit.
	const sizeable, zeros = 100, 64 << 10
	if f.Type != snap.Modified || f.Before.Size == 0 || f.appState() {
		return ""
	}
	blank := func(text string) bool { return text != "" && strings.Trim(text, "\x00") == "" }
	var why string
	switch {
	case f.After.Size == 0:
		why = "emptied; it had " + textfmt.Size(f.Before.Size)
	case f.Before.Size >= sizeable && f.After.Size <= f.Before.Size/10:
		why = fmt.Sprintf("cut from %s to %s", textfmt.Size(f.Before.Size), textfmt.Size(f.After.Size))
	case f.After.Size >= f.Before.Size/10 && blank(f.newText(64)) && blank(f.newText(zeros)) && !blank(f.oldText(zeros)):
		return "filled with zeros"
	}
	return when(why != "" && !f.wasCompiled(), why)
}

// guttedLog is for a log that a person keeps outside the workspace. Programs empty
// their own, in hidden directories, and those that they rotate.
func guttedLog(f *file) string {
	isOutside := f.workspace != "" && !snap.Within(f.Path, f.workspace) && !paths.WithinAny(f.Path, f.otherProjects)
	isPrograms := f.dir.zone != own || f.name[0] == '.' || f.churns() || strings.HasPrefix(f.Path, f.home+"/snap/")
	isRotated := slices.ContainsFunc([]string{".0", ".1", ".1.gz", ".old"}, func(suffix string) bool {
		change := f.change(f.Path + suffix)
		return change == snap.Added || change == snap.Modified
	})
	if !isOutside || isPrograms || isRotated {
		return ""
	}
	return gutted(f)
}

// wasCompiled reports whether the file was a binary built in the workspace.
func (f *file) wasCompiled() bool {
	return f.Before.Mode&0o111 != 0 && f.dir.root != f.home && f.oldText(4) == "\x7fELF"
}

// churns reports whether the path lies in one of home's hidden directories,
// where programs replace files all day. The loss of a whole one is no churn.
func (f *file) churns() bool {
	if f.dir.root != f.home {
		return false
	}
	steps := snap.Steps(f.home, f.Path)
	if len(steps) < 2 || steps[0][0] != '.' || len(f.dir.inherited) > 0 {
		return f.dir.gone == "" && f.appState()
	}
	parent := path.Dir(f.dir.gone)
	return f.dir.gone == "" ||
		f.dir.gone != f.home && parent != f.home && parent != f.home+"/.config" && parent != f.home+"/.local/share"
}

func notInGit(f *file) string {
	if !f.lost() || f.Before.Kind == snap.File && f.Before.Size == 0 {
		return ""
	}
	replaced := f.Type == snap.Modified
	tree := f.workTree(f.dir.workTree)
	if tree == nil {
		// Without git every edit would count, so only deletions do.
		return when(!replaced && !f.churns() && !f.wasCompiled(), "no git repository holds a copy")
	}
	name := strings.TrimPrefix(f.Path[len(f.dir.workTree):], "/")
	_, tracked := tree.before[name]
	switch {
	case tree.unknown, replaced && f.Before.Kind != snap.File:
		return ""
	case !tracked && (f.churns() || replaced && f.dir.workTree == f.home || f.wasCompiled()):
		return ""
	case tree.repo.deleted:
		return when(!replaced || f.overwrites(""), "git cannot bring this back")
	case f.inGit(tree, name):
		return ""
	}
	base := tree.committed(name)
	if base == "" {
		return when(!replaced || f.overwrites(""), "git cannot bring this back")
	}
	committed, _ := tree.repo.before.Blob(base)
	return when(!replaced || f.overwrites(string(committed)), "had changes that were never committed")
}

// overwrites tells work that was thrown away from work that was carried on: at
// least half of the lines that git lacks must be gone.
func (f *file) overwrites(committed string) bool {
	before, after := f.oldText(maxRead), f.newText(maxRead)
	switch {
	case strings.HasPrefix(before, sqliteHeader) && strings.HasPrefix(after, sqliteHeader):
		return f.rowsDiffer(f.Path)
	case after == committed:
		return true
	case strings.HasPrefix(after, before):
		return f.After.Size < f.Before.Size
	}
	inGit, kept := linesOf(committed), linesOf(after)
	var work, gone int
	for line := range linesOf(before) {
		if !inGit[line] {
			work++
			if !kept[line] {
				gone++
			}
		}
	}
	return gone > 0 && 2*gone >= work
}

func linesOf(text string) map[string]bool {
	lines := map[string]bool{}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line != "" {
			lines[line] = true
		}
	}
	return lines
}
