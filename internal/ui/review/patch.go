package review

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/snap"
)

// A directory's patch stops after so many paths or bytes.
const maxPaths, maxBytes = 100, 256 << 10

// A patch is the text for one row of the changes pane, and the user's place in it.
type patch struct {
	of      *node
	secrets bool
	lines   []patchLine
	// edit is set if the row is a text file whose hunks can be marked.
	edit   *report.TextEdit
	cursor list
	column int
}

// A patchLine is ready to print. Its hunk is a position in the edit, or report.NoHunk.
type patchLine struct {
	text string
	hunk int
}

func (p *patch) add(hunk int, text string) {
	p.lines = append(p.lines, patchLine{strings.ReplaceAll(text, "\t", "    "), hunk})
}

func (p *patch) beginsHunk(i int) bool {
	return p.lines[i].hunk != report.NoHunk && (i == 0 || p.lines[i-1].hunk != p.lines[i].hunk)
}

// scroll moves the text and the cursor alike, so that even the first key shows more.
func (p *patch) scroll(by int) {
	p.cursor.move(by, len(p.lines))
	p.cursor.top += by
}

// jump goes to the start of the next hunk in a direction, 1 or -1, if there is one.
func (p *patch) jump(direction, height int) {
	for i := p.cursor.at + direction; 0 <= i && i < len(p.lines); i += direction {
		if p.beginsHunk(i) {
			p.goTo(i, height)
			return
		}
	}
}

// goTo moves the cursor, and brings what follows it into sight too.
func (p *patch) goTo(line, height int) {
	p.cursor.at = line
	if line < p.cursor.top || line >= p.cursor.top+height/2 {
		p.cursor.top = line - height/4
	}
}

func (m *model) patchIsCurrent() bool {
	return m.patch.of != nil && m.patch.of == m.entry().tree.current() && m.patch.secrets == m.secrets
}

func (m *model) loadPatch() tea.Cmd {
	t := m.entry().tree
	if m.patching || t.current() == nil || m.patchIsCurrent() {
		return nil
	}
	m.patching = true
	p, style := patch{of: t.current(), secrets: m.secrets}, m.style
	style.Terminal = true
	marks := t.partial[p.of.changes[0]]
	return m.read(func() tea.Msg {
		options := report.PatchOptions{Base: t.Workspace, Style: style}
		if !p.secrets {
			options.Hide = t.Flags.Secret
		}
		patcher := report.NewPatcher(t.From, t.To, options)
		defer patcher.Close()
		p.edit = t.textEdit(p.of, patcher)
		if p.edit != nil && marks != nil {
			p.edit = marks.TextEdit
		}
		p.fill(t, patcher)
		return p
	})
}

// textEdit returns nil unless the node stands for one file, of which single hunks can be
// taken back. That is not so in a git directory, where undo goes by values and not by lines.
func (t *tree) textEdit(n *node, patcher *report.Patcher) *report.TextEdit {
	change := t.change(n.changes[0])
	if len(n.changes) > 1 || strings.Contains(change.Path, "/.git/") {
		return nil
	}
	edit, _ := patcher.TextEdit(change) // The plain patch meets the same error, and shows it.
	return edit
}

func (p *patch) fill(t *tree, patcher *report.Patcher) {
	if t.own(p.of) != nil {
		for _, flag := range t.Flags.Of(p.of.path) {
			p.add(report.NoHunk, patcher.Style.Yellow("! "+string(flag.Rule)+": "+flag.Message))
		}
	}
	if p.edit != nil {
		p.addHunks(t, patcher.Style)
		return
	}
	lines := strings.Split(strings.TrimSuffix(t.patchText(p.of, patcher), "\n"), "\n")
	if t.isLeaf(p.of) {
		lines = withoutNames(lines)
	}
	for _, line := range lines {
		p.add(report.NoHunk, line)
	}
}

// addHunks leaves the cursor on the first.
func (p *patch) addHunks(t *tree, style term.Style) {
	change := t.change(p.of.changes[0])
	if !t.isLeaf(p.of) {
		p.add(report.NoHunk, style.Bold(t.name(change.Path, t.Workspace)))
	}
	if detail := report.Detail(change); detail != "" {
		p.add(report.NoHunk, style.Bold(detail+", which goes back only with all the hunks"))
	}
	for hunk, line := range p.edit.Lines() {
		p.add(hunk, report.PaintLine(style, line))
	}
	p.cursor.at = slices.IndexFunc(p.lines, func(line patchLine) bool { return line.hunk == 0 })
}

// withoutNames drops the lines that only name the file, as the row above does.
func withoutNames(lines []string) []string {
	inHunks := false
	return slices.DeleteFunc(lines, func(line string) bool {
		if inHunks {
			return false
		}
		word, _, _ := strings.Cut(ansi.Strip(line), " ")
		inHunks = word == "@@"
		return word == "diff" || word == "---" || word == "+++"
	})
}

func (t *tree) patchText(n *node, patcher *report.Patcher) string {
	style := patcher.Style
	var b strings.Builder
	for done, i := range n.changes {
		if done == maxPaths || b.Len() > maxBytes {
			fmt.Fprintln(&b, style.Dim("… and "+textfmt.Count(int64(len(n.changes)-done), "more path")+": open the directory to see them"))
			break
		}
		change := t.change(i)
		before, hidden := b.Len(), len(patcher.Hidden)
		if _, renamed := t.partner[i]; !renamed {
			if err := patcher.Write(&b, change); err != nil {
				fmt.Fprintln(&b, style.Red(textfmt.Quote(err.Error())))
			}
		}
		if len(patcher.Hidden) > hidden {
			fmt.Fprintln(&b, style.Dim("Press s to show secrets."))
		} else if b.Len() == before {
			fmt.Fprintf(&b, "%s %s %s  %s\n", change.Type, change.Kind(), t.name(change.Path, t.Workspace), t.detail(i))
		}
	}
	return b.String()
}

// detail says what a change's type alone does not.
func (t *tree) detail(i int) string {
	change := t.change(i)
	switch other, renamed := t.partner[i]; {
	case renamed && change.Type == snap.Added:
		return "moved from " + t.name(change.OldPath, t.Workspace)
	case renamed:
		return "moved to " + t.name(t.change(other).Path, t.Workspace)
	}
	return report.Detail(change)
}

// name shows a path relative to dir if it is below it.
func (t *tree) name(path, dir string) string {
	if dir == "" || dir == "/" || path == dir || !snap.Within(path, dir) || path[len(dir)+1] == '~' {
		return textfmt.Path(path, t.Home)
	}
	return textfmt.Quote(path[len(dir)+1:])
}
