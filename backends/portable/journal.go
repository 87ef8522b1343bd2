package portable

import (
	"errors"
	"path"
)

// errNewLink ends a walk that the journal guides. A write through a new hard
// link raises no event at the file's other names, so they must be looked for.
var errNewLink = errors.New("a file has a new hard link")

// changes are the directories that a journal says need a look.
type changes struct {
	// entered holds the changed directories and their ancestors.
	entered map[string]bool
	trees   map[string]bool
}

// askJournal returns what changed since the last capture, or nil if everything
// must be walked, and the token for this capture.
func (c *capture) askJournal(last *head, rules string) (*changes, string) {
	if c.Journal == nil || c.Pace != nil && c.Pace.Resume != nil {
		return nil, ""
	}
	token := ""
	if c.trusted && last.rules == rules {
		token = last.token
	}
	answer := c.Journal.Since(c.ctx, c.Path, token)
	if answer.All || token == "" || c.isLate() {
		return nil, answer.Token
	}
	changed := &changes{entered: map[string]bool{}, trees: map[string]bool{}}
	for _, dir := range answer.Trees {
		changed.trees[dir] = true
	}
	// Parts that were captured a moment ago take the place of what was known.
	for _, done := range c.Done {
		changed.enter(done.Path)
	}
	for _, dirs := range [][]string{answer.Dirs, answer.Trees} {
		for _, dir := range dirs {
			changed.enter(dir)
		}
	}
	return changed, answer.Token
}

func (c *changes) enter(dir string) {
	for ; !c.entered[dir]; dir = path.Dir(dir) {
		c.entered[dir] = true
	}
}

// spares reports whether nothing has happened at or below dir.
func (c *changes) spares(dir string) bool {
	if c == nil || c.entered[dir] {
		return false
	}
	for ; len(c.trees) > 0 && dir != "/"; dir = path.Dir(dir) {
		if c.trees[dir] {
			return false
		}
	}
	return true
}
