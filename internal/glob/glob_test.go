package glob

import (
	"path"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for _, c := range []struct{ pattern, matches, misses string }{
		{"a.go", "a.go", "ab.go a.goo"},
		{"*.go", "a.go .go", "a.c"},
		{"ab*ba", "abba ab-ba", "aba"},
		{"a*b*c", "abc a-b-c", "acb"},
		{"?", "a 中", "ab"},
		{"[!a-c]", "d", "a c"},
		{"[]a-]", "] a -", "b"},
		{"[[:digit:]]x", "1x", "ax"},
		{`\*`, "*", "a"},
	} {
		g, err := Parse(c.pattern)
		if err != nil {
			t.Fatalf("%s: %v", c.pattern, err)
		}
		for name := range strings.FieldsSeq(c.matches) {
			if !g.Matches(name) {
				t.Errorf("%s does not match %s", c.pattern, name)
			}
		}
		for name := range strings.FieldsSeq(c.misses) {
			if g.Matches(name) {
				t.Errorf("%s matches %s", c.pattern, name)
			}
		}
	}
	for _, pattern := range []string{"[a", `a\`} {
		if _, err := Parse(pattern); err == nil {
			t.Errorf("%s is accepted", pattern)
		}
	}
}

func TestSimpleGlobsHaveOneWildcard(t *testing.T) {
	g := Simple("[a]?*y*")
	for name, want := range map[string]bool{"[a]?-y*": true, "ab-y*": false, "[a]?-y-": false} {
		if g.Matches(name) != want {
			t.Errorf("Matches(%q) is not %v", name, want)
		}
	}
}

func TestListMatchesAnyOfItsGlobs(t *testing.T) {
	list := NewList("*.db\n\t*.db-*")
	if !list.Matches("a.db") || !list.Matches("a.db-wal") || list.Matches("a.dbx") {
		t.Errorf("%v matches the wrong names", list)
	}
}

// The quick ways of matching must agree with the general one.
func FuzzParse(f *testing.F) {
	f.Add("ab*ba", "aba")
	f.Add("*\xff", "a\xff")
	f.Add("[!]a-]*", "b")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		g, err := Parse(pattern)
		if err != nil {
			return
		}
		got := g.Matches(name)
		if strings.Contains(pattern, "[") || strings.Contains(name, "/") {
			return // path.Match reads sets differently, and a name has no slash.
		}
		if want, _ := path.Match(pattern, name); got != want {
			t.Errorf("%q on %q gives %v", pattern, name, got)
		}
	})
}
