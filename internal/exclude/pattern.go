package exclude

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/snap"
)

// A pattern is one line in gitignore syntax.
type pattern struct {
	// names lead down from any of bases. A blank line or a comment has none.
	names            []glob
	bases            []string
	negated, dirOnly bool
}

// A glob matches one name, in the syntax of path.Match.
type glob string

// anyDepth stands for any number of names, or none.
const anyDepth glob = "**"

// CheckPattern says what is wrong with a pattern, in words that follow it:
// "names nothing inside a root".
func CheckPattern(text string) error {
	_, err := parse(text, "", nil)
	return err
}

func parse(text, home string, bases []string) (pattern, error) {
	p := pattern{bases: bases}
	if trimmed := strings.TrimRight(text, " "); strings.HasSuffix(trimmed, `\`) && trimmed != text {
		text = trimmed + " "
	} else {
		text = trimmed
	}
	if text == "" || text[0] == '#' {
		return p, nil
	}
	text, p.negated = strings.CutPrefix(text, "!")
	text, p.dirOnly = strings.CutSuffix(text, "/")
	for _, prefix := range []string{"~", "$HOME", "${HOME}", home} {
		if prefix != "" && prefix != "/" && (text == prefix || strings.HasPrefix(text, prefix+"/")) {
			text, p.bases = text[len(prefix):], []string{home}
			break
		}
	}
	if !strings.Contains(text, "/") {
		p.names = []glob{anyDepth}
	}
	for name := range strings.SplitSeq(text, "/") {
		if name == "" || name == "." {
			continue
		}
		g, err := parseGlob(name)
		if err != nil {
			return p, err
		}
		p.names = append(p.names, g)
	}
	if text == "" || len(p.names) == 0 || text == "." {
		return p, errors.New("names nothing inside a root")
	}
	// dir/** is what lies below dir, and not dir itself.
	if p.names[len(p.names)-1] == anyDepth {
		p.names = append(p.names, "*")
	}
	return p, nil
}

// classes are the POSIX character classes, as path.Match takes them.
var classes = strings.NewReplacer(
	"[:alnum:]", "0-9A-Za-z", "[:alpha:]", "A-Za-z", "[:blank:]", " \t", "[:cntrl:]", "\x01-\x1f\x7f",
	"[:digit:]", "0-9", "[:graph:]", "!-~", "[:lower:]", "a-z", "[:print:]", " -~",
	"[:punct:]", "!-/:-@[-`{-~", "[:space:]", "\t-\r ", "[:upper:]", "A-Z", "[:xdigit:]", "0-9A-Fa-f",
)

func parseGlob(name string) (glob, error) {
	if name == ".." {
		return "", errors.New("has a .. that leads out of the root")
	}
	if strings.Contains(name, "[") {
		name = rewriteSets(name)
	}
	if _, err := path.Match(name, ""); err != nil {
		return "", errors.New(`has an unfinished [ or \ (\[ and \\ stand for the characters themselves)`)
	}
	return glob(name), nil
}

// rewriteSets turns git's [!a], []a] and [-a-] into what path.Match reads alike.
func rewriteSets(name string) string {
	sets := regexp.MustCompile(`\\.|\[([!^]?)(\]?(?:\[:[a-z]+:\]|\\.|[^\]\\])*)\]`)
	return sets.ReplaceAllStringFunc(name, func(set string) string {
		found := sets.FindStringSubmatch(set)
		negated, members := found[1] != "", found[2]
		if members == "" {
			return set
		}
		members = classes.Replace(members)
		if n := len(members); n > 1 && members[n-1] == '-' && members[n-2] != '\\' {
			members = members[:n-1] + `\-`
		}
		if members[0] == ']' || members[0] == '-' {
			members = `\` + members
		}
		if negated {
			members = "^" + members
		}
		return "[" + members + "]"
	})
}

func literal(s string) bool {
	for i := range len(s) {
		if c := s[i]; c == '*' || c == '?' || c == '[' || c == '\\' {
			return false
		}
	}
	return true
}

func (g glob) matches(name string) bool {
	if literal(string(g)) {
		return name == string(g)
	}
	if suffix := string(g[1:]); g[0] == '*' && literal(suffix) {
		return strings.HasSuffix(name, suffix)
	}
	matched, _ := path.Match(string(g), name) // parseGlob has seen any error
	return matched
}

// matches reports whether p matches file, whose last name is given too.
func (p *pattern) matches(file, name string, isDir bool) bool {
	if p.dirOnly && !isDir || !p.names[len(p.names)-1].matches(name) {
		return false
	}
	return slices.ContainsFunc(p.bases, func(base string) bool {
		return base != "" && snap.Within(file, base) && matchAll(p.names, snap.Steps(base, file))
	})
}

// matchAll goes back only to the latest **, so that no pattern takes
// exponential time.
func matchAll(globs []glob, names []string) bool {
	g, retryGlob, retryName := 0, -1, 0
	for n := 0; n < len(names); {
		switch {
		case g < len(globs) && globs[g] == anyDepth:
			g++
			retryGlob, retryName = g, n
		case g < len(globs) && globs[g].matches(names[n]):
			g, n = g+1, n+1
		case retryGlob < 0:
			return false
		default:
			retryName++
			g, n = retryGlob, retryName
		}
	}
	return g == len(globs)
}

// reachesBelow reports whether p, which has one base, could match below dir.
func (p *pattern) reachesBelow(dir string) bool {
	if !snap.Within(dir, p.bases[0]) {
		return false
	}
	globs := p.names
	for name := range strings.SplitSeq(strings.TrimPrefix(dir[len(p.bases[0]):], "/"), "/") {
		if globs[0] == anyDepth {
			return true
		}
		if len(globs) == 1 || !globs[0].matches(name) {
			return false
		}
		globs = globs[1:]
	}
	return true
}
