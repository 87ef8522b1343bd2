package report

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/snapguard/snapguard/internal/risks"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/ui/suggest"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/snap"
)

// A Summary is what is said about a session besides its changes.
type Summary struct {
	Session snap.Session
	Lasted  time.Duration
	Suggest suggest.Builder
	// Causes are the steps behind the damage, the worst first.
	Causes []Cause
	// Notes are whole sentences, safe to print.
	Notes []string
	Hints []Hint
}

// A Cause is a step during which damage was done.
type Cause struct {
	ID snap.ID
	snap.Step
	// Changed is the step's Brief.
	Changed string
}

// SessionName names a session and its command: "kqzt (claude, 14 minutes)". The
// time is left out if it is zero.
func SessionName(s snap.Session, lasted time.Duration) string {
	program := ""
	if len(s.Command) > 0 {
		program = textfmt.Clip(textfmt.Quote(path.Base(s.Command[0])), 24)
	}
	if lasted > 0 {
		program = join(", ", program, textfmt.Span(lasted))
	}
	return fmt.Sprintf("%s (%s)", s.ID, program)
}

// Irreversible marks a step whose command reaches where no snapshot does.
const Irreversible = "cannot be undone here"

// Call gives a step's tool call on one line: "Bash: rm -rf src".
func Call(s snap.Step) string {
	if s.Call == "" {
		return textfmt.Quote(s.Tool)
	}
	return textfmt.Quote(s.Tool) + ": " + textfmt.Quote(s.Call)
}

// Summary returns what wrap prints when a session has ended.
func (c *Changes) Summary(style term.Style, s Summary) string {
	const flaggedLines = 8
	p := &page{style: style, suggest: s.Suggest}
	title := "snapguard: session " + SessionName(s.Session, s.Lasted) + " ended."
	sections := c.sections(false)
	unsaved := append(c.gone(style, false), c.unsaved(style, len(sections) == 0, false)...)
	if len(sections)+len(unsaved) == 0 {
		p.line(title + " " + c.sayUnchanged(nothingChanged))
		c.othersInShort(p)
		c.notCompared(p, "  ", c.Known.Unchecked)
	} else {
		p.wrap("", title+" During it:")
		c.flagged(p, flaggedLines)
		p.gap()
		c.totals(p, sections)
		p.table(unsaved)
		c.othersInShort(p)
		p.gap()
	}
	for _, cause := range s.Causes {
		p.line(textfmt.Clip(fmt.Sprintf("  step %s  %s", cause.ID, Call(cause.Step)), 2*style.Width))
		p.line("    " + join(". ", cause.Changed, "Take back only this: "+style.Bold(s.Suggest.Command("undo").ID(cause.ID).String())))
	}
	for _, note := range s.Notes {
		p.wrap("  ", note)
	}
	p.gap()
	p.hints(s.Hints)
	return p.String()
}

// totals adds a line or two for each root.
func (c *Changes) totals(p *page, sections []*section) {
	column := 0
	for _, s := range sections {
		column = max(column, min(textfmt.Width(textfmt.Path(s.path, c.Home)), p.style.Width/3))
	}
	for _, s := range sections {
		var facts []string
		if s.rows > 0 {
			facts = append(facts, join(" ", past.count(s.counts), c.where(s)))
		}
		switch {
		case len(s.asides) > 2:
			facts = append(facts, "git: changes in "+textfmt.Count(int64(len(s.asides)), "repository"))
		default:
			for _, a := range s.asides {
				facts = append(facts, c.name(a.gitDir, s.path, false)+": "+a.words)
			}
		}
		if len(s.owners) > 0 {
			facts = append(facts, s.state())
		}
		root := textfmt.Path(s.path, c.Home)
		if textfmt.Width(root) > column {
			p.line("  " + p.style.Bold(root))
			root = ""
		}
		for _, fact := range facts {
			p.line("  " + p.style.Bold(textfmt.Pad(root, column)) + "   " + fact)
			root = ""
		}
	}
}

// where names the changes of a root if they are few, or else the directory with
// most of the deletions.
func (c *Changes) where(s *section) string {
	const few, short = 3, 40
	nameOf := func(n *node) string { return c.name(n.path, s.path, n.change == nil || n.change.Kind() == snap.Dir) }
	if s.whole() {
		return "(all of it)"
	}
	single := func(n *node) bool { return len(n.children) == 0 || n.whole() }
	all := []*node{s.node}
	for len(all) == 1 && !single(all[0]) {
		all = all[0].children
	}
	if len(all) <= few && !slices.ContainsFunc(all, func(n *node) bool { return !single(n) }) {
		if names := strings.Join(mapped(all, nameOf), ", "); len(all) == 1 || textfmt.Width(names) <= short {
			return "(" + names + ")"
		}
	}
	n, lost := s.node, s.counts.by[deleted]
	for lost > 1 && !n.whole() {
		i := slices.IndexFunc(n.children, func(child *node) bool { return 2*child.counts.by[deleted] > lost })
		if i < 0 {
			break
		}
		n = n.children[i]
	}
	if n == s.node || len(n.children) == 0 {
		return ""
	}
	return fmt.Sprintf("(%s deleted in %s)", textfmt.Number(int64(n.counts.by[deleted])), nameOf(n))
}

// Damage is a change that someone will want to know the cause of.
type Damage struct {
	Path string
	// Lost is set if the harm is in what was deleted at or below Path.
	Lost bool
}

// Damage returns what is flagged, and what is deleted and was neither moved nor
// an application's own.
func (c *Changes) Damage() (damage []Damage) {
	var visit func(n *node)
	visit = func(n *node) {
		if n.change != nil && (n.change.Type == snap.Deleted || n.change.Type == snap.Retyped) && n.counts.by[renamed] == 0 {
			damage = append(damage, Damage{n.path, true})
			return
		}
		for _, child := range n.children {
			visit(child)
		}
	}
	for _, s := range c.sections(false) {
		visit(s.node)
	}
	for _, change := range c.Changes {
		if _, isFolded := c.owner(&change); isFolded && change.Type == snap.Deleted && c.State.IsLoss(change) {
			damage = append(damage, Damage{change.Path, true})
		}
	}
	for _, line := range c.Flags.Lines {
		if line.Rule != risks.MassDeletion && line.Rule != risks.History {
			damage = append(damage, Damage{line.Path, line.Change == snap.Deleted})
		}
	}
	// Every git command writes in the repository, so only the refs tell which one it was.
	for _, change := range c.Changes {
		if slices.ContainsFunc(c.Flags.Of(change.Path), func(f risks.Flag) bool { return f.Rule == risks.History }) {
			damage = append(damage, Damage{change.Path, change.Type == snap.Deleted})
		}
	}
	return damage
}
