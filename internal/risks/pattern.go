package risks

import (
	"cmp"
	"os"
	"path"
	"strings"

	"github.com/snapguard/snapguard/snap"
)

// hidden is the row of what stays out of patches. It gives no flag.
var hidden = &row{paths: credentials + " " + tokenHolders}

// usualDirs is where in home each variable points when it is not set. That place
// counts either way, since the program that reads it may have another environment.
var usualDirs = map[string]string{
	"XDG_CONFIG_HOME": ".config", "XDG_DATA_HOME": ".local/share", "ZDOTDIR": ".",
	"CLAUDE_CONFIG_DIR": ".claude", "CODEX_HOME": ".codex",
}

// A pattern is one of a row's paths.
type pattern struct {
	row *row
	// dir is the whole directory if anchored, and otherwise how it ends.
	dir      string
	anchored bool
	name     glob
	below    bool
}

func (p *pattern) appliesIn(dir string) bool {
	return dir == p.dir || !p.anchored && strings.HasSuffix(dir, p.dir)
}

// A glob is a name with at most one * in it.
type glob struct {
	prefix, suffix string
	wild           bool
}

func newGlob(name string) (g glob) {
	g.prefix, g.suffix, g.wild = strings.Cut(name, "*")
	return g
}

func (g glob) matches(name string) bool {
	if !g.wild {
		return name == g.prefix
	}
	return strings.HasPrefix(name, g.prefix) && strings.HasSuffix(name[len(g.prefix):], g.suffix)
}

// names is a list of globs.
type names []glob

func newNames(list string) (n names) {
	for name := range strings.FieldsSeq(list) {
		n = append(n, newGlob(name))
	}
	return n
}

func (n names) has(name string) bool {
	for _, g := range n {
		if g.matches(name) {
			return true
		}
	}
	return false
}

func (c *check) compile() (patterns []pattern) {
	for _, r := range append([]*row{hidden}, rows...) {
		for text := range strings.FieldsSeq(r.paths) {
			text, below := strings.CutSuffix(text, "/")
			if text[0] != '~' && text[0] != '$' {
				dir, name := path.Split("/" + text)
				patterns = append(patterns, pattern{r, strings.TrimSuffix(dir, "/"), false, newGlob(name), below})
				continue
			}
			first, rest, _ := strings.Cut(text, "/")
			for _, base := range c.expand(first) {
				if !path.IsAbs(base) {
					continue
				}
				// Dotfiles are often links into a repository, and are edited there.
				full := path.Join(base, rest)
				for _, full := range []string{full, c.followLinks(full)} {
					patterns = append(patterns, pattern{r, path.Dir(full), true, newGlob(path.Base(full)), below})
				}
			}
		}
	}
	return patterns
}

// expand returns the places that ~ or a variable stands for.
func (c *check) expand(word string) []string {
	switch name := word[1:]; {
	case word == "~":
		return []string{c.home}
	case name == "SNAPGUARD_CONFIG":
		return []string{cmp.Or(c.config, os.Getenv(name))}
	case name == "WORKSPACE_HOOKS":
		return []string{c.hooksPath()}
	case usualDirs[name] != "":
		return []string{path.Join(c.home, usualDirs[name]), os.Getenv(name)}
	default:
		return []string{os.Getenv(name)}
	}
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
