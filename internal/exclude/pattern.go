package exclude

import (
	"errors"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/glob"
	"github.com/snapguard/snapguard/snap"
)

// A pattern is one line in gitignore syntax.
type pattern struct {
	// segments lead down from any of bases. A blank line or a comment has none.
	segments         []segment
	bases            []string
	negated, dirOnly bool
}

// A segment is what stands between two slashes of a pattern.
type segment struct {
	glob.Glob
	// anyDepth is set for **, which stands for any number of names, or none.
	anyDepth bool
}

// CheckPattern says what is wrong with a pattern, in words that follow it:
// "names nothing inside a root".
func CheckPattern(text string) error {
	_, err := parse(text, "", nil)
	return err
}

// parse reads a pattern that is relative to each of bases, unless it begins with home.
func parse(text, home string, bases []string) (pattern, error) {
	p := pattern{bases: bases}
	text = trimTrailingSpaces(text)
	if text == "" || text[0] == '#' {
		return p, nil
	}
	text, p.negated = strings.CutPrefix(text, "!")
	text, p.dirOnly = strings.CutSuffix(text, "/")
	text, inHome := cutHome(text, home)
	if inHome {
		p.bases = []string{home}
	}
	if !strings.Contains(text, "/") {
		p.segments = []segment{{anyDepth: true}}
	}
	for name := range strings.SplitSeq(text, "/") {
		if name == "" || name == "." {
			continue
		}
		s, err := parseSegment(name)
		if err != nil {
			return p, err
		}
		p.segments = append(p.segments, s)
	}
	if text == "" || text == "." || len(p.segments) == 0 {
		return p, errors.New("names nothing inside a root")
	}
	// dir/** is what lies below dir, and not dir itself.
	if p.lastSegment().anyDepth {
		p.segments = append(p.segments, segment{Glob: glob.Simple("*")})
	}
	return p, nil
}

// trimTrailingSpaces keeps a space that a backslash escapes.
func trimTrailingSpaces(text string) string {
	trimmed := strings.TrimRight(text, " ")
	if trimmed != text && strings.HasSuffix(trimmed, `\`) {
		return trimmed + " "
	}
	return trimmed
}

// cutHome removes any spelling of the home directory from the start of a pattern.
func cutHome(text, home string) (rest string, found bool) {
	for _, prefix := range []string{"~", "$HOME", "${HOME}", home} {
		if prefix == "" || prefix == "/" {
			continue
		}
		if text == prefix || strings.HasPrefix(text, prefix+"/") {
			return text[len(prefix):], true
		}
	}
	return text, false
}

func parseSegment(name string) (segment, error) {
	switch name {
	case "..":
		return segment{}, errors.New("has a .. that leads out of the root")
	case "**":
		return segment{anyDepth: true}, nil
	}
	g, err := glob.Parse(name)
	return segment{Glob: g}, err
}

func (p *pattern) lastSegment() *segment { return &p.segments[len(p.segments)-1] }

// matches reports whether p matches file, whose last name is given too.
func (p *pattern) matches(file, name string, isDir bool) bool {
	if p.dirOnly && !isDir {
		return false
	}
	// The last name rules out most files, without the path being split.
	if !p.lastSegment().Matches(name) {
		return false
	}
	return slices.ContainsFunc(p.bases, func(base string) bool {
		return base != "" && snap.Within(file, base) && matchAll(p.segments, snap.Steps(base, file))
	})
}

// matchAll reports whether segments match all of names. On a mismatch it lets
// the latest ** take one more name. It never goes back to an earlier **, so no
// pattern takes exponential time.
func matchAll(segments []segment, names []string) bool {
	seg, name := 0, 0
	retrySeg, retryName := -1, 0
	for name < len(names) {
		switch {
		case seg < len(segments) && segments[seg].anyDepth:
			seg++
			retrySeg, retryName = seg, name
		case seg < len(segments) && segments[seg].Matches(names[name]):
			seg++
			name++
		case retrySeg < 0:
			return false
		default:
			retryName++
			seg, name = retrySeg, retryName
		}
	}
	return seg == len(segments)
}

// reachesBelow reports whether p, which has one base, could match below dir.
func (p *pattern) reachesBelow(dir string) bool {
	base := p.bases[0]
	if !snap.Within(dir, base) {
		return false
	}
	segments := p.segments
	for name := range strings.SplitSeq(strings.TrimPrefix(dir[len(base):], "/"), "/") {
		if segments[0].anyDepth {
			return true
		}
		if len(segments) == 1 || !segments[0].Matches(name) {
			return false
		}
		segments = segments[1:]
	}
	return true
}
