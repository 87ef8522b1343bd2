package risks

import (
	"fmt"

	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/snap"
)

// A mass deletion is this many files of a root, or half of one that had at
// least smallRoot.
const manyFiles, smallRoot = 1000, 20

// massDeletions counts only people's own files, so that git gc, a clean build
// or a reinstall is none. Files that were moved are not gone.
func (c *check) massDeletions(files []file) (lines []Line) {
	var roots []string
	gone := map[string][]*file{}
	for i := range files {
		f := &files[i]
		if f.Type == snap.Deleted && f.dir.root != "" && f.lost() && f.zone() == own && (f.dir.gone != "" || !f.appState()) {
			if gone[f.dir.root] == nil {
				roots = append(roots, f.dir.root)
			}
			gone[f.dir.root] = append(gone[f.dir.root], f)
		}
	}
	for _, root := range roots {
		count := len(gone[root])
		message := textfmt.Count(int64(count), "file") + " gone"
		if count < smallRoot/2 {
			continue
		} else if count < manyFiles {
			cursor := reader{c.before.Cursor()}
			had := c.countOwn(c.place(root), cursor.find(root), 2*count+1)
			cursor.Close()
			if had < smallRoot || had > 2*count {
				continue
			}
			message = fmt.Sprintf("%d of %s gone", count, textfmt.Count(int64(had), "file"))
		}
		if all := c.countDeleted(files, root); all > count {
			message = fmt.Sprintf("%s gone, %s of them your own", textfmt.Count(int64(all), "file"), textfmt.Number(int64(count)))
		}
		line := Line{Flag{MassDeletion, "a mass deletion: " + message}, gone[root][0].dir.path, snap.Deleted, true, 1, nil}
		for _, f := range gone[root] {
			line.Path, line.Paths = commonDir(line.Path, f.Path), append(line.Paths, f.Path)
			c.result.add(f.Path, line.Flag)
			if f.dir.gone != "" {
				c.result.add(f.dir.gone, line.Flag)
			}
		}
		if c.place(line.Path).gone == "" {
			line.Change = snap.Modified
		}
		lines = append(lines, line)
	}
	return lines
}

// countDeleted counts what is gone from a root as its totals in a summary do, or returns
// zero if that is only people's own files.
func (c *check) countDeleted(files []file, root string) (count int) {
	hasOthers := false
	for i := range files {
		f := &files[i]
		holdsNext := i+1 < len(files) && snap.Within(files[i+1].Path, f.Path)
		isFolded := f.dir.gitDir != "" && c.change(f.dir.gitDir) != snap.Deleted || f.dir.gone == "" && f.appState()
		if f.Type == snap.Deleted && f.dir.root == root && !holdsNext && !isFolded && c.moved[f.Path] == "" && f.Before.Gap == 0 {
			count++
			hasOthers = hasOthers || f.zone() != own
		}
	}
	if !hasOthers {
		return 0
	}
	return count
}

// countOwn counts the own files that were below dir, and stops at limit.
func (c *check) countOwn(dir *place, n snap.Node, limit int) (count int) {
	list, _ := n.List()
	defer list.Close()
	for i := 0; i < len(list.Entries) && count < limit; i++ {
		if child := list.At(i); child.IsDir() {
			if p := c.place(snap.Join(dir.path, child.Name)); p.zone == own && p.root == dir.root {
				count += c.countOwn(p, child, limit-count)
			}
		} else if child.Present() && !builtFiles.Matches(child.Name) {
			count++
		}
	}
	return count
}

// commonDir returns dir, or the nearest directory above it that file is within.
func commonDir(dir, file string) string {
	for !snap.Within(file, dir) {
		dir = snap.Parent(dir)
	}
	return dir
}
