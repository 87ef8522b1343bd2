package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/snap"
)

// frame counts the lines that belong to no pane: the title, a heading for each, and the keys.
const frame = 1 + int(panes) + 1

// heights shares out the screen. The pane in focus gets the most.
func (m *model) heights() (h [panes]int) {
	room := max(m.style.Height-frame, int(panes))
	switch m.focus {
	case stepsPane:
		h[stepsPane] = min(len(m.entries), max(1, room/2))
		h[changesPane] = max(1, (room-h[stepsPane])*2/3)
	case changesPane:
		h[stepsPane] = min(len(m.entries), max(1, room/5))
		h[changesPane] = max(1, (room-h[stepsPane])*3/5)
	default:
		h[stepsPane], h[changesPane] = 1, 1
	}
	h[patchPane] = room - h[stepsPane] - h[changesPane]
	return h
}

func (m *model) View() tea.View {
	lines := m.helpLines()
	if !m.helping && len(m.visits) > 0 {
		lines = m.pastLines()
	} else if !m.helping {
		lines = m.paneLines()
	}
	screen := make([]string, m.style.Height)
	for i := range min(len(screen), len(lines)) {
		screen[i] = ansi.Truncate(lines[i], m.style.Width, "…")
	}
	view := tea.NewView(strings.Join(screen, "\n"))
	view.AltScreen = true
	return view
}

func (m *model) paneLines() []string {
	h, t := m.heights(), m.entry().tree
	lines := []string{m.style.Bold(m.title)}
	add := func(p pane, heading string, rows []string) {
		heading = "── " + heading + " " + strings.Repeat("─", max(0, m.style.Width-textfmt.Width(heading)-4))
		if p == m.focus {
			heading = m.style.Bold(strings.ReplaceAll(heading, "─", "━"))
		} else {
			heading = m.style.Dim(heading)
		}
		lines = append(lines, heading)
		for _, row := range append(rows, make([]string, h[p])...)[:h[p]] {
			lines = append(lines, m.highlight(ansi.Truncate(row, m.style.Width, "…")))
		}
	}
	add(stepsPane, "Steps"+position(m.cursor.at, len(m.entries), h[stepsPane]), m.stepRows(h[stepsPane]))
	switch {
	case m.entry().err != nil:
		add(changesPane, "Changes", m.wrap(textfmt.Clean(m.entry().err.Error())))
	case t == nil:
		add(changesPane, "Changes", []string{"Comparing…"})
	default:
		add(changesPane, "Changes"+position(t.cursor.at, len(t.rows), h[changesPane])+t.uncompared(), m.changeRows(t, h[changesPane]))
	}
	switch {
	case m.focus == stepsPane:
		add(patchPane, "In full", m.stepDetail())
	case m.patchIsCurrent():
		add(patchPane, m.patchHeading(h[patchPane]), m.patchRows(h[patchPane]))
	default:
		add(patchPane, "Patch", nil)
	}
	return append(lines, m.footer())
}

// position is empty where every row is in sight.
func position(at, rows, height int) string {
	if rows <= height {
		return ""
	}
	return " " + textfmt.Number(int64(at+1)) + "/" + textfmt.Number(int64(rows))
}

func (t *tree) uncompared() string {
	if len(t.Gaps) == 0 {
		return ""
	}
	return " (" + textfmt.Count(int64(len(t.Gaps)), "path") + " not compared)"
}

// A row is a line of the two upper panes.
type row struct {
	current, flagged bool
	marking          marking
	text, note       string
}

