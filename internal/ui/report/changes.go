// Package report lays out a diff: sorted by root and folded to fit a screen, as
// the totals in a session's summary, or as a patch. It opens no store.
package report

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/allclear"
	"github.com/snapguard/snapguard/internal/exclude"
	"github.com/snapguard/snapguard/internal/risks"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/snap"
)

// Changes is a diff with all that it takes to tell people about it.
type Changes struct {
	snap.Diff
	// Roots are the directories compared. Workspace, if among them, comes first.
	Roots           []string
	Workspace, Home string
	Flags           *risks.Result
	// State, if set, tells which paths to fold into a line as application state.
	State *exclude.AppState
	// Named are the paths that the user asked about. One that is application
	// state, or git's own, is listed like any other.
	Named []string
	// Plan words the changes as what a restore is about to do.
	Plan bool
	// Lines, if set, holds the lines added and removed in each file.
	Lines map[string]LineCount
	// Others is what was changed meanwhile, and not by the session that Diff is of.
	Others []Others
	// MovedTo gives the new path of each gap that is gone because it was moved.
	MovedTo map[string]string
	// Known is what else is known that bears on an all-clear.
	Known allclear.Facts
}

// A section is what changed in one root.
type section struct {
	*node
	// asides tell in words of the changes that the tree leaves out.
	asides []aside
	// owners are the applications whose state changed, in stateFiles paths.
	owners     []string
	stateFiles int64
	// stateGone and stateCut count the files among those that are deleted, and cut to a tenth.
	stateGone, stateCut int64
}

// An aside is what happened in a repository's own directory.
type aside struct{ gitDir, words string }

// sections sorts the changes by root. Unless everything is wanted, application
// state and the insides of a repository that is still there go into words.
func (c *Changes) sections(everything bool) []*section {
	roots := slices.Clone(c.Roots)
	if i := slices.Index(roots, c.Workspace); i > 0 {
		roots = slices.Insert(slices.Delete(roots, i, i+1), 0, c.Workspace)
	}
	roots = append(roots, "/")
	sections, listed := make([]*section, len(roots)), make([][]*snap.Change, len(roots))
	for i := range sections {
		sections[i] = new(section)
	}
	repos := c.repos()
	for i := range c.Changes {
		change := &c.Changes[i]
		at := innermost(roots, change.Path)
		s := sections[at]
		for len(repos) > 0 && !snap.Within(change.Path, repos[0].gitDir) && snap.ComparePaths(repos[0].gitDir, change.Path) < 0 {
			repos = repos[1:]
		}
		inRepo := len(repos) > 0 && snap.Within(change.Path, repos[0].gitDir) && innermost(c.Flags.WorkTrees, change.Path) < 0
		if inRepo && !slices.Contains(s.asides[max(0, len(s.asides)-1):], repos[0]) {
			s.asides = append(s.asides, repos[0])
		}
		owner, isState := c.owner(change)
		switch {
		case everything || !inRepo && !isState:
			listed[at] = append(listed[at], change)
		case !inRepo:
			s.stateFiles++
			if change.Type == snap.Deleted && change.Kind() != snap.Dir {
				s.stateGone++
			} else if c.State.IsLoss(*change) {
				s.stateCut++
			}
			if !slices.Contains(s.owners, owner) {
				s.owners = append(s.owners, owner)
			}
		}
	}
	for i, s := range sections {
		s.node = grow(roots[i], listed[i], c.Lines)
		if !everything && len(c.Named) == 0 {
			s.close(func(n *node) bool { return path.Base(n.path) == ".git" })
		}
	}
	return slices.DeleteFunc(sections, func(s *section) bool { return s.rows+len(s.asides)+len(s.owners) == 0 })
}

func innermost(roots []string, path string) int {
	best := -1
	for i, root := range roots {
		if snap.Within(path, root) && (best < 0 || len(root) > len(roots[best])) {
			best = i
		}
	}
	return best
}

