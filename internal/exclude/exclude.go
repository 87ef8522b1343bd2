// Package exclude decides by its name what a capture leaves out, and what in
// home is an application's own state. It reads no file, and imports only snap and
// leaf packages.
package exclude

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/snap"
)

// A Matcher applies the patterns of one snap.Rules. Paths are clean and
// absolute. It may be used from several goroutines at once.
type Matcher struct {
	root       string
	inHome     bool
	workspaces []string
	// everywhere is the key exclude, and home the built-in list followed by
	// the key home.exclude.
	everywhere, home list
	// takeBacks are the positions in home of the ! patterns that spell out a
	// path. Unlike git's, they reach into an excluded directory.
	takeBacks []int
}

// Compile prepares the patterns of rules. Hidden and MaxFileSize are left to
// the caller.
func Compile(rules snap.Rules) (*Matcher, error) {
	m := &Matcher{root: rules.Root, inHome: rules.InHome}
	for _, workspace := range rules.Workspaces {
		// In home itself, home's rules apply.
		if rules.Home == "" || !snap.Within(rules.Home, workspace) {
			m.workspaces = append(m.workspaces, workspace)
		}
	}
	if err := m.everywhere.add(rules.Exclude, rules.Home, append([]string{rules.Root}, m.workspaces...)); err != nil {
		return nil, err
	}
	if !rules.InHome || rules.Home == "" {
		return m, nil
	}
	if err := m.home.add(slices.Concat(rebuildable, rules.HomeExclude), rules.Home, slices.Compact([]string{rules.Home, rules.Root})); err != nil {
		return nil, err
	}
	for i := range m.home.patterns {
		p := &m.home.patterns[i]
		if p.negated && !p.segments[0].anyDepth {
			m.takeBacks = append(m.takeBacks, i)
		}
	}
	return m, nil
}

// Excluded reports whether a path is left out, given that no directory between
// the root and it is. The root itself never is.
func (m *Matcher) Excluded(p string, isDir bool) bool {
	if p == m.root {
		return false
	}
	i := m.everywhere.last(p, isDir)
	if i >= 0 && !m.everywhere.patterns[i].negated {
		return true
	}
	i = m.decisive(p, isDir)
	if i < 0 || m.home.patterns[i].negated || !m.InHome(p) {
		return false
	}
	// An excluded directory is still entered if something below it is wanted.
	return !isDir || !m.leadsToWanted(p, i)
}

// ByUser reports whether one of the user's own patterns leaves a path out, whichever
// kind of file it is.
func (m *Matcher) ByUser(p string) bool {
	if i := m.everywhere.last(p, true); i >= 0 && !m.everywhere.patterns[i].negated {
		return true
	}
	i := m.decisive(p, true)
	return i >= len(rebuildable) && !m.home.patterns[i].negated
}

// InHome reports whether home's rules apply at a path.
func (m *Matcher) InHome(p string) bool {
	return m.inHome && !slices.ContainsFunc(m.workspaces, func(w string) bool { return snap.Within(p, w) })
}

// CacheDir reports whether a valid CACHEDIR.TAG in a directory excludes it. A !
// pattern for the tag, the directory, or a path above or below it says no.
func (m *Matcher) CacheDir(dir string) bool {
	if dir == m.root || !m.InHome(dir) || m.leadsToWanted(dir, -1) {
		return false
	}
	tag := snap.Join(dir, "CACHEDIR.TAG")
	for p := tag; len(p) > len(m.root); p = path.Dir(p) {
		i := m.home.last(p, p != tag)
		if i >= 0 && m.home.patterns[i].negated {
			return false
		}
	}
	return true
}

// decisive returns the position of the home pattern that decides a path, or -1.
// A directory that is entered only to reach something that was taken back hands
// its own pattern down to everything else in it.
func (m *Matcher) decisive(p string, isDir bool) int {
	if len(m.home.patterns) == 0 {
		return -1
	}
	for {
		if i := m.home.last(p, isDir); i >= 0 {
			return i
		}
		p, isDir = p[:max(strings.LastIndexByte(p, '/'), 0)], true
		if len(p) <= len(m.root) || !m.leadsToWanted(p, -1) {
			return -1
		}
	}
}

// leadsToWanted reports whether dir is on the way to a workspace, or to a path that
// a home pattern past the given position takes back.
func (m *Matcher) leadsToWanted(dir string, past int) bool {
	for _, i := range m.takeBacks {
		if i > past && m.home.patterns[i].reachesBelow(dir) {
			return true
		}
	}
	return slices.ContainsFunc(m.workspaces, func(w string) bool { return len(w) > len(dir) && snap.Within(w, dir) })
}

// A list holds patterns in order, indexed so that most paths cost one look-up.
type list struct {
	patterns []pattern
	// byName holds the positions of the patterns that end in a literal name,
	// and wild those of the others.
	byName map[string][]int
	wild   []int
}

func (l *list) add(texts []string, home string, bases []string) error {
	l.byName = make(map[string][]int, len(texts))
	for _, text := range texts {
		p, err := parse(text, home, bases)
		if err != nil {
			return fmt.Errorf("the pattern %q %w", text, err)
		}
		if len(p.segments) == 0 {
			continue
		}
		name, isLiteral := p.lastSegment().Literal()
		if isLiteral {
			l.byName[name] = append(l.byName[name], len(l.patterns))
		} else {
			l.wild = append(l.wild, len(l.patterns))
		}
		l.patterns = append(l.patterns, p)
	}
	return nil
}

// last returns the position of the last pattern that matches a path, or -1.
func (l *list) last(p string, isDir bool) int {
	if len(l.patterns) == 0 {
		return -1
	}
	name := p[strings.LastIndexByte(p, '/')+1:]
	found := -1
	for _, positions := range [][]int{l.byName[name], l.wild} {
		for _, i := range slices.Backward(positions) {
			if i > found && l.patterns[i].matches(p, name, isDir) {
				found = i
			}
		}
	}
	return found
}
