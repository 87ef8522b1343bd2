package revert

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"github.com/snapguard/snapguard/internal/gitdir"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/snap"
)

// Refs are the branches and tags of some repositories: ids by name, by git directory.
type Refs map[string]map[string]string

// A Move is a ref that a restore moves. From or To is empty where there is no such ref.
type Move struct{ GitDir, Ref, From, To string }

// Refs reads, on disk, the refs of the repositories that a restore touches. An undo
// has Notes instead.
func (p *Plan) Refs() Refs {
	refs := Refs{}
	for _, j := range p.jobs {
		live, err := j.liveView()
		if err != nil || j.copyOf != "" || p.Undone != nil {
			continue
		}
		cursor := live.Cursor()
		for _, dir := range j.plan.GitDirs {
			refs[dir], _ = gitdir.Refs(cursor, dir) // Refs that cannot be read are as good as none.
		}
		cursor.Close()
	}
	return refs
}

// PlannedRefs returns the refs as the plan would leave them.
func (p *Plan) PlannedRefs(now Refs) Refs {
	touched := map[string]bool{}
	report := reportOf(p.jobs)
	for _, item := range slices.Concat(report.Written, report.Removed) {
		touched[item.Path] = item.Change != snap.Metadata
	}
	planned := Refs{}
	for _, j := range p.jobs {
		cursor := j.sourceView().Cursor()
		for _, dir := range j.plan.GitDirs {
			then, err := gitdir.Refs(cursor, dir)
			if _, inPlace := now[dir]; err != nil || !inPlace {
				continue
			}
			planned[dir] = map[string]string{}
			for _, ref := range refNames(then, now[dir]) {
				planned[dir][ref] = now[dir][ref]
				if file := filepath.Join(dir, ref); touched[file] || touched[filepath.Join(dir, "packed-refs")] && !paths.MayExist(file) {
					planned[dir][ref] = then[ref]
				}
			}
		}
		cursor.Close()
	}
	return planned
}

func refNames(a, b map[string]string) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	return slices.Compact(names)
}

// MovesTo returns how refs differ from later ones.
func (refs Refs) MovesTo(later Refs) (moves []Move) {
	for dir, after := range later {
		for _, ref := range refNames(refs[dir], after) {
			if refs[dir][ref] != after[ref] {
				moves = append(moves, Move{dir, ref, refs[dir][ref], after[ref]})
			}
		}
	}
	slices.SortStableFunc(moves, func(a, b Move) int { return cmp.Compare(a.GitDir, b.GitDir) })
	return moves
}
