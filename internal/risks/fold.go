package risks

import (
	"cmp"
	"path"
	"slices"

	"github.com/snapguard/snapguard/snap"
)

// maxLines is how many lines one reason gets in one root, or in one repository.
const maxLines = 3

// generalReasons gives a rule's reason for files whose own reasons differ.
var generalReasons = map[Rule]string{
	ProtectionOff: protectionOff,
	Access:        "changes who can get at what",
	Shadows:       "may hide something of the same name",
	Secret:        "held secrets, and changed or went",
	Gutted:        "emptied, zeroed or cut to a tenth",
	NotInGit:      "git cannot bring this back",
}

// fold makes lines of each file's most important flag. Files that were deleted
// with a directory, or installed into one, share a line, and so do those that
// are left when a reason has had its lines.
func fold(files []file, result *Result) (lines []Line) {
	type group struct {
		root string
		flag Flag
	}
	type unit struct {
		group
		dir string
	}
	var order []group
	groups, units := map[group][]*Line{}, map[unit]*Line{}
	for i := range files {
		f := &files[i]
		flags := result.flags[f.Path]
		if len(flags) == 0 {
			continue
		}
		line := &Line{flags[0], f.Path, f.Type, f.Kind() == snap.Dir, 1, []string{f.Path}}
		key := unit{group{f.dir.root, Flag{Rule: line.Rule}}, cmp.Or(f.dir.gone, f.dir.install, f.Path)}
		if line.Rule == RunsLater { // Its reasons are too unlike to be told as one.
			key.flag = line.Flag
		}
		if shared := units[key]; shared != nil {
			shared.merge(line)
			continue
		}
		if groups[key.group] == nil {
			order = append(order, key.group)
		}
		units[key], groups[key.group] = line, append(groups[key.group], line)
	}
	for _, key := range order {
		group := groups[key]
		if len(group) > maxLines {
			group = bySibling(group)
		}
		if len(group) > maxLines {
			slices.SortStableFunc(group, func(a, b *Line) int { return b.Files - a.Files })
			for _, line := range group[maxLines:] {
				group[maxLines-1].merge(line)
			}
			group = group[:maxLines]
		}
		for _, line := range group {
			lines = append(lines, *line)
		}
	}
	return lines
}

// bySibling merges the single files of each directory.
func bySibling(lines []*Line) (merged []*Line) {
	first := map[string]*Line{}
	for _, line := range lines {
		dir := path.Dir(line.Path)
		switch {
		case line.Dir:
			merged = append(merged, line)
		case first[dir] == nil:
			first[dir], merged = line, append(merged, line)
		default:
			first[dir].merge(line)
		}
	}
	return merged
}

func (l *Line) merge(other *Line) {
	l.Path, l.Dir, l.Files = commonDir(l.Path, other.Path), true, l.Files+other.Files
	l.Paths = append(l.Paths, other.Paths...)
	if l.Change != other.Change {
		l.Change = snap.Modified
	}
	if l.Message != other.Message {
		l.Message = generalReasons[l.Rule]
	}
}
