package review

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/snapguard/snapguard/internal/textfmt"
)

// maxQuery bounds what is pasted, in characters.
const maxQuery = 200

// A search looks for plain text, in any letter case, in what the screen would show.
type search struct {
	typing bool
	// asking is set if the query is for all history instead.
	asking QueryKind
	// query is safe to print, and pattern is nil until it has been entered.
	query   string
	pattern *regexp.Regexp
}

func (s *search) insert(text string) {
	query := []rune(s.query + textfmt.Clean(strings.NewReplacer("\n", " ", "\t", " ").Replace(text)))
	s.query = string(query[:min(len(query), maxQuery)])
}

// typeKey handles a key while a query is being typed.
func (m *model) typeKey(key tea.KeyPressMsg) tea.Cmd {
	s := &m.search
	switch key.String() {
	case "esc", "ctrl+c":
		*s = search{}
	case "ctrl+u":
		s.query = ""
	case "backspace", "ctrl+h":
		_, size := utf8.DecodeLastRuneInString(s.query)
		s.query = s.query[:len(s.query)-size]
	case "enter":
		s.typing = false
		if query := (Query{Kind: s.asking, Text: s.query}); query.Kind == FindNames || query.Kind == FindLines && query.Text != "" {
			*s = search{}
			return m.ask(query)
		}
		if s.query != "" {
			s.pattern = regexp.MustCompile("(?i)" + regexp.QuoteMeta(s.query))
			m.find(0)
		}
	default:
		s.insert(key.Text)
	}
	return nil
}

// A haystack is all of a pane's rows, in sight or not.
type haystack struct {
	rows, cursor int
	text         func(row int) string
	goTo         func(row int)
}

func (m *model) haystack(p pane) haystack {
	t := m.entry().tree
	switch {
	case p == stepsPane:
		return haystack{
			rows: len(m.entries), cursor: m.cursor.at,
			text: func(i int) string { return m.label(&m.entries[i]) },
			goTo: func(i int) { m.moveStep(i - m.cursor.at) },
		}
	case p == changesPane && t.current() != nil:
		nodes, cursor := t.allNodes()
		return haystack{
			rows: len(nodes), cursor: cursor,
			text: func(i int) string { return t.name(nodes[i].path, t.Workspace) },
			goTo: func(i int) { t.reveal(nodes[i]) },
		}
	case p == patchPane && m.patchIsCurrent():
		return haystack{
			rows: len(m.patch.lines), cursor: m.patch.cursor.at,
			text: func(i int) string { return m.patch.lines[i].text },
			goTo: m.showPatchMatch,
		}
	default:
		return haystack{}
	}
}

// showPatchMatch scrolls sideways too, if the match is far to the right.
func (m *model) showPatchMatch(line int) {
	m.patch.goTo(line, m.heights()[patchPane])
	text := ansi.Strip(m.patch.lines[line].text)
	match := m.search.pattern.FindStringIndex(text)
	m.patch.column = 0
	if ansi.StringWidth(text[:match[1]]) >= m.style.Width-hunkGutter {
		m.patch.column = max(0, ansi.StringWidth(text[:match[0]])-m.style.Width/4)
	}
}

// find goes to a match in the pane in focus or, if that has none, in the next pane
// that has one. The direction is 1, -1, or 0 to stay on a row that matches.
func (m *model) find(direction int) {
	if m.search.pattern == nil {
		m.notice = "Press / to search."
		return
	}
	for i := range panes {
		p := (m.focus + i) % panes
		stack := m.haystack(p)
		var matches []int
		for row := range stack.rows {
			if m.search.pattern.MatchString(ansi.Strip(stack.text(row))) {
				matches = append(matches, row)
			}
		}
		if len(matches) == 0 {
			continue
		}
		next := nextMatch(matches, stack.cursor, direction)
		m.focus = p
		stack.goTo(matches[next])
		m.notice = fmt.Sprintf("Match %d of %d in the %s. n next, N previous, Esc end: /%s", next+1, len(matches), paneNames[p], m.search.query)
		return
	}
	m.notice = "Not in the steps, these paths or this patch: " + m.search.query
}

var paneNames = [panes]string{stepsPane: "steps", changesPane: "paths", patchPane: "patch"}

// nextMatch returns a position in matches, and wraps around at both ends.
func nextMatch(matches []int, cursor, direction int) int {
	next, onMatch := slices.BinarySearch(matches, cursor)
	if direction < 0 || onMatch {
		next += direction
	}
	return (next + len(matches)) % len(matches)
}

// highlight shows the matches in a line of the screen in reverse video.
func (m *model) highlight(line string) string {
	if m.search.pattern == nil || !m.style.Colour {
		return line
	}
	plain := ansi.Strip(line)
	var b strings.Builder
	copied := 0
	for _, match := range m.search.pattern.FindAllStringIndex(plain, -1) {
		b.WriteString(ansi.Cut(line, copied, ansi.StringWidth(plain[:match[0]])) + ansi.ResetStyle)
		b.WriteString(ansi.Style{}.Reverse(true).Styled(plain[match[0]:match[1]]))
		copied = ansi.StringWidth(plain[:match[1]])
	}
	return b.String() + ansi.TruncateLeft(line, copied, "")
}
