package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// nearestKey prefers a key of the same last name, which was put in the wrong table.
func (r *reader) nearestKey(name string) string {
	last := func(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }
	var all, misplaced []string
	for _, k := range r.keys {
		if all = append(all, k.name); last(k.name) == last(name) {
			misplaced = append(misplaced, k.name)
		}
	}
	if len(misplaced) == 0 {
		return nearest(name, all)
	}
	if best := nearest(name, misplaced); strings.Contains(best, ".") {
		return best
	}
	return last(name) + ", which goes above the first [table]"
}

func nearest(name string, known []string) string {
	name = strings.ToLower(name[:min(len(name), maxExcerpt)])
	distance := func(to string) int {
		// A key may have been written without its table.
		_, last, _ := strings.Cut(to, ".")
		return min(levenshtein.ComputeDistance(name, to), levenshtein.ComputeDistance(name, last)+1)
	}
	return slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
}

func (r *reader) problem(at int, format string, args ...any) {
	// What follows a syntax error is often only its echo.
	if r.syntaxErrors > 0 || len(r.problems) > maxProblems {
		return
	}
	if len(r.problems) == maxProblems {
		format, args = "more problems follow", nil
	}
	r.problems = append(r.problems, fmt.Errorf("%s, line %d: %s", excerpt(r.path, len(r.path)), r.line(at), fmt.Sprintf(format, args...)))
}

// excerpt shortens text from the file, and makes it safe to print.
func excerpt(text string, limit int) string {
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit], "") + "…"
	}
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }) {
		return strconv.Quote(text)
	}
	return text
}
