package report

import (
	"strings"

	"github.com/snapguard/snapguard/internal/risks"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/snap"
)

// Others is what someone else changed while a session or a step ran.
type Others struct {
	// Session is the one that did it, or "" if an undo or a redo did.
	Session snap.ID
	Changes []snap.Change
}

func (o Others) who() string {
	if o.Session == "" {
		return "an undo or a redo"
	}
	return "session " + string(o.Session)
}

// of returns another's changes, to be laid out as c's are. They raise no flags.
func (c *Changes) of(o Others) *Changes {
	theirs := &Changes{
		Diff: snap.Diff{Changes: o.Changes}, Flags: new(risks.Result),
		Roots: c.Roots, Workspace: c.Workspace, Home: c.Home, State: c.State, Named: c.Named, Lines: c.Lines,
	}
	last := ""
	for _, change := range o.Changes {
		if dir, _, inGit := strings.Cut(change.Path, "/.git/"); inGit && dir != last {
			theirs.Flags.Repos = append(theirs.Flags.Repos, risks.Repo{GitDir: dir + "/.git", News: []string{"changes in git"}})
			last = dir
		}
	}
	return theirs
}

// OthersBrief names who else changed something meanwhile, or returns "".
func (c *Changes) OthersBrief() string {
	return strings.Join(mapped(c.Others, func(o Others) string { return "by " + o.who() + ": " + c.of(o).Brief() }), "; ")
}

// othersInShort adds a line for each of the first few who changed something meanwhile.
func (c *Changes) othersInShort(p *page) {
	const named = 3
	for i, o := range c.Others {
		if left := len(c.Others) - i; i >= named && left > 1 {
			p.line("  And " + textfmt.Count(int64(left), "more session") + ".")
			return
		}
		theirs := c.of(o)
		where := ""
		if sections := theirs.sections(false); len(sections) == 1 && sections[0].rows > 0 {
			s := sections[0]
			if len(s.asides)+len(s.owners) == 0 {
				where = theirs.where(s)
			}
			if s.path != c.Workspace {
				where = join(" ", where, "in "+textfmt.Path(s.path, c.Home))
			}
		}
		p.wrap("  ", "Meanwhile, by "+o.who()+": "+join(" ", theirs.Brief(), where))
	}
}

// othersInFull lists every path that others changed meanwhile.
func (c *Changes) othersInFull(p *page) {
	for _, o := range c.Others {
		theirs := c.of(o)
		for _, s := range theirs.sections(true) {
			p.gap()
			p.line("Meanwhile, by " + o.who() + ", in " + p.style.Bold(textfmt.Path(s.path, c.Home)) + "  " + past.count(s.counts))
			p.table(mapped(fold(s.node, s.rows+1), func(r row) cells { return theirs.cells(p.style, r, s.path) }))
		}
	}
}
