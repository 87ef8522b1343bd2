package review

import (
	"cmp"
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/snap"
)

// frame counts the lines that belong to no pane: the title, a heading for each, and the keys.
const frame = 1 + int(panes) + 1

// heights shares out the screen. The pane in focus gets the most.
func (m *model) heights() (h [panes]int) {
	room := max(m.style.Height-frame, int(panes))
	switch m.focus {
	case stepsPane:
		h[stepsPane] = min(len(m.steps), max(1, room/2))
		h[changesPane] = max(1, (room-h[stepsPane])*2/3)
	case changesPane:
		h[stepsPane] = min(len(m.steps), max(1, room/5))
		h[changesPane] = max(1, (room-h[stepsPane])*3/5)
	default:
		h[stepsPane], h[changesPane] = 1, 1
	}
	h[patchPane] = room - h[stepsPane] - h[changesPane]
	return h
}

func (m *model) View() tea.View {
	h, t := m.heights(), m.step().tree
	lines := []string{m.style.Bold(m.title)}
	add := func(p pane, heading string, rows []string) {
		heading = "── " + heading + " " + strings.Repeat("─", max(0, m.style.Width-textfmt.Width(heading)-4))
		if p == m.focus {
			heading = m.style.Bold(strings.ReplaceAll(heading, "─", "━"))
		} else {
			heading = m.style.Dim(heading)
		}
		lines = append(append(lines, heading), append(rows, make([]string, h[p])...)[:h[p]]...)
	}
	add(stepsPane, "Steps"+position(m.cursor.at, len(m.steps), h[stepsPane]), m.stepRows(h[stepsPane]))
	switch {
	case m.step().err != nil:
		add(changesPane, "Changes", m.wrap(textfmt.Clean(m.step().err.Error())))
	case t == nil:
		add(changesPane, "Changes", []string{"Comparing…"})
	default:
		add(changesPane, "Changes"+position(t.cursor.at, len(t.rows), h[changesPane])+t.uncompared(), m.changeRows(t, h[changesPane]))
	}
	switch {
	case m.focus == stepsPane:
		add(patchPane, "This step", m.stepDetail())
	case m.patchIsCurrent():
		add(patchPane, "Patch"+position(m.patch.top, len(m.patch.lines), h[patchPane]), m.patchRows(h[patchPane]))
	default:
		add(patchPane, "Patch", nil)
	}
	lines = append(lines, m.footer())
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, m.style.Width, "…")
	}
	view := tea.NewView(strings.Join(lines[:min(len(lines), m.style.Height)], "\n"))
	view.AltScreen = true
	return view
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

// A row is a line of the two upper panes. Of its parts, marked are marked.
type row struct {
	current, flagged bool
	marked, parts    int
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
		cursor, box, flag, note := " ", m.style.Dim("[ ]"), " ", m.style.Dim(r.note)
		if r.current {
			cursor = m.style.Bold(">")
		}
		if r.marked == r.parts {
			box = m.style.Bold("[x]")
		} else if r.marked > 0 {
			box = m.style.Bold("[-]")
		}
		if r.flagged {
			flag, note = m.style.Yellow("!"), r.note
		}
		text := r.text
		if r.note != "" {
			text = ansi.Truncate(text, width-min(textfmt.Width(r.note), width/3), "…")
			text += strings.Repeat(" ", 2+max(0, min(column, width-textfmt.Width(r.note))-ansi.StringWidth(text))) + note
		}
		lines = append(lines, cursor+box+" "+flag+" "+text)
	}
	return lines
}

func (m *model) stepRows(height int) []string {
	var rows []row
	from, to := m.cursor.window(height, len(m.steps))
	for i := from; i < to; i++ {
		s := &m.steps[i]
		marked := min(s.marks, 1)
		if s.whole {
			marked = 2
		}
		call := textfmt.Clean(strings.Join(strings.Fields(s.Call), " "))
		rows = append(rows, row{i == m.cursor.at, s.flagged, marked, 2, m.style.Dim(string(s.ID)) + "  " + call, s.brief})
	}
	return m.table(rows)
}

func (m *model) stepDetail() []string {
	s := m.step()
	text := textfmt.Clean(s.Call)
	if s.Prompt != "" {
		text += "\n" + m.style.Dim("Prompt: ") + textfmt.Clean(s.Prompt)
	}
	return m.wrap(text)
}

func (m *model) wrap(text string) []string {
	return strings.Split(ansi.Wrap(strings.ReplaceAll(text, "\t", " "), m.style.Width, ""), "\n")
}

func (m *model) changeRows(t *tree, height int) []string {
	if len(t.rows) == 0 {
		return []string{"No changes."}
	}
	var rows []row
	from, to := t.cursor.window(height, len(t.rows))
	for i := from; i < to; i++ {
		n := t.rows[i]
		text, note := m.describe(t, n)
		rows = append(rows, row{i == t.cursor.at, n.flagged, t.countMarked(n), len(n.changes), text, note})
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

func (m *model) patchRows(height int) (rows []string) {
	for _, line := range m.patch.lines[m.patch.top:min(m.patch.top+height, len(m.patch.lines))] {
		// No column takes this many bytes, and one line can be megabytes long.
		line = line[:min(len(line), 16*(m.patch.column+m.style.Width))]
		rows = append(rows, ansi.TruncateLeft(ansi.Truncate(line, m.patch.column+m.style.Width, "…"), m.patch.column, "")+ansi.ResetStyle)
	}
	return rows
}

func (m *model) footer() string {
	if m.notice != "" {
		return m.style.Yellow(m.notice)
	}
	var steps, paths int64
	for i := range m.steps {
		if paths += int64(m.steps[i].marks); m.steps[i].whole {
			steps++
		}
	}
	var marked []string
	if steps > 0 {
		marked = append(marked, textfmt.Count(steps, "step"))
	}
	if paths > 0 {
		marked = append(marked, textfmt.Count(paths, "path"))
	}
	key := func(key, does string) string { return m.style.Bold(key) + " " + does + "  " }
	keys := key("space", "mark") + key("u", strings.TrimSpace("take back "+strings.Join(marked, ", "))) + key("q", "quit") + key("tab", "pane")
	if len(marked) < 2 {
		keys += key("↑↓←→", "move")
	}
	if len(marked) == 0 {
		keys += key("[ ]", "step") + key("s", "secrets")
	}
	return strings.TrimSpace(keys)
}