// table lines the notes up where there is room. Where there is not, a note
// gives way down to a third of the screen, and then the text does.
func (m *model) table(rows []row) (lines []string) {
	const lead = len(">[x] ! ")
	width, column := m.style.Width-lead-2, 0
	for _, r := range rows {
		if w := ansi.StringWidth(r.text); r.note != "" && w <= width*2/3 {
			column = max(column, w)
		}
	}
	for _, r := range rows {
		cursor, flag, note := " ", " ", m.style.Dim(r.note)
		if r.current {
			cursor = m.style.Bold(">")
		}
		if r.flagged {
			flag, note = m.style.Yellow("!"), r.note
		}
		text := r.text
		if r.note != "" {
			text = ansi.Truncate(text, width-min(textfmt.Width(r.note), width/3), "…")
			text += strings.Repeat(" ", 2+max(0, min(column, width-textfmt.Width(r.note))-ansi.StringWidth(text))) + note
		}
		lines = append(lines, cursor+m.box(r.marking)+" "+flag+" "+text)
	}
	return lines
}

func (m *model) box(how marking) string {
	switch how {
	case fullyMarked:
		return m.style.Bold("[x]")
	case partlyMarked:
		return m.style.Bold("[-]")
	default:
		return m.style.Dim("[ ]")
	}
}

// undoneNotes come before the rest of a row's note, so that they are never cut off.
var undoneNotes = map[Undone]string{PartlyUndone: "(partly undone) ", WhollyUndone: "(undone) "}

func (m *model) stepRows(height int) []string {
	var rows []row
	from, to := m.cursor.window(height, len(m.entries))
	for i := from; i < to; i++ {
		e := &m.entries[i]
		note, flagged := undoneNotes[m.undone(e)]+e.brief, e.flagged
		if slices.ContainsFunc(e.steps, func(i int) bool { return m.steps[i].Irreversible }) {
			note, flagged = "("+report.Irreversible+") "+note, true
		}
		rows = append(rows, row{i == m.cursor.at, flagged, m.entryMarking(i), m.label(e), note})
	}
	return m.table(rows)
}

func (m *model) stepDetail() []string {
	e := m.entry()
	step := m.steps[e.steps[0]]
	text := textfmt.Clean(step.Call)
	if e.isPrompt {
		text = textfmt.Count(int64(len(e.steps)), "step")
	}
	if step.Prompt != "" {
		text += "\n" + m.style.Dim("Prompt: ") + textfmt.Clean(step.Prompt)
	}
	return m.wrap(text)
}

func (m *model) wrap(text string) []string {
	return strings.Split(ansi.Wrap(strings.ReplaceAll(text, "\t", " "), m.style.Width, ""), "\n")
}

func (m *model) changeRows(t *tree, height int) []string {
	if len(t.rows) == 0 {
		return []string{"There is nothing here to mark."}
	}
	var rows []row
	from, to := t.cursor.window(height, len(t.rows))
	for i := from; i < to; i++ {
		n := t.rows[i]
		text, note := m.describe(t, n)
		rows = append(rows, row{i == t.cursor.at, n.flagged, t.marking(n), text, note})
	}
	return m.table(rows)
}

func (m *model) describe(t *tree, n *node) (text, note string) {
	own, name, fold := t.own(n), t.name(n.path, n.within), "  "
	if own == nil || own.Kind() == snap.Dir {
		name += "/"
	}
	if !t.isLeaf(n) {
		fold, note = map[bool]string{true: "▾ ", false: "▸ "}[n.open], textfmt.Count(int64(len(n.changes)), "path")
	}
	var change snap.ChangeType
	if own != nil {
		change, note = own.Type, cmp.Or(t.detail(n.changes[0]), note)
	}
	for _, repo := range t.Flags.Repos {
		if repo.GitDir == n.path {
			note = cmp.Or(strings.Join(repo.News, "; "), note)
		}
	}
	if n.line != nil {
		change, note = n.line.Change, n.line.Message
		if n.line.Files > 1 {
			name += " (" + textfmt.Count(int64(n.line.Files), "file") + ")"
		}
	} else if n.depth == 0 {
		name = m.style.Bold(name)
	}
	verb := fmt.Sprintf("%-8s", change)
	switch change {
	case snap.Added:
		verb = m.style.Green(verb)
	case snap.Deleted:
		verb = m.style.Red(verb)
	}
	return verb + " " + strings.Repeat("  ", min(n.depth, m.style.Width/8)) + fold + name, note
}

