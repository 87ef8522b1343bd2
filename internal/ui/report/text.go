package report

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/risks"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/ui/suggest"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/snap"
)

// A Hint is a command to type next, and what it is for.
type Hint struct{ Label, Command string }

// TextOptions say how the text view is laid out.
type TextOptions struct {
	Style   term.Style
	Suggest suggest.Builder
	Title   string
	// Notes are lines for below the changes, safe to print.
	Notes []string
	Hints []Hint
	// Full lists every path. Otherwise directories are folded to fit the screen.
	Full bool
}

// Text returns the text view of the changes.
func (c *Changes) Text(o TextOptions) string {
	sections := c.sections(o.Full)
	if o.Full {
		p, _ := c.layOut(o, sections, math.MaxInt/2)
		return p.String()
	}
	fits := func(p *page) bool { return p.height() < o.Style.Height } // The last line is for the prompt.
	if p, _ := c.layOut(o, sections, o.Style.Height); !c.Plan && !p.folded && fits(p) {
		return p.String()
	}
	// What came or went as a whole is the first to be folded, unless it was asked about.
	for _, s := range sections {
		s.close(func(n *node) bool {
			return c.Plan || !slices.ContainsFunc(c.Named, func(path string) bool { return snap.Within(path, n.path) })
		})
	}
	for budget := o.Style.Height; ; budget-- {
		p, used := c.layOut(o, sections, budget)
		if budget = min(budget, used); fits(p) || budget <= fewestFlagged+fewestSplit*len(sections) {
			return p.String()
		}
	}
}

// fewestFlagged is how many flagged lines even the smallest screen gets.
const fewestFlagged = 3

// layOut gives the flags and the trees at most budget rows, and returns how many they took.
func (c *Changes) layOut(o TextOptions, sections []*section, budget int) (p *page, used int) {
	p = &page{style: o.Style, suggest: o.Suggest}
	p.wrap("", o.Title)
	tops, need := mapped(sections, func(s *section) *node { return s.node }), 0
	for _, top := range tops {
		need += top.rows
	}
	used = min(len(c.Flags.Lines), max(fewestFlagged, budget*2/5, budget-need))
	c.flagged(p, used)
	asides := max(2, budget/8)
	for i, rows := range share(tops, budget-used) {
		s := sections[i]
		p.gap()
		p.line(join("  ", p.style.Bold(textfmt.Path(s.path, c.Home)), c.wording().count(s.counts), lineCounts(p.style, s.counts)))
		table := mapped(rows, func(r row) cells { return c.cells(p.style, r, s.path) })
		p.table(append(table, c.asides(s, asides)...))
		used += len(rows)
		p.folded = p.folded || slices.ContainsFunc(rows, row.hides)
	}
	if len(sections)+len(c.gone(p.style, false))+len(c.unsaved(p.style, true, false)) == 0 {
		p.gap()
		p.line(c.sayUnchanged(noChanges))
	} else if c.Known.Retimed > 0 {
		p.line("  Only the times of " + textfmt.Count(int64(c.Known.Retimed), "more file") + " changed.")
	}
	p.gap()
	if o.Full {
		c.othersInFull(p)
	} else {
		c.othersInShort(p)
	}
	p.gap()
	c.uncovered(p, o.Full)
	for _, note := range o.Notes {
		p.line(note)
	}
	if (p.folded || len(c.Others) > 0 && !o.Full) && !c.Plan {
		o.Hints = append([]Hint{{"Every path", "add --full"}}, o.Hints...)
	}
	p.hints(o.Hints)
	return p, used
}

// flagged adds the lines that deserve a second look, at most limit of them.
func (c *Changes) flagged(p *page, limit int) {
	lines, more := c.Flags.Lines, 0
	if len(lines) > limit {
		lines, more = lines[:limit-1], len(lines)-limit+1
	}
	p.gap()
	p.table(mapped(lines, func(l risks.Line) cells {
		name := c.name(l.Path, c.Workspace, l.Dir)
		if l.Rule == risks.MassDeletion && l.Change != snap.Deleted {
			l.Change, name = snap.Deleted, "in "+name
		} else if l.Files > 1 {
			name += " (" + textfmt.Count(int64(l.Files), "file") + ")"
		}
		return cells{p.style.Yellow("!") + " " + past.paint(p.style, verbOf(l.Change)), name, l.Message}
	}))
	if more > 0 {
		p.line(fmt.Sprintf("  %s and %s more: %s lists them", p.style.Yellow("!"), textfmt.Number(int64(more)), p.suggest.Command("diff", "--full")))
	}
}

func (c *Changes) cells(style term.Style, r row, root string) cells {
	w := c.wording()
	mixed := textfmt.Pad(w.mixed, w.width)
	if r.rest != nil {
		return cells{mixed, "the rest of " + c.name(r.path, root, true), join("  ", w.count(*r.rest), lineCounts(style, *r.rest))}
	}
	isDir := r.change == nil || r.change.Kind() == snap.Dir
	name, lines, files := c.name(r.path, root, isDir), lineCounts(style, r.counts), ""
	if isDir && r.counts.files > 0 {
		files = textfmt.Count(r.counts.files, "file")
	}
	switch v, one := r.counts.only(); {
	case r.movedTo != "":
		return cells{w.paint(style, renamed), name + " → " + c.name(r.movedTo, root, isDir), files}
	case !r.folded && len(r.children) > 0:
		return cells{w.paint(style, verbOf(r.change.Type)), name, Detail(r.change)}
	case !r.folded:
		return cells{w.paint(style, verbOf(r.change.Type)), name, join("  ", Detail(r.change), lines)}
	case r.whole():
		return cells{w.paint(style, v), name, join("  ", files, lines)}
	case one && files != "" && v != renamed:
		return cells{w.paint(style, v), "in " + name, join("  ", files, lines)}
	}
	return cells{mixed, "in " + name, join("  ", w.count(r.counts), lines)}
}

