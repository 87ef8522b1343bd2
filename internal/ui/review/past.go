package review

import (
	"context"
	"math"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/snap"
)

// A Place is a path in a snapshot and, if Line is not zero, a line of it.
type Place struct {
	Snapshot snap.ID
	Path     string
	Line     int
}

// A QueryKind says what is asked of history.
type QueryKind uint8

// The kinds: what find and grep find for a Text, and what is at a Place.
const (
	FindNames QueryKind = iota + 1
	FindLines
	OpenPlace
)

// A Query asks for a page of history.
type Query struct {
	Kind    QueryKind
	Text    string
	Place   Place
	Secrets bool
}

// A Page answers a Query. Its text is ready to print.
type Page struct {
	Title string
	// Notes stay in sight below the rows.
	Notes []string
	// Row returns one of the Rows, and what it stands for. First is the one to begin at.
	Rows, First int
	Row         func(i int) (string, Place)
	// IsFile is set if the rows are a file's lines, which lead nowhere.
	IsFile bool
}

// A visit is a page that has been asked for, and the user's place in it.
type visit struct {
	query  Query
	cancel context.CancelFunc
	// page and err are both unset until the answer has come.
	page   *Page
	err    error
	cursor list
	column int
}

type answered struct {
	to   *visit
	page Page
	err  error
}

func (a answered) deliver() {
	if a.to.err = a.err; a.err == nil {
		a.to.page = &a.page
		a.to.cursor.move(a.page.First, a.page.Rows)
		a.to.cursor.top = a.to.cursor.at - 3
	}
}

var askLabels = map[QueryKind]string{FindNames: "Find a name in all history: ", FindLines: "Find a line in all versions (regexp): "}

// ask opens a page on top of the others.
func (m *model) ask(query Query) tea.Cmd {
	query.Secrets = m.secrets
	ctx, cancel := context.WithCancel(m.ctx)
	v := &visit{query: query, cancel: cancel}
	m.visits = append(m.visits, v)
	return m.read(func() tea.Msg {
		page, err := m.past(ctx, query)
		return answered{v, page, err}
	})
}

// browse opens the directory of the path under the cursor, as it was before the step.
func (m *model) browse() tea.Cmd {
	place := m.steps[m.entry().steps[0]].Before
	if n := m.entry().tree.current(); n != nil && m.focus != stepsPane {
		place.Path = n.path
		if own := m.entry().tree.own(n); own != nil && !own.Before.IsDir() {
			place.Path = n.path[:max(1, strings.LastIndexByte(n.path, '/'))]
		}
	}
	return m.ask(Query{Kind: OpenPlace, Place: place})
}

func (m *model) leavePage() {
	last := len(m.visits) - 1
	m.visits[last].cancel()
	m.visits = m.visits[:last]
}

// refreshPage asks for the top page again if secrets have been shown or hidden since it was.
func (m *model) refreshPage() tea.Cmd {
	if len(m.visits) == 0 || m.visits[len(m.visits)-1].query.Secrets == m.secrets {
		return nil
	}
	query := m.visits[len(m.visits)-1].query
	m.leavePage()
	return m.ask(query)
}

// pressInPast handles a key while a page of history is open.
func (m *model) pressInPast(key string) tea.Cmd {
	v := m.visits[len(m.visits)-1]
	switch key {
	case "s":
		m.secrets = !m.secrets
		return m.refreshPage()
	case "q", "ctrl+c", "ctrl+z", "?", "f", "F":
		return m.press(key)
	case "left", "h", "esc", "backspace":
		if v.column > 0 && key != "esc" {
			v.column = max(0, v.column-m.style.Width/2)
			return nil
		}
		m.leavePage()
		return m.refreshPage()
	}
	if v.page == nil || v.page.Rows == 0 {
		return nil
	}
	_, place := v.page.Row(v.cursor.at)
	screen := max(1, m.pastHeight(v)-1)
	moves := map[string]int{
		"up": -1, "k": -1, "down": 1, "j": 1, "pgup": -screen, "ctrl+b": -screen, "pgdown": screen, "ctrl+f": screen,
		"home": -math.MaxInt32, "g": -math.MaxInt32, "end": math.MaxInt32, "G": math.MaxInt32,
	}
	switch opens := key == "right" || key == "l" || key == "enter"; {
	case opens && v.page.IsFile:
		v.column += m.style.Width / 2
	case opens:
		return m.ask(Query{Kind: OpenPlace, Place: place})
	case key == "r" && m.tally() != (tally{}):
		m.notice = "Some changes are marked. Go back, and take them back or unmark them first."
	case key == "r":
		m.bringBack = &place
		return tea.Quit
	default:
		v.cursor.move(moves[key], v.page.Rows)
	}
	return nil
}

func (m *model) pastNotes(v *visit) (lines []string) {
	for _, note := range v.page.Notes {
		lines = append(lines, m.wrap(note)...)
	}
	return lines[:min(len(lines), m.style.Height/3)]
}

// pastHeight is the room for rows, between the title and the notes.
func (m *model) pastHeight(v *visit) int { return max(1, m.style.Height-2-len(m.pastNotes(v))) }

func (m *model) pastLines() []string {
	v := m.visits[len(m.visits)-1]
	lines, notes := []string{"Reading the snapshots…"}, []string(nil)
	switch {
	case v.err != nil:
		lines = m.wrap(textfmt.Clean(v.err.Error()))
	case v.page != nil:
		height := m.pastHeight(v)
		lines, notes = []string{m.style.Bold(v.page.Title) + position(v.cursor.at, v.page.Rows, height)}, m.pastNotes(v)
		from, to := v.cursor.window(height, v.page.Rows)
		for i := from; i < to; i++ {
			cursor := " "
			if i == v.cursor.at {
				cursor = m.style.Bold(">")
			}
			text, _ := v.page.Row(i)
			lines = append(lines, cursor+ansi.TruncateLeft(ansi.Truncate(text, v.column+m.style.Width, "…"), v.column, "")+ansi.ResetStyle)
		}
	}
	above := max(0, m.style.Height-1-len(notes))
	lines = append(lines, make([]string, above)...)[:above]
	for _, note := range notes {
		lines = append(lines, m.style.Yellow(note))
	}
	return append(lines, m.footer())
}