func (m *model) patchHeading(height int) string {
	p := &m.patch
	heading := "Patch" + position(p.cursor.at, len(p.lines), height)
	if p.edit == nil {
		return heading
	}
	if hunk := p.lines[p.cursor.at].hunk; hunk != report.NoHunk && m.focus == patchPane {
		return fmt.Sprintf("%s, hunk %d of %d", heading, hunk+1, len(p.edit.Hunks))
	}
	return heading + ", " + textfmt.Count(int64(len(p.edit.Hunks)), "hunk")
}

// hunkGutter is the width of what stands before a line of a patch that has hunks.
const hunkGutter = len(">[x] ")

// gutter shows the cursor, and each hunk's mark with a bar down the rest of its lines.
func (m *model) gutter(line int) string {
	p, cursor := &m.patch, " "
	if line == p.cursor.at && m.focus == patchPane {
		cursor = m.style.Bold(">")
	}
	hunk := p.lines[line].hunk
	switch {
	case p.edit == nil:
		return cursor
	case hunk == report.NoHunk:
		return textfmt.Pad(cursor, hunkGutter)
	case !p.beginsHunk(line) && line != p.cursor.top:
		return cursor + m.style.Dim(" │  ")
	case m.entry().tree.isHunkMarked(p.of.changes[0], hunk):
		return cursor + m.box(fullyMarked) + " "
	default:
		return cursor + m.box(unmarked) + " "
	}
}

func (m *model) patchRows(height int) (rows []string) {
	p := &m.patch
	from, to := p.cursor.window(height, len(p.lines))
	for i := from; i < to; i++ {
		gutter, text := m.gutter(i), p.lines[i].text
		end := p.column + m.style.Width - textfmt.Width(gutter)
		// No column takes this many bytes, and one line can be megabytes long.
		text = text[:min(len(text), 16*(p.column+m.style.Width))]
		rows = append(rows, gutter+ansi.TruncateLeft(ansi.Truncate(text, end, "…"), p.column, "")+ansi.ResetStyle)
	}
	return rows
}

// footer offers as many keys as fit, the most needed first.
func (m *model) footer() string {
	if m.search.typing {
		label := cmp.Or(askLabels[m.search.asking], "/")
		return label + ansi.TruncateLeft(m.search.query, textfmt.Width(label+m.search.query)+1-m.style.Width, "") + "█"
	}
	if m.notice != "" {
		return m.style.Yellow(m.notice)
	}
	key := func(key, does string) string { return m.style.Bold(key) + " " + does }
	if len(m.visits) > 0 {
		return strings.Join([]string{key("→", "open"), key("←", "back"), key("r", "bring it back"), key("f F", "find"), key("q", "quit"), key("?", "keys")}, "  ")
	}
	keys := []string{key("u", strings.TrimSpace("take back "+m.tally().String())), key("q", "quit"), key("?", "keys")}
	if m.patchIsCurrent() && m.patch.edit != nil {
		keys = append(keys, key("{ }", "hunk"))
	}
	footer := key("space", "mark")
	for _, next := range append(keys, key("tab", "pane"), key("/", "search"), key("f", "history"), key("[ ]", "step")) {
		if textfmt.Width(footer+"  "+next) > m.style.Width {
			break
		}
		footer += "  " + next
	}
	return footer
}

func (t tally) String() string {
	var parts []string
	add := func(count int, noun string) {
		if count > 0 {
			parts = append(parts, textfmt.Count(int64(count), noun))
		}
	}
	add(t.steps, "step")
	add(t.paths, "path")
	add(t.hunks, "hunk")
	return strings.Join(parts, ", ")
}
