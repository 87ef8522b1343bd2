package review

import (
	"cmp"
	"context"
	"sync"

	tea "charm.land/bubbletea/v2"

	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/internal/ui/term"
)

type pane int

const (
	stepsPane pane = iota
	changesPane
	patchPane
	panes
)

type model struct {
	ctx     context.Context
	title   string
	style   term.Style
	secrets bool

	steps []Step
	load  func(ctx context.Context, first, last int) (Diff, error)
	// whole says which steps are marked whole.
	whole []bool

	focus   pane
	entries []entry
	cursor  list
	patch   patch
	search  search
	helping bool
	notice  string
	picks   []Pick

	// visits are the open pages of history. The last one takes the whole screen.
	past      func(context.Context, Query) (Page, error)
	visits    []*visit
	bringBack *Place

	// One step and one patch at most are read at a time, so that a key held
	// down queues no work. Each holds reading shared.
	loading, patching bool
	reading           sync.RWMutex
}

func newModel(ctx context.Context, o Options, style term.Style) *model {
	entries := newEntries(o.Steps)
	return &model{
		ctx: ctx, title: o.Title, style: style, secrets: o.Secrets,
		steps: o.Steps, load: o.Load, past: o.Past, whole: make([]bool, len(o.Steps)),
		focus: changesPane, entries: entries, cursor: list{at: entryOf(entries, o.First)},
	}
}

type loaded struct {
	entry int
	tree  *tree
	brief string
	err   error
}

func (m *model) entry() *entry { return &m.entries[m.cursor.at] }

func (m *model) Init() tea.Cmd { return m.loadStep() }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		if msg.Width > 0 && msg.Height > 0 {
			m.style.Width, m.style.Height = msg.Width, msg.Height
		}
	case tea.KeyPressMsg:
		cmd = m.handleKey(msg)
	case tea.PasteMsg:
		if m.search.typing {
			m.search.insert(msg.Content)
		}
	case loaded:
		e := &m.entries[msg.entry]
		m.loading, e.loaded, e.brief, e.err = false, true, msg.brief, msg.err
		e.flagged = msg.tree != nil && len(msg.tree.Flags.Lines) > 0
		if msg.entry == m.cursor.at {
			e.tree = msg.tree
		}
	case answered:
		msg.deliver()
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
	if e := m.entry(); e.tree != nil || e.err != nil {
		from, to := m.cursor.window(m.heights()[stepsPane], len(m.entries))
		for next = from; next < to && m.entries[next].loaded; {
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
	first, last := m.entries[next].steps[0], m.entries[next].last()
	return m.read(func() tea.Msg {
		d, err := m.load(m.ctx, first, last)
		if err != nil {
			return loaded{entry: next, err: err}
		}
		return loaded{next, newTree(d), cmp.Or(d.Brief(), report.NoneInStep.Say(d.Facts())), nil}
	})
}
