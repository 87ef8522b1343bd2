package risks

import (
	"slices"

	"github.com/snapguard/snapguard/internal/gitdir"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/snap"
)

// A repo is one repository on both sides of the diff.
type repo struct {
	dir           string
	format        gitdir.Format
	deleted       bool
	before, after *gitdir.Objects
	graph         *gitdir.Graph
}

func (c *check) repo(dir string) *repo {
	if r := c.repos[dir]; r != nil {
		return r
	}
	r := &repo{dir: dir, format: gitdir.FormatOf(c.far.before.Cursor, dir), deleted: c.change(dir+"/HEAD") == snap.Deleted && c.change(dir+"/refs") == snap.Deleted}
	if !c.far.before.has(dir) {
		r.format = gitdir.FormatOf(c.far.after.Cursor, dir)
	}
	r.before, r.after = gitdir.OpenObjects(c.before, dir, r.format), gitdir.OpenObjects(c.after, dir, r.format)
	r.graph = gitdir.NewGraph(r.after, r.before)
	c.repos[dir] = r
	return r
}

func (r *repo) close() {
	r.before.Close()
	r.after.Close()
}

// only counts the commits that from reaches and without does not.
func (r *repo) only(from gitdir.ID, without ...gitdir.ID) (count int, words string) {
	commits, exact := r.graph.Only([]gitdir.ID{from}, without)
	return len(commits), when(!exact, "about ") + textfmt.Count(int64(len(commits)), "commit")
}

// changedTips returns the tips of now that was did not have.
func changedTips(was, now gitdir.State) []gitdir.ID {
	old := map[gitdir.ID]bool{}
	for _, id := range was.Tips() {
		old[id] = true
	}
	return slices.DeleteFunc(now.Tips(), func(id gitdir.ID) bool { return old[id] })
}
