package report

import (
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/ui/suggest"
	"github.com/snapguard/snapguard/internal/ui/term"
)

// A page is lines of text being fitted to a screen.
type page struct {
	style   term.Style
	suggest suggest.Builder
	lines   []string
	// folded is set if some line stands for paths that are not listed.
	folded bool
}

// cells are the columns of a line about a path. The verbs of a table are all of
// one width.
type cells struct{ verb, name, note string }

func (p *page) line(text string) { p.lines = append(p.lines, strings.TrimRight(text, " ")) }

// gap ends a paragraph.
func (p *page) gap() {
	if len(p.lines) > 0 && p.lines[len(p.lines)-1] != "" {
		p.line("")
	}
}

// wrap adds each line of text, broken at spaces.
func (p *page) wrap(margin, text string) {
	for sentence := range strings.SplitSeq(text, "\n") {
		words := strings.TrimLeft(sentence, " ")
		indent := margin + sentence[:len(sentence)-len(words)]
		line := indent
		for word := range strings.SplitSeq(words, " ") {
			if line != indent && textfmt.Width(line+word) > p.style.Width {
				p.line(line)
				line = indent
			}
			line += word + " "
		}
		p.line(line)
	}
}

// table lines the notes up as far as the screen allows. No name is ever cut.
func (p *page) table(rows []cells) {
	column := 0
	for _, r := range rows {
		if width := textfmt.Width(r.name); r.note != "" && width <= p.style.Width/2 {
			column = max(column, width)
		}
	}
	for _, r := range rows {
		lead := "  " + r.verb + "  "
		room := p.style.Width - textfmt.Width(lead) - textfmt.Width(r.note) - 2
		if r.note != "" && textfmt.Width(r.name) > room {
			p.line(lead + r.name)
			p.line(strings.Repeat(" ", textfmt.Width(lead)+2) + r.note)
		} else {
			p.line(lead + textfmt.Pad(r.name, min(column, room)) + "  " + r.note)
		}
	}
}

// hints adds the commands to type next, side by side where they fit.
func (p *page) hints(hints []Hint) {
	line := ""
	for _, h := range hints {
		text := h.Label + ": " + p.style.Bold(h.Command)
		if line != "" && textfmt.Width(line+text)+6 > p.style.Width {
			p.line(line)
			line = ""
		}
		line += "  " + text + "  "
	}
	if line != "" {
		p.line(line)
	}
}

// height counts the screen's lines, with those that the terminal will wrap.
func (p *page) height() (height int) {
	for _, line := range p.lines {
		height += 1 + max(0, textfmt.Width(line)-1)/p.style.Width
	}
	return height
}

func (p *page) String() string { return strings.TrimRight(strings.Join(p.lines, "\n"), "\n") + "\n" }

// join joins the parts that are not empty.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}
