package review

import (
	"math"

	tea "charm.land/bubbletea/v2"
)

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
		m.focus = max(m.focus-1, stepsPane)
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
	case "left", "h":
		m.left()
	case "right", "l", "enter":
		m.right()
	case "space", "x":
		m.mark()
	case "s":
		m.secrets = !m.secrets
	case "u":
		if m.picks = m.marks(); len(m.picks) > 0 {
			return tea.Quit
		}
		m.notice = "Nothing is marked. Space marks the step or the path under the cursor."
	}
	return nil
}

func (m *model) move(by int) {
	switch t := m.step().tree; {
	case m.focus == stepsPane:
		m.moveStep(by)
	case m.focus == patchPane:
		m.patch.top = max(0, min(m.patch.top+by, len(m.patch.lines)-m.heights()[patchPane]))
	case t != nil:
		t.cursor.move(by, len(t.rows))
	}
}

func (m *model) moveStep(by int) {
	left := m.step()
	// The first step is the one most often come back to, and the slowest to read.
	if m.cursor.move(by, len(m.steps)); left != m.step() && left != &m.steps[0] && left.marks == 0 {
		left.tree = nil
	}
}

func (m *model) left() {
	t := m.step().tree
	switch n := t.current(); {
	case m.focus == patchPane && m.patch.column > 0:
		m.patch.column = max(0, m.patch.column-m.style.Width/2)
	case m.focus == changesPane && n != nil && n.open:
		n.open = false
		t.layOut()
	case m.focus == changesPane && n != nil && n.depth > 0:
		t.cursor.at = t.parent(t.cursor.at)
	default:
		m.focus = max(m.focus-1, stepsPane)
	}
}

func (m *model) right() {
	t := m.step().tree
	switch n := t.current(); {
	case m.focus == patchPane:
		m.patch.column += m.style.Width / 2
	case m.focus == changesPane && n != nil && !n.open && !t.isLeaf(n):
		t.unfold(n)
		t.layOut()
	default:
		m.focus++
	}
}

func (m *model) mark() {
	s := m.step()
	switch n := s.tree.current(); {
	case m.focus == stepsPane:
		s.whole = !s.whole
	case n != nil:
		s.tree.toggle(n)
		s.marks = len(s.tree.markedPaths())
	}
}
