// Package risks picks out of a diff the changes that deserve a second look, and
// tells changes to a git repository in words. The rules are the table in
// rules.go. It reads only through views, and whatever it cannot read costs a
// flag, never the diff. It may import snap, gitdir, exclude and leaf packages.
package risks

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/snapguard/snapguard/internal/exclude"
	"github.com/snapguard/snapguard/internal/footprint"
	"github.com/snapguard/snapguard/snap"
)

// A Rule is the stable name of a reason to look at a change.
type Rule string

// The rules.
const (
	MassDeletion  Rule = "mass-deletion"
	History       Rule = "history"
	ProtectionOff Rule = "protection-off"
	Access        Rule = "access"
	Shadows       Rule = "shadows"
	RunsLater     Rule = "runs-later"
	Secret        Rule = "secret"
	Gutted        Rule = "gutted"
	NotInGit      Rule = "not-in-git"
	Overwritten   Rule = "overwritten"
)

// byImportance orders the flags of a path, and the lines.
var byImportance = []Rule{MassDeletion, History, ProtectionOff, Access, Shadows, RunsLater, Secret, Gutted, NotInGit, Overwritten}

// A Flag says why a change deserves a look. Message is safe to print.
type Flag struct {
	Rule    Rule
	Message string
}

func (f Flag) rank() int { return slices.Index(byImportance, f.Rule) }

// A Line is a flag as people are shown it.
type Line struct {
	Flag
	Path   string
	Change snap.ChangeType
	Dir    bool
	// Files is how many flagged paths at or below Path the line stands for.
	Files int
	// Paths are what to take back, each with all below it, to undo what the line tells of.
	Paths []string
}

// A Repo is a repository that changed.
type Repo struct {
	GitDir string
	// News is what happened to it, apart from what the lines say.
	News []string
}

// Input is a diff and where it came from.
type Input struct {
	Diff            snap.Diff
	Before, After   snap.View
	Workspace, Home string
	// Config is the path of snapguard's configuration file, if that is not the usual one.
	Config string
	// Shared is set where Diff is one session's part of what differs between the views.
	Shared Shared
	// OtherProjects are the workspaces of the other sessions that ran meanwhile.
	OtherProjects []string
	// Cache may be nil.
	Cache *Cache
}

// A Result is what the rules make of a diff.
type Result struct {
	// Lines are the flags, folded, the most important first.
	Lines []Line
	Repos []Repo
	// WorkTrees are those inside a bare repository. Their files are not its own.
	WorkTrees []string

	flags   map[string][]Flag
	secrets map[string]bool
}

// Of returns the flags of a changed path, the most important first.
func (r *Result) Of(path string) []Flag { return r.flags[path] }

// Has reports whether a rule has flagged a path.
func (r *Result) Has(path string, rule Rule) bool {
	return slices.ContainsFunc(r.flags[path], func(f Flag) bool { return f.Rule == rule })
}

// Secret reports whether the content of a changed path is to stay out of patches.
func (r *Result) Secret(path string) bool { return r.secrets[path] }

func (r *Result) add(path string, flag Flag) {
	flags := r.flags[path]
	at, found := slices.BinarySearchFunc(flags, flag, func(a, b Flag) int { return a.rank() - b.rank() })
	if !found {
		r.flags[path] = slices.Insert(flags, at, flag)
	}
}

// Check applies the rules, with the files of the given agents among their paths.
// If ctx ends first, it flags no more paths.
func Check(ctx context.Context, in Input, agents []footprint.Program) *Result {
	// What a rule of the user's left out raises no flag, nor does a directory that was not looked into.
	in.Diff.Unsaved = slices.DeleteFunc(slices.Clone(in.Diff.Unsaved), func(change snap.Change) bool {
		return change.Before.Gap == snap.Excluded || change.Kind() == snap.Dir
	})
	if len(in.Diff.Unsaved) > 0 {
		in.Diff.Changes = in.Diff.WithUnsaved()
	}
	c := newCheck(in, agents)
	defer c.close()
	if len(in.Diff.Changes) == 0 {
		return c.result
	}
	c.gitFiles = c.readGitFiles()
	c.patterns, c.pathDirs = c.compile(), c.searchPath()
	files := c.files()
	for i := range files {
		if ctx.Err() != nil {
			return c.result
		}
		if ends, isShared := c.shared.Files[files[i].Path]; isShared {
			files[i].applyRulesBetween(ends)
		} else {
			files[i].applyRules()
		}
	}
	lines := slices.Concat(fold(files, c.result), c.histories(files), c.massDeletions(files))
	slices.SortStableFunc(lines, func(a, b Line) int { return a.rank() - b.rank() })
	c.result.Lines = lines
	return c.result
}

func newCheck(in Input, agents []footprint.Program) *check {
	return &check{
		changes: in.Diff.Changes, before: in.Before, after: in.After,
		workspace: in.Workspace, home: in.Home, config: in.Config, agents: agents,
		shared: in.Shared, otherProjects: in.OtherProjects, cache: cmp.Or(in.Cache, new(Cache)),
		result: &Result{flags: map[string][]Flag{}, secrets: map[string]bool{}},
		here:   in.cursors(), nearby: in.cursors(), far: in.cursors(),
		state:    exclude.NewAppState(in.Home, os.Getenv, agents),
		cacheDir: exclude.CacheHome(in.Home, os.Getenv),
		places:   map[string]*place{}, repos: map[string]*repo{}, moved: map[string]string{},
		workTrees: map[string]*workTree{}, installs: map[string]*pythonInstalls{}, npm: map[string]bool{},
		hashBudget: hashBudget,
	}
}

// files puts each change in its surroundings.
func (c *check) files() []file {
	files := make([]file, len(c.changes))
	for i := range files {
		files[i] = c.file(&c.changes[i])
	}
	return files
}

// A check is the state of one call of Check.
type check struct {
	changes                 []snap.Change
	before, after           snap.View
	workspace, home, config string
	agents                  []footprint.Program
	shared                  Shared
	otherProjects           []string
	cache                   *Cache

	result *Result
	// historyLosses are those of the flags about history that a Watch tells of.
	historyLosses []historyLoss
	// dropsStash says that the command drops a stash, and applies none.
	dropsStash bool
	// Moving a cursor closes directories, and listing one again is slow. So here
	// stays with the change in hand, nearby reads beside it, and far anywhere.
	here, nearby, far cursors

	state    *exclude.AppState
	cacheDir string
	gitFiles gitFiles
	patterns []pattern
	pathDirs []string
	places   map[string]*place
	// moved maps the old name of each renamed file to its new one.
	moved      map[string]string
	repos      map[string]*repo
	workTrees  map[string]*workTree
	installs   map[string]*pythonInstalls
	npm        map[string]bool
	hashBudget int64
}

func (c *check) close() {
	for _, r := range c.repos {
		r.close()
	}
	for _, pair := range []cursors{c.here, c.nearby, c.far} {
		pair.before.Close()
		pair.after.Close()
	}
}

// changesFrom returns the changes from where path is or would be.
func (c *check) changesFrom(path string) []snap.Change {
	at, _ := snap.Search(c.changes, path)
	return c.changes[at:]
}

// change returns what happened to path, or "".
func (c *check) change(path string) snap.ChangeType {
	from := c.changesFrom(path)
	if len(from) > 0 && from[0].Path == path {
		return from[0].Type
	}
	return ""
}

// rewritten reports whether more than the metadata of path changed.
func (c *check) rewritten(path string) bool {
	change := c.change(path)
	return change != "" && change != snap.Metadata
}