// Detail says of a change what its type alone does not.
func Detail(c *snap.Change) string {
	a, b := c.Before, c.After
	var parts []string
	switch c.Type {
	case snap.Retyped:
		parts = append(parts, a.Kind.String()+" → "+b.Kind.String())
	case snap.Added, snap.Deleted:
	default:
		if a.Mode != b.Mode {
			parts = append(parts, fmt.Sprintf("mode %03o → %03o", a.Mode, b.Mode))
		}
		if a.UID != b.UID || a.GID != b.GID {
			parts = append(parts, fmt.Sprintf("owner %d:%d → %d:%d", a.UID, a.GID, b.UID, b.GID))
		}
		if b.Gap == 0 && a.Gap == 0 && !slices.Equal(a.Xattrs, b.Xattrs) {
			parts = append(parts, "extended attributes")
		}
	}
	if b.Kind == snap.Symlink && a.Target != b.Target {
		parts = append(parts, "links to "+textfmt.Quote(b.Target))
	}
	return strings.Join(parts, ", ")
}

func lineCounts(style term.Style, t counts) string {
	if t.lines == (LineCount{}) {
		return ""
	}
	return style.Green("+"+textfmt.Number(t.lines.Added)) + " " + style.Red("-"+textfmt.Number(t.lines.Removed))
}

func (c *Changes) asides(s *section, limit int) (table []cells) {
	for i, a := range s.asides {
		if left := len(s.asides) - i; i >= limit && left > 1 {
			table = append(table, cells{"git     ", textfmt.Count(int64(left), "more repository"), ""})
			break
		}
		table = append(table, cells{"git     ", c.name(a.gitDir, s.path, true), a.words})
	}
	if len(s.owners) > 0 {
		table = append(table, cells{"state   ", strings.Join(s.owners, ", "), join(", ", textfmt.Count(s.stateFiles, "path"), s.stateLosses())})
	}
	return table
}

// uncovered tells what could not be compared. What was there, was never saved
// and is now gone is a loss, and is named.
func (c *Changes) uncovered(p *page, full bool) {
	var table []cells
	var unknown []snap.Gap
	for _, gap := range c.Gaps {
		switch _, isShown := snap.Search(c.Known.Unsaved, gap.Path); {
		case gap.Gone || isShown && gap.Size > 0:
		case full:
			table = append(table, cells{"unknown ", c.name(gap.Path, c.Workspace, false), "not compared: " + gap.Reason.String()})
		default:
			unknown = append(unknown, gap)
		}
	}
	p.table(slices.Concat(c.gone(p.style, full), c.unsaved(p.style, true, full), table))
	c.notCompared(p, "", unknown)
}

// notCompared adds a line that counts some gaps by reason, if there are any.
func (c *Changes) notCompared(p *page, margin string, gaps []snap.Gap) {
	byReason := map[snap.Reason][]snap.Gap{}
	for _, gap := range gaps {
		byReason[gap.Reason] = append(byReason[gap.Reason], gap)
	}
	if len(byReason) > 0 {
		p.wrap(margin, "Not compared: "+strings.Join(mapped(slices.Sorted(maps.Keys(byReason)), func(why snap.Reason) string {
			gaps := byReason[why]
			example := c.name(gaps[0].Path, c.Workspace, false)
			if len(gaps) > 1 {
				example += ", …"
			}
			return fmt.Sprintf("%s %s (%s)", textfmt.Number(int64(len(gaps))), why, example)
		}), ", ")+".")
	}
}

func (c *Changes) gone(style term.Style, full bool) (table []cells) {
	const named = 3
	table = c.movedUnsaved(full)
	gone := slices.DeleteFunc(slices.Clone(c.Gaps), func(g snap.Gap) bool { return !g.Gone || c.MovedTo[g.Path] != "" })
	// What a rule left out is missed least.
	slices.SortStableFunc(gone, func(a, b snap.Gap) int {
		return boolOrder(a.Reason == snap.Excluded) - boolOrder(b.Reason == snap.Excluded)
	})
	for i, gap := range gone {
		if !full && i == named-1 && len(gone) > named {
			return append(table, cells{style.Red("gone    "), textfmt.Count(int64(len(gone)-i), "more path"), "not saved either"})
		}
		table = append(table, cells{style.Red("gone    "), c.name(gap.Path, c.Workspace, false), "was not saved (" + gap.Reason.String() + ")"})
	}
	return table
}

// movedUnsaved tells where the files are now that were not saved under their old names.
func (c *Changes) movedUnsaved(full bool) (table []cells) {
	const named = 3
	for i, from := range slices.SortedFunc(maps.Keys(c.MovedTo), snap.ComparePaths) {
		if !full && i == named-1 && len(c.MovedTo) > named {
			return append(table, cells{"moved   ", textfmt.Count(int64(len(c.MovedTo)-i), "more file"), ""})
		}
		table = append(table, cells{"moved   ", c.name(from, c.Workspace, false) + " → " + c.name(c.MovedTo[from], c.Workspace, false), ""})
	}
	return table
}

func boolOrder(b bool) int {
	if b {
		return 1
	}
	return 0
}
