package search

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

func TestNamePatterns(t *testing.T) {
	for _, c := range []struct {
		pattern, path string
		want          bool
	}{
		{"", "/p/a", true},
		{"voice", "/p/InVoice.txt", true},
		{"ÉTÉ", "/p/été.txt", true},
		{"src", "/p/src/a.go", false},
		{"src/", "/p/src", true},
		{"./src/a", "/p/src/a.go", true},
		{"p/src", "/p/src/a.go", false},
		{"*.GO", "/p/a.go", true},
		{"*.go", "/p/a.gold", false},
		{"[[:upper:]]*", "/p/Makefile", true},
		{"[id].tsx", "/p/[id].tsx", true},
		{`\[id]*`, "/p/[id].tsx", true},
		{"src/*.go", "/p/src/a.go", true},
		{"src/*.go", "/p/src/b/a.go", false},
		{"src/**/*.go", "/p/src/a.go", true},
		{"src/**/*.go", "/p/src/b/c/a.go", true},
		{"/src/*.go", "/p/src/a.go", false},
		{"/p/**/a.g?", "/p/src/a.go", true},
	} {
		pattern, err := ParseNamePattern(c.pattern)
		testenv.Must(t, err)
		if got := pattern.Matches(c.path); got != c.want {
			t.Errorf("%q matches %s: %v", c.pattern, c.path, got)
		}
	}
	for _, bad := range []string{"[", "a/[b", `a\`, "/"} {
		if _, err := ParseNamePattern(bad); err == nil {
			t.Errorf("%q is taken as a pattern", bad)
		}
	}
}

// Whatever a name is, to type it finds it, or is refused.
func FuzzNamePattern(f *testing.F) {
	for _, name := range []string{"a.go", "[id].tsx", "**/[!a-z]*", `\*`, "İ\xff"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		pattern, err := ParseNamePattern(typed)
		path := "/p/" + strings.TrimRight(typed, "/")
		if err == nil && !pattern.Matches(path) {
			t.Errorf("%q does not match %q", typed, path)
		}
	})
}

// inMemory is a file with no holes.
type inMemory struct{ *bytes.Reader }

func (m inMemory) Data() []snap.Extent { return []snap.Extent{{Length: m.Size()}} }
func (inMemory) Check() error          { return nil }
func (inMemory) Close() error          { return nil }

func hitsIn(t *testing.T, pattern *LinePattern, text string) []hit {
	found := scan{pattern: pattern}
	testenv.Must(t, found.read(t.Context(), inMemory{bytes.NewReader([]byte(text))}))
	return found.hits
}

// The needles must never keep a matching line from being found.
func FuzzLinePattern(f *testing.F) {
	const text = "\ufeffone Two\r\n\nthree \u212aiſs É\xff\none Two\nabab foo_bar"
	for _, expression := range []string{"", "^one", "two$", "kiss", "é", `\x{fffd}`, "(ab){2}|thr+ee", "x{0,2}foo", "a?|zz", `(?i:T)wo\b`, `o\nt`} {
		f.Add(expression, text, false)
		f.Add(expression, text, true)
	}
	f.Fuzz(func(t *testing.T, expression, text string, ignoreCase bool) {
		if len(expression) > 100 || len(text) > longestText {
			return
		}
		pattern, err := ParseLinePattern(expression, ignoreCase)
		if err != nil {
			return
		}
		var want []hit
		for i, line := range slices.Collect(strings.Lines(strings.TrimPrefix(text, "\ufeff"))) {
			line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
			if pattern.regexp.MatchString(line) && !slices.ContainsFunc(want, func(h hit) bool { return h.text == line }) {
				want = append(want, hit{lineText: lineText{text: line}, number: i + 1})
			}
		}
		if got := hitsIn(t, pattern, text); !slices.Equal(got, want) {
			t.Errorf("%q in %q:\n got %v\nwant %v", expression, text, got, want)
		}
	})
}

func TestLinesAreFoundAcrossBlocks(t *testing.T) {
	pattern, err := ParseLinePattern(`needle\d`, false)
	testenv.Must(t, err)
	filler := strings.Repeat("-", 1023) + "\n"
	lines := blockSize / len(filler)
	// One line lies across the end of a block. Then one is longer than a block, and its match lies across the end of that.
	text := strings.Repeat(filler, lines-1) + filler[4:] + "needle1\n" + strings.Repeat("é", 10) + "\n" +
		strings.Repeat("=", blockSize-3) + "needle2" + strings.Repeat("=", 2*longestText) + "\nneedle3"
	var got []string
	for _, h := range hitsIn(t, pattern, text) {
		got = append(got, fmt.Sprint(h.number, " ", strings.Trim(h.text, "="), " ", len(h.text)))
	}
	want := []string{fmt.Sprint(lines+1, " needle1 7"), fmt.Sprint(lines+3, " needle2 ", longestText), fmt.Sprint(lines+4, " needle3 7")}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
