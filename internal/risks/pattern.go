package risks

import (
	"cmp"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/glob"
	"github.com/snapguard/snapguard/snap"
)

// hidden is the row of what stays out of patches. It gives no flag.
var hidden = &row{paths: credentials + " " + tokenHolders}

// usualDirs is where in home each variable points when it is not set. That place
// counts either way, since the program that reads it may have another environment.
// Agents bring their own variables.
var usualDirs = map[string]string{
	"XDG_CONFIG_HOME": ".config", "XDG_DATA_HOME": ".local/share", "ZDOTDIR": ".",
}

// A pattern is one of a row's paths.
type pattern struct {
	row *row
	// dir is the whole directory if anchored, and otherwise how it ends.
	dir      string
	anchored bool
	name     glob.Glob
	below    bool
	// file is the whole path, if anchored.
	file string
}

func (p *pattern) appliesIn(dir string) bool {
	return dir == p.dir || !p.anchored && strings.HasSuffix(dir, p.dir)
}

// A Cache saves work between checks that have the same home, configuration and agents.
// It is for one goroutine at a time.
type Cache struct {
	patterns []pattern
	// hookDirs and includes are those that the patterns were made with.
	hookDirs, includes []string
}

// compile returns the patterns of every row, for this home and environment.
func (c *check) compile() []pattern {
	cache, git := c.cache, c.gitFiles
	if cache.patterns == nil || !slices.Equal(cache.hookDirs, git.hookDirs) || !slices.Equal(cache.includes, git.includes) {
		*cache = Cache{hookDirs: git.hookDirs, includes: git.includes}
		for _, r := range append([]*row{hidden}, rows...) {
			for _, text := range c.pathsOf(r) {
				cache.patterns = append(cache.patterns, c.compilePath(r, text)...)
			}
		}
	}
	return c.withLinks(cache.patterns)
}

// pathsOf returns a row's paths, with those of the agents filled in.
func (c *check) pathsOf(r *row) []string {
	if !strings.Contains(r.paths, "@agent-") {
		return strings.Fields(r.paths)
	}
	var steering, tokens, servers string
	for _, agent := range c.agents {
		steering += " " + agent.Steering
		tokens += " " + agent.Tokens
		servers += " " + agent.MCPServers
	}
	lists := strings.NewReplacer("@agent-steering", steering, "@agent-tokens", tokens, "@agent-mcp-servers", servers)
	return strings.Fields(lists.Replace(r.paths))
}

// compilePath returns one pattern for a path that matches at any depth, and
// otherwise one for each place that the path can stand for.
func (c *check) compilePath(r *row, text string) []pattern {
	text, below := strings.CutSuffix(text, "/")
	if text[0] != '~' && text[0] != '$' {
		dir, name := path.Split("/" + text)
		return []pattern{{row: r, dir: strings.TrimSuffix(dir, "/"), name: glob.Simple(name), below: below}}
	}
	var patterns []pattern
	first, rest, _ := strings.Cut(text, "/")
	for _, base := range c.expand(first) {
		if !path.IsAbs(base) {
			continue
		}
		patterns = append(patterns, anchoredAt(path.Join(base, rest), r, below))
	}
	return patterns
}

func anchoredAt(file string, r *row, below bool) pattern {
	return pattern{row: r, file: file, dir: path.Dir(file), anchored: true, name: glob.Simple(path.Base(file)), below: below}
}

// withLinks returns patterns, and one more for each whose path leads through a symlink.
// Dotfiles are often links into a repository, and are edited there.
func (c *check) withLinks(patterns []pattern) []pattern {
	roots := slices.Collect(maps.Keys(c.after))
	all, added := slices.Clip(patterns), 0
	for i, p := range patterns {
		if !p.anchored || !slices.ContainsFunc(roots, func(root string) bool { return snap.Within(p.file, root) }) {
			continue
		}
		if target := c.followLinks(p.file); target != p.file {
			added++
			all = slices.Insert(all, i+added, anchoredAt(target, p.row, p.below))
		}
	}
	return all
}

// expand returns the places that ~ or a variable stands for.
func (c *check) expand(word string) []string {
	switch word {
	case "~":
		return []string{c.home}
	case "$SNAPGUARD_CONFIG":
		return []string{cmp.Or(c.config, os.Getenv("SNAPGUARD_CONFIG"))}
	case "$GIT_HOOK_DIRS":
		return c.gitFiles.hookDirs
	case "$GIT_INCLUDES":
		return c.gitFiles.includes
	}
	variable := word[1:]
	usual := usualDirs[variable]
	for _, agent := range c.agents {
		usual = cmp.Or(usual, agent.UsualDirs[variable])
	}
	if usual == "" {
		return []string{os.Getenv(variable)}
	}
	return []string{path.Join(c.home, usual), os.Getenv(variable)}
}

// followLinks resolves the symlinks in an absolute path, as far as the later view knows them.
func (c *check) followLinks(file string) string {
	const maxLinks = 8
	at, rest := "/", snap.Steps("/", file)
	for links := 0; len(rest) > 0; {
		next := snap.Join(at, rest[0])
		n := c.far.after.find(next)
		if n.Kind != snap.Symlink || links == maxLinks {
			at, rest = next, rest[1:]
			continue
		}
		if path.IsAbs(n.Target) {
			at = "/"
		}
		at, rest, links = "/", append(snap.Steps("/", path.Join(at, n.Target)), rest[1:]...), links+1
	}
	return at
}
