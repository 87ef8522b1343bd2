package review

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/exclude"
	"github.com/snapguard/snapguard/internal/risks"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/snap"
)

// added is a step that made symlinks, whose patches need no view to read.
func added(paths ...string) Step {
	c := &report.Changes{Roots: []string{"/h", "/h/w"}, Workspace: "/h/w", Home: "/h", State: exclude.NewAppState("/h", func(string) string { return "" }, agents.Footprints())}
	slices.SortFunc(paths, snap.ComparePaths)
	for _, path := range paths {
		c.Changes = append(c.Changes, snap.Change{Path: path, Type: snap.Added, Before: new(snap.Entry), After: &snap.Entry{Kind: snap.Symlink, Target: "t"}})
	}
	return Step{ID: "step", Call: "漢字\x1b[2J\n" + strings.Repeat("long ", 50), Prompt: "\x1b[2J", Load: func(ctx context.Context) (Diff, error) {
		c.Flags = risks.Check(ctx, risks.Input{Diff: c.Diff, Workspace: c.Workspace, Home: c.Home}, agents.Footprints())
		return Diff{Changes: c}, nil
	}}
}

func start(t *testing.T, steps ...Step) *model {
	m := newModel(t.Context(), Options{Title: "title", Steps: steps}, term.Style{Width: 80, Height: 24, Colour: true})
	m.settle(m.Init())
	return m
}

// settle runs a command, and those that follow from it.
func (m *model) settle(cmd tea.Cmd) {
	if cmd == nil {
		return
	}
	msg := cmd()
	if batch, ok := msg.(tea.BatchMsg); ok {
		for _, cmd := range batch {
			m.settle(cmd)
		}
		return
	}
	_, cmd = m.Update(msg)
	m.settle(cmd)
}

func (m *model) keys(keys string) string {
	for key := range strings.FieldsSeq(keys) {
		m.press(key)
		m.settle(func() tea.Msg { return nil })
	}
	return strings.Join(strings.Fields(ansi.Strip(m.View().Content)), " ")
}

func TestFlaggedComeFirstAndStateIsNotSwept(t *testing.T) {
	m := start(t, added("/h/w/a/b/c", "/h/w/z/.envrc", "/h/notes", "/h/.bash_history"))
	shown := m.keys("")
	if !strings.Contains(shown, "direnv runs it on entering the directory [ ] ▾ ~/w/") ||
		strings.LastIndex(shown, "! added z/.envrc") > strings.Index(shown, "added a/b/c") {
		t.Errorf("in the wrong order: %s", shown)
	}
	m.keys("G left space")
	if got := fmt.Sprint(m.marks()); got != "[{0 [/h/notes]}]" {
		t.Errorf("marking home picked %s", got)
	}
	m.keys("down space")
	if got := fmt.Sprint(m.marks()); got != "[{0 [/h/.bash_history /h/notes]}]" {
		t.Errorf("marking the state itself picked %s", got)
	}
}

func TestAHundredThousandChanges(t *testing.T) {
	var paths []string
	for i := range 100_000 {
		paths = append(paths, fmt.Sprintf("/h/w/d/%06d", i))
	}
	m := start(t, added(paths...))
	if shown := m.keys("down space right G space"); !strings.Contains(shown, "100,002/100,002") || !strings.Contains(shown, "take back 99,999 paths") {
		t.Errorf("shown: %s", shown)
	}
}

func TestAnyKeysFitAnyScreen(t *testing.T) {
	failing := Step{Load: func(context.Context) (Diff, error) { return Diff{}, errors.New("bad \x1b[2J") }}
	m := start(t, added("/h/w/a/b", "/h/w/a/c/\x1b[2J", "/h/w/"+strings.Repeat("漢", 90), "/h/.bashrc", "/else"), failing, added())
	keys := strings.Fields("up down left right tab shift+tab esc space s u [ ] g G pgup pgdown")
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 3000 {
		if i%20 == 0 {
			m.Update(tea.WindowSizeMsg{Width: 1 + random.IntN(130), Height: 1 + random.IntN(40)})
		}
		m.keys(keys[random.IntN(len(keys))])
		content := m.View().Content
		lines := strings.Split(content, "\n")
		tooWide := slices.ContainsFunc(lines, func(line string) bool { return ansi.StringWidth(line) > m.style.Width })
		if len(lines) != m.style.Height || tooWide || strings.Contains(content, "\x1b[2J") {
			t.Fatalf("at %d by %d: %q", m.style.Width, m.style.Height, content)
		}
	}
}
