package search

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/glob"
	"github.com/snapguard/snapguard/snap"
)

// A NamePattern matches the paths whose name has some text in it, or fits it as a glob,
// in any letter case. Text with a slash also says what comes before the name. The zero
// value matches every path.
type NamePattern struct {
	part     string
	hasSlash bool
	// steps are set for a glob. They match a path's last names or, if anchored, all of them.
	steps    []globStep
	anchored bool
}

// A globStep matches one name or, for **, any number of them.
type globStep struct {
	asTyped, lower glob.Glob
	anyDepth       bool
}

// NamePart returns the pattern in which every character stands for itself.
func NamePart(text string) NamePattern {
	return NamePattern{part: strings.ToLower(text), hasSlash: strings.Contains(text, "/")}
}

// ParseNamePattern reads what a user typed. Its error is worded to follow the pattern.
func ParseNamePattern(text string) (NamePattern, error) {
	trimmed := strings.TrimRight(strings.TrimPrefix(text, "./"), "/")
	if trimmed == "" && text != "" {
		return NamePattern{}, errors.New("has no name in it")
	}
	pattern := NamePart(trimmed)
	if !strings.ContainsAny(trimmed, `*?[\`) {
		return pattern, nil
	}
	pattern.anchored = trimmed[0] == '/'
	for _, name := range snap.Steps("", trimmed) {
		asTyped, err := glob.Parse(name)
		if err != nil {
			return NamePattern{}, err
		}
		lower, err := glob.Parse(strings.ToLower(name))
		if err != nil {
			return NamePattern{}, fmt.Errorf("in lower case %w", err)
		}
		pattern.steps = append(pattern.steps, globStep{asTyped: asTyped, lower: lower, anyDepth: name == "**"})
	}
	return pattern, nil
}

// Matches reports whether the pattern matches an absolute path. A glob is also tried as
// plain text, since names such as [id].tsx are common.
func (p *NamePattern) Matches(path string) bool {
	name := path[strings.LastIndexByte(path, '/')+1:]
	if !p.hasSlash {
		lower := strings.ToLower(name)
		return strings.Contains(lower, p.part) || len(p.steps) == 1 && p.steps[0].matches(name, lower)
	}
	lower := strings.ToLower(path)
	// The text must reach into the name, or else all below a directory would match.
	if at := strings.LastIndex(lower, p.part); at >= 0 && at+len(p.part) > strings.LastIndexByte(lower, '/') {
		return true
	}
	return len(p.steps) > 0 && p.fits(snap.Steps("/", path))
}

func (s *globStep) matches(name, lower string) bool {
	return s.asTyped.Matches(name) || s.lower.Matches(lower)
}

// fits matches the steps against the names of a path, from the last one back.
func (p *NamePattern) fits(names []string) bool {
	// left[n] says that the steps so far can leave the first n names unmatched.
	left := make([]bool, len(names)+1)
	left[len(names)] = true
	for i := range slices.Backward(p.steps) {
		step := &p.steps[i]
		if step.anyDepth {
			for n := len(names); n > 0; n-- {
				left[n-1] = left[n-1] || left[n]
			}
			continue
		}
		for n, name := range names {
			left[n] = left[n+1] && step.matches(name, strings.ToLower(name))
		}
		left[len(names)] = false
	}
	return left[0] || !p.anchored && slices.Contains(left, true)
}
