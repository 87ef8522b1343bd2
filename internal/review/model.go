package review

import (
	"cmp"
	"context"
	"math"
	"sync"

	tea "charm.land/bubbletea/v2"

	"github.com/snapguard/snapguard/internal/term"
)

type pane int

const (
	stepsPane pane = iota
	changesPane
	patchPane
	panes
)

// A step is a Step with what is known of it so far.
type step struct {
	Step
	whole bool
	// marks counts the tree's. A tree without any is dropped when the user moves on.
	tree  *tree
	marks int
	// brief and flagged outlast the tree.
	loaded, flagged bool
	brief           string
	err             error
}

type model struct {
	ctx     context.Context
	title   string
	style   term.Style
	secrets bool

	focus  pane
	steps  []step
	cursor list
	patch  patch
	notice string
	picks  []Pick

	// One step and one patch at most are read at a time, so that a key held
	// down queues no work. Each holds reading shared.
	loading, patching bool
	reading           sync.RWMutex
}

func newModel(ctx context.Context, o Options, style term.Style) *model {
	m := &model{ctx: ctx, title: o.Title, style: style, secrets: o.Secrets, focus: changesPane, cursor: list{at: o.First}}
	for _, s := range o.Steps {
		m.steps = append(m.steps, step{Step: s})
	}
	return m
}

type loaded struct {
	step  int
	tree  *tree
	brief string
	err   error
}

func (m *model) step() *step { return &m.steps[m.cursor.at] }

func (m *model) Init() tea.Cmd { return m.loadStep() }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		if msg.Width > 0 && msg.Height > 0 {
			m.style.Width, m.style.Height = msg.Width, msg.Height
		}
	case tea.KeyPressMsg:
		m.notice = ""
		cmd = m.press(msg.String())
	case loaded:
		s := &m.steps[msg.step]
		m.loading, s.loaded, s.brief, s.err = false, true, msg.brief, msg.err
		s.flagged = msg.tree != nil && len(msg.tree.Flags.Lines) > 0
		if msg.step == m.cursor.at {
			s.tree = msg.tree
		}
	case patch:
		m.patching, m.patch = false, msg
	}
	return m, tea.Batch(cmd, m.loadStep(), m.loadPatch())
}

// read runs work off the screen's goroutine.
func (m *model) read(work func() tea.Msg) tea.Cmd {
	return func() tea.Msg {
		m.reading.RLock()
		defer m.reading.RUnlock()
		if m.ctx.Err() != nil {
			return nil
		}
		return work()
	}
}

// loadStep reads the step under the cursor, and then the others in sight.
func (m *model) loadStep() tea.Cmd {
	next := m.cursor.at
	if s := m.step(); s.tree != nil || s.err != nil {
		from, to := m.cursor.window(m.heights()[stepsPane], len(m.steps))
		for next = from; next < to && m.steps[next].loaded; {
			next++
		}
		if next == to {
			return nil
		}
	}
	if m.loading {
		return nil
	}
	m.loading = true
	load := m.steps[next].Load
	return m.read(func() tea.Msg {
		d, err := load(m.ctx)
		if err != nil {
			return loaded{step: next, err: err}
		}
		return loaded{next, newTree(d), cmp.Or(d.Brief(), "no changes"), nil}
	})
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

func (m *model) marks() (picks []Pick) {
	for i, s := range m.steps {
		if s.whole {
			picks = append(picks, Pick{Step: i})
		}
		if s.marks > 0 {
			picks = append(picks, Pick{i, s.tree.markedPaths()})
		}
	}
	return picks
}
