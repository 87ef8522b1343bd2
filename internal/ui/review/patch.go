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

// A patch is the text for one row, ready to print, and how far it is scrolled.
type patch struct {
	of          *node
	secrets     bool
	lines       []string
	top, column int
}

func (m *model) patchIsCurrent() bool {
	return m.patch.of == m.step().tree.current() && m.patch.secrets == m.secrets
}

func (m *model) loadPatch() tea.Cmd {
	t := m.step().tree
	if m.patching || t.current() == nil || m.patchIsCurrent() {
		return nil
	}
	m.patching = true
	p, style := patch{of: t.current(), secrets: m.secrets}, m.style
	return m.read(func() tea.Msg {
		text := strings.TrimSuffix(t.patchText(p.of, style, p.secrets), "\n")
		if p.lines = strings.Split(strings.ReplaceAll(text, "\t", "    "), "\n"); t.isLeaf(p.of) {
			p.lines = withoutNames(p.lines)
		}
		return p
	})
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

func (t *tree) patchText(n *node, style term.Style, secrets bool) string {
	style.Terminal = true
	options := report.PatchOptions{Base: t.Workspace, Style: style}
	if !secrets {
		options.Hide = t.Flags.Secret
	}
	patcher := report.NewPatcher(t.From, t.To, options)
	defer patcher.Close()
	var b strings.Builder
	for done, i := range n.changes {
		if done == maxPaths || b.Len() > maxBytes {
			fmt.Fprintln(&b, style.Dim("… and "+textfmt.Count(int64(len(n.changes)-done), "more path")+": open the directory to see them"))
			break
		}
		change := t.change(i)
		if change.Path == n.path {
			for _, flag := range t.Flags.Of(change.Path) {
				fmt.Fprintln(&b, style.Yellow("! "+string(flag.Rule)+": "+flag.Message))
			}
		}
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
