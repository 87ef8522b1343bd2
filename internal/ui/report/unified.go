package report

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"iter"

	"github.com/snapguard/snapguard/internal/merge"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/ui/term"
)

// contextLines is how many unchanged lines a patch shows on each side of a hunk.
const contextLines = 3

// A TextEdit is how a text differs from its earlier version.
type TextEdit struct {
	After []byte
	Hunks []merge.Hunk
}

func newTextEdit(before, after blob) (*TextEdit, error) {
	text := []byte(after.data)
	hunks, err := merge.Hunks([]byte(before.data), text)
	return &TextEdit{After: text, Hunks: hunks}, err
}

// NoHunk is the hunk of a patch's headings and unchanged lines.
const NoHunk = -1

// Lines returns the lines of the unified diff, without their newlines and without
// the file's header. Each comes with its hunk's position in Hunks, or NoHunk.
func (e *TextEdit) Lines() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for first := 0; first < len(e.Hunks); {
			last := first
			for last+1 < len(e.Hunks) && linesBetween(e.Hunks[last], e.Hunks[last+1]) <= 2*contextLines {
				last++
			}
			if !e.section(first, last, yield) {
				return
			}
			first = last + 1
		}
	}
}

func linesBetween(a, b merge.Hunk) int { return b.After.First - a.After.First - a.After.Count }

func endOffset(h merge.Hunk) int { return h.After.Offset + len(h.After.Text) }

// section yields some hunks that are close enough to share one heading.
func (e *TextEdit) section(first, last int, yield func(int, string) bool) bool {
	top, bottom := e.Hunks[first], e.Hunks[last]
	above, linesAbove := lastLines(e.After[:top.After.Offset])
	below, linesBelow := firstLines(e.After[endOffset(bottom):])
	extent := func(top, bottom merge.Lines) string {
		return lineRange(top.First-linesAbove, bottom.First+bottom.Count+linesBelow)
	}
	heading := "@@ -" + extent(top.Before, bottom.Before) + " +" + extent(top.After, bottom.After) + " @@"
	if !yield(NoHunk, heading) {
		return false
	}
	for i := first; i <= last; i++ {
		hunk := e.Hunks[i]
		if i > first {
			above = e.After[endOffset(e.Hunks[i-1]):hunk.After.Offset]
		}
		if !signed(NoHunk, " ", above, yield) || !signed(i, "-", hunk.Before.Text, yield) || !signed(i, "+", hunk.After.Text, yield) {
			return false
		}
	}
	return signed(NoHunk, " ", below, yield)
}

// signed yields each line of a text behind a sign.
func signed(hunk int, sign string, text []byte, yield func(int, string) bool) bool {
	for line := range bytes.Lines(text) {
		line, ended := bytes.CutSuffix(line, []byte("\n"))
		if !yield(hunk, sign+string(line)) {
			return false
		}
		if !ended {
			return yield(hunk, `\ No newline at end of file`)
		}
	}
	return true
}

// lineRange writes the lines from start up to end, counted from 0, as a heading does.
func lineRange(start, end int) string {
	switch end - start {
	case 0:
		return fmt.Sprintf("%d,0", start)
	case 1:
		return fmt.Sprint(end)
	default:
		return fmt.Sprintf("%d,%d", start+1, end-start)
	}
}

// firstLines returns the context at the start of a text.
func firstLines(text []byte) (context []byte, count int) {
	end := 0
	for line := range bytes.Lines(text) {
		end += len(line)
		count++
		if count == contextLines {
			break
		}
	}
	return text[:end], count
}

// lastLines returns the context at the end of a text of whole lines.
func lastLines(text []byte) (context []byte, count int) {
	start := len(text)
	for ; start > 0 && count < contextLines; count++ {
		start = bytes.LastIndexByte(text[:start-1], '\n') + 1
	}
	return text[start:], count
}

// write writes all of Lines.
func (e *TextEdit) write(w io.Writer, style term.Style) error {
	out := bufio.NewWriter(w)
	for _, line := range e.Lines() {
		if style.Terminal {
			line = PaintLine(style, line)
		}
		_, _ = out.WriteString(line) // Flush returns the error.
		_ = out.WriteByte('\n')
	}
	return out.Flush()
}

// PaintLine makes a line of a unified diff safe to print, and colours it.
func PaintLine(style term.Style, line string) string {
	text := textfmt.Clean(line)
	switch line[0] {
	case '+':
		return style.Green(text)
	case '-':
		return style.Red(text)
	case '@':
		return style.Dim(text)
	default:
		return text
	}
}
