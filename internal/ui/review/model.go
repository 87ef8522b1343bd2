package review

import (
	"cmp"
	"context"
	"sync"

	tea "charm.land/bubbletea/v2"

	"github.com/snapguard/snapguard/internal/ui/term"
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