// repos returns the repositories to tell of in words, in path order. One that
// came or went is left to the tree, like any other directory.
func (c *Changes) repos() (repos []aside) {
	for _, repo := range c.Flags.Repos {
		i, changed := snap.Search(c.Changes, repo.GitDir)
		named := slices.ContainsFunc(c.Named, func(path string) bool { return snap.Within(path, repo.GitDir) })
		if !named && (!changed || c.Changes[i].Type == snap.Metadata) {
			repos = append(repos, aside{repo.GitDir, cmp.Or(strings.Join(repo.News, "; "), "git's own files changed")})
		}
	}
	slices.SortFunc(repos, func(a, b aside) int { return snap.ComparePaths(a.gitDir, b.gitDir) })
	return repos
}

// owner returns the application whose everyday doing a change is. That is never
// so if the state is gone altogether, or if settings that it holds have changed.
func (c *Changes) owner(change *snap.Change) (name string, ok bool) {
	if c.State == nil {
		return "", false
	}
	owner, ok := c.State.Owner(change.Path)
	if !ok || slices.ContainsFunc(c.Named, c.isState) || c.Flags.Has(change.Path, risks.RunsLater) {
		return "", false
	}
	if change.Type == snap.Deleted {
		top := change.Path
		for dir := parent(top); c.isState(dir); dir = parent(dir) {
			top = dir
		}
		if i, found := snap.Search(c.Changes, top); found && c.Changes[i].Type == snap.Deleted && c.Changes[i].Kind() == snap.Dir {
			return "", false
		}
	}
	return owner.Name, true
}

func (c *Changes) isState(path string) bool {
	_, ok := c.State.Owner(path)
	return ok
}

func parent(path string) string { return path[:max(0, strings.LastIndexByte(path, '/'))] }

// name is how a path is shown: relative to root, or else in full.
func (c *Changes) name(path, root string, dir bool) string {
	suffix := ""
	if dir && path != "/" {
		suffix = "/"
	}
	switch {
	case root == "" || root == "/" || path == root || !snap.Within(path, root):
		return textfmt.Path(path+suffix, c.Home)
	case path[len(root)+1] == '~': // Or it would read as home.
		return textfmt.Quote("." + path[len(root):] + suffix)
	}
	return textfmt.Quote(path[len(root)+1:] + suffix)
}

// Listed returns the changed paths that are not application state.
func (c *Changes) Listed() (paths []string) {
	for i := range c.Changes {
		if _, isState := c.owner(&c.Changes[i]); !isState {
			paths = append(paths, c.Changes[i].Path)
		}
	}
	return paths
}

// Brief says in a few words what changed, or "" if nothing did.
func (c *Changes) Brief() string {
	var all counts
	var words []string
	for _, s := range c.sections(false) {
		all.add(s.counts)
		for _, a := range s.asides {
			words = append(words, a.words)
		}
		if len(s.owners) > 0 {
			words = append(words, s.state())
		}
	}
	if all.total() > 0 {
		words = slices.Insert(words, 0, past.count(all))
	}
	return strings.Join(words, "; ")
}

func (s *section) state() string {
	return join(": ", "application state ("+strings.Join(s.owners, ", ")+")", s.stateLosses())
}

// stateLosses counts what the folded state has lost, or returns "".
func (s *section) stateLosses() string {
	var parts []string
	if s.stateGone > 0 {
		parts = append(parts, textfmt.Number(s.stateGone)+" deleted")
	}
	if s.stateCut > 0 {
		parts = append(parts, textfmt.Number(s.stateCut)+" emptied or cut")
	}
	return strings.Join(parts, ", ")
}

// mapped converts each item of a list.
func mapped[In, Out any](list []In, convert func(In) Out) []Out {
	out := make([]Out, len(list))
	for i, item := range list {
		out[i] = convert(item)
	}
	return out
}
