// Package glob matches file names against patterns with wildcards. It serves
// both the user's exclusions and snapguard's own tables, and imports only the
// standard library.
package glob

import (
	"errors"
	"path"
	"regexp"
	"strings"
)

// A Glob matches one name, never a whole path.
type Glob struct {
	kind kind
	// text is the name for a literal, and the pattern for path.Match for a general glob.
	text string
	// prefix and suffix are what comes before and after the * of a oneStar glob.
	prefix, suffix string
}

// A kind says how a Glob is matched. Nearly all are of the first two kinds,
// which cost far less than path.Match.
type kind uint8

const (
	literal kind = iota
	oneStar
	general
)

// Simple returns a glob in which the first * stands for any text, and every
// other character for itself. So a name from the environment or the disk
// can be used without escaping its brackets.
func Simple(text string) Glob {
	prefix, suffix, hasStar := strings.Cut(text, "*")
	if !hasStar {
		return Glob{kind: literal, text: text}
	}
	return Glob{kind: oneStar, prefix: prefix, suffix: suffix}
}

// Parse reads one name of a gitignore pattern, with *, ?, [sets] and backslash
// escapes. Its error is worded to follow the pattern: "has an unfinished [".
func Parse(text string) (Glob, error) {
	if !strings.ContainsAny(text, `?[\`) && strings.Count(text, "*") <= 1 {
		return Simple(text), nil
	}
	if strings.Contains(text, "[") {
		text = rewriteSets(text)
	}
	if _, err := path.Match(text, ""); err != nil {
		return Glob{}, errors.New(`has an unfinished [ or \ (\[ and \\ stand for the characters themselves)`)
	}
	return Glob{kind: general, text: text}, nil
}

// Literal returns the only name that g matches, if g was written without wildcards or escapes.
func (g *Glob) Literal() (name string, ok bool) {
	if g.kind != literal {
		return "", false
	}
	return g.text, true
}

// Matches reports whether g matches the whole of name.
func (g *Glob) Matches(name string) bool {
	switch g.kind {
	case literal:
		return name == g.text
	case oneStar:
		rest, ok := strings.CutPrefix(name, g.prefix)
		return ok && strings.HasSuffix(rest, g.suffix)
	default:
		matched, _ := path.Match(g.text, name) // Parse has refused any malformed pattern.
		return matched
	}
}

// A List matches a name if any of its globs does.
type List []Glob

// NewList parses globs that have white space between them. It is for tables in
// the program, and panics if one is malformed.
func NewList(globs string) List {
	var list List
	for text := range strings.FieldsSeq(globs) {
		g, err := Parse(text)
		if err != nil {
			panic(text + " " + err.Error())
		}
		list = append(list, g)
	}
	return list
}

// Matches reports whether any glob in the list matches name.
func (l List) Matches(name string) bool {
	for i := range l {
		if l[i].Matches(name) {
			return true
		}
	}
	return false
}

// classes are the POSIX character classes, as path.Match takes them.
var classes = strings.NewReplacer(
	"[:alnum:]", "0-9A-Za-z", "[:alpha:]", "A-Za-z", "[:blank:]", " \t", "[:cntrl:]", "\x01-\x1f\x7f",
	"[:digit:]", "0-9", "[:graph:]", "!-~", "[:lower:]", "a-z", "[:print:]", " -~",
	"[:punct:]", "!-/:-@[-`{-~", "[:space:]", "\t-\r ", "[:upper:]", "A-Z", "[:xdigit:]", "0-9A-Fa-f",
)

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
