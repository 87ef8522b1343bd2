package review

import (
	"math"

	tea "charm.land/bubbletea/v2"

	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/ui/report"
)

// help is what ? shows. It fits a screen of 80 by 24.
var help = []struct{ keys, does string }{
	{"↑ ↓  j k", "move by a line"},
	{"PgUp PgDn  g G", "move by a page, or to either end"},
	{"→  l  Enter", "open a directory, or go to the next pane"},
	{"←  h", "close a directory, or go up"},
	{"Tab  Shift-Tab", "next pane, previous pane"},
	{"[ ]", "previous and next step or prompt, from any pane"},
	{"{ }", "previous and next hunk of the patch"},
	{},
	{"Space  x", "mark a prompt, a step, a directory, a file or a hunk"},
	{"u", "take back what is marked: it shows a plan, and asks"},
	{},
	{"/  n N", "search the panes; next match, previous match"},
	{"f  F", "find a name, or a line, in all history"},
	{"b", "browse the files as they were before this step"},
	{"r", "bring back what you found or browsed to: it asks"},
	{"Esc", "end the search, or go to the previous pane"},
	{"s", "show or hide secrets"},
	{"q  Ctrl-C", "quit, and change nothing"},
	{},
	{"[x] [-] !", "marked, partly marked, flagged"},
}

func (m *model) helpLines() []string {
	lines := []string{m.style.Bold("Keys"), ""}
	for _, row := range help {
		lines = append(lines, "  "+m.style.Bold(textfmt.Pad(row.keys, 17))+row.does)
	}
	return append(lines, "", "Press any key to go back.")
}

func (m *model) handleKey(key tea.KeyPressMsg) tea.Cmd {
	m.notice = ""
	switch {
	case m.search.typing:
		return m.typeKey(key)
	case m.helping && key.String() != "ctrl+c":
		m.helping = false
	case len(m.visits) > 0:
		return m.pressInPast(key.String())
	default:
		return m.press(key.String())
	}
	return nil
}

func (m *model) press(key string) tea.Cmd {
	page := max(1, m.heights()[m.focus]-1)
	switch key {
	case "q", "ctrl+c":
		return tea.Quit
	case "ctrl+z":
		return tea.Suspend
	case "tab":
		m.focus = (m.focus + 1) % panes
	case "shift+tab":
		m.focus = (m.focus + panes - 1) % panes
	case "esc":
		if m.search.pattern == nil {
			m.focus = max(m.focus-1, stepsPane)
		}
		m.search = search{}
	case "up", "k":
		m.move(-1)
	case "down", "j":
		m.move(1)
	case "pgup", "ctrl+b":
		m.move(-page)
	case "pgdown", "ctrl+f":
		m.move(page)
	case "home", "g":
		m.move(-math.MaxInt32)
	case "end", "G":
		m.move(math.MaxInt32)
	case "[":
		m.moveStep(-1)
	case "]":
		m.moveStep(1)
	case "{":
		m.moveHunk(-1)
	case "}":
		m.moveHunk(1)
	case "left", "h":
		m.left()
	case "right", "l", "enter":
		m.right()
	case "space", "x":
		m.mark()
	case "s":
		m.secrets = !m.secrets
	case "/":
		m.search = search{typing: true}
	case "f":
		m.search = search{typing: true, asking: FindNames}
	case "F":
		m.search = search{typing: true, asking: FindLines}
	case "b":
		return m.browse()
	case "n":
		m.find(1)
	case "N":
		m.find(-1)
	case "?":
		m.helping = true
	case "u":
		return m.finish()
	}
	return nil
}

// finish leaves the screen with the picks, if there are any.
func (m *model) finish() tea.Cmd {
	picks, err := m.collect()
	switch {
	case err != nil:
		m.notice = err.Error()
	case len(picks) == 0:
		m.notice = "Nothing is marked. Space marks what is under the cursor."
	default:
		m.picks = picks
		return tea.Quit
	}
	return nil
}

func (m *model) move(by int) {
	switch t := m.entry().tree; {
	case m.focus == stepsPane:
		m.moveStep(by)
	case m.focus == patchPane:
		m.patch.scroll(by)
	case t != nil:
		t.cursor.move(by, len(t.rows))
	}
}

func (m *model) moveStep(by int) {
	left := m.entry()
	m.cursor.move(by, len(m.entries))
	// The whole session is the row most often come back to, and the slowest to read.
	if left != m.entry() && left != &m.entries[0] && left.marks == (tally{}) {
		left.tree = nil
	}
}

// moveHunk only enters the patch if the focus is elsewhere, so as not to pass the first hunk.
func (m *model) moveHunk(direction int) {
	switch {
	case m.focus != patchPane:
		m.focus = patchPane
	case !m.patchIsCurrent():
	case m.patch.edit == nil:
		m.notice = "There are hunks to mark only in a single text file that was modified."
	default:
		m.patch.jump(direction, m.heights()[patchPane])
	}
}

func (m *model) left() {
	t := m.entry().tree
	switch n := t.current(); {
	case m.focus == patchPane && m.patch.column > 0:
		m.patch.column = max(0, m.patch.column-m.style.Width/2)
	case m.focus == changesPane && n != nil && n.open:
		n.open = false
		t.layOut()
	case m.focus == changesPane && n != nil && n.parent != nil:
		t.reveal(n.parent)
	default:
		m.focus = max(m.focus-1, stepsPane)
	}
}

func (m *model) right() {
	t := m.entry().tree
	switch n := t.current(); {
	case m.focus == patchPane:
		m.patch.column += m.style.Width / 2
	case m.focus == changesPane && n != nil && !n.open && !t.isLeaf(n):
		n.open = true
		t.layOut()
	default:
		m.focus++
	}
}

func (m *model) mark() {
	e := m.entry()
	n := e.tree.current()
	switch {
	case m.focus == stepsPane:
		m.toggleSteps(e)
		return
	case n == nil || m.focus == patchPane && !m.patchIsCurrent():
		return // What the key would mark is not on the screen yet.
	case m.focus == changesPane || m.patch.edit == nil:
		e.tree.toggle(n)
	case m.patch.lines[m.patch.cursor.at].hunk == report.NoHunk:
		m.notice = "This line has not changed. { and } go to the previous and the next hunk."
	default:
		e.tree.toggleHunk(n.changes[0], m.patch.edit, m.patch.lines[m.patch.cursor.at].hunk)
	}
	e.marks = e.tree.tally()
}
