package revert

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/gitdir"
	"github.com/snapguard/snapguard/internal/gitundo"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/snap"
)

// Refs are the branches and tags of some repositories: values by name, by git
// directory. Only branches have subjects.
type Refs map[string]map[string]gitundo.Value

// A Move is a ref that a restore moves. From or To is zero where there is no such ref.
type Move struct {
	GitDir, Ref string
	From, To    gitundo.Value
}

// Refs reads, on disk, the refs of the repositories that a restore touches. An undo
// has Notes instead.
func (p *Plan) Refs() Refs {
	refs := Refs{}
	for _, j := range p.jobs {
		live, err := j.liveView()
		if err != nil || j.copyOf != "" || p.Undone != nil {
			continue
		}
		for _, dir := range j.plan.GitDirs {
			refs[dir], _ = readRefs(dir, live) // Refs that cannot be read are as good as none.
		}
	}
	return refs
}

// readRefs reads a repository's refs in a view.
func readRefs(gitDir string, view snap.View) (map[string]gitundo.Value, error) {
	cursor := view.Cursor()
	defer cursor.Close()
	ids, err := gitdir.Refs(cursor, gitDir)
	if err != nil {
		return nil, err
	}
	objects := gitdir.OpenObjects(view, gitDir, gitdir.FormatOf(cursor, gitDir))
	defer objects.Close()
	graph := gitdir.NewGraph(objects)
	refs := map[string]gitundo.Value{}
	for name, id := range ids {
		value := gitundo.Value{ID: id}
		if strings.HasPrefix(name, "refs/heads/") {
			if commit := graph.Commit(gitdir.ParseID(id)); commit != nil {
				value.Subject = commit.Subject
			}
		}
		refs[name] = value
	}
	return refs, nil
}

// PlannedRefs returns the refs as the plan would leave them.
func (p *Plan) PlannedRefs(now Refs) Refs {
	planned := Refs{}
	for _, j := range p.jobs {
		if len(j.plan.GitDirs) == 0 || j.copyOf != "" || p.Undone != nil {
			continue
		}
		view, err := j.plannedRepositories()
		if err != nil {
			continue // The refs that have moved are told of afterwards.
		}
		for _, dir := range j.plan.GitDirs {
			refs, err := readRefs(dir, view)
			if _, inPlace := now[dir]; err == nil && inPlace {
				planned[dir] = refs
			}
		}
	}
	return planned
}

// plannedRepositories returns the job's root as it is on disk, with the git directories
// as the plan would leave them. The source alone will not do: that of a redo holds only
// some of their files.
func (j *job) plannedRepositories() (snap.View, error) {
	live, err := j.liveView()
	if err != nil {
		return nil, err
	}
	root, source, report := j.request.Root, j.sourceView(), j.plan.Report()
	planned := newOverlay(root, live[root])
	cursor := source.Cursor()
	defer cursor.Close()
	for _, item := range report.Removed {
		if paths.WithinAny(item.Path, j.plan.GitDirs) {
			planned.remove(item.Path)
		}
	}
	for _, item := range report.Written {
		if !paths.WithinAny(item.Path, j.plan.GitDirs) {
			continue
		}
		node, err := cursor.Find(item.Path)
		if err != nil {
			return nil, err
		}
		planned.set(item.Path, stateIn(source, item.Path, node.Entry))
	}
	return snap.View{root: planned.node()}, nil
}

func refNames(a, b map[string]gitundo.Value) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	return slices.Compact(names)
}

// MovesTo returns how refs differ from later ones.
func (refs Refs) MovesTo(later Refs) (moves []Move) {
	for dir, after := range later {
		for _, ref := range refNames(refs[dir], after) {
			if refs[dir][ref].ID != after[ref].ID {
				moves = append(moves, Move{dir, ref, refs[dir][ref], after[ref]})
			}
		}
	}
	slices.SortStableFunc(moves, func(a, b Move) int { return cmp.Compare(a.GitDir, b.GitDir) })
	return moves
}
