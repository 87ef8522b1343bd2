package review

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/exclude"
	"github.com/snapguard/snapguard/internal/risks"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/snap"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// A script is a step with a way to load it.
type script struct {
	Step
	load func(context.Context) (Diff, error)
}

func (s script) of(prompt string, number int) script {
	s.Prompt, s.PromptNumber = prompt, number
	return s
}

func describe(ctx context.Context, diff snap.Diff, from, to snap.View) Diff {
	state := exclude.NewAppState("/h", func(string) string { return "" }, agents.Footprints())
	c := &report.Changes{Diff: diff, Roots: []string{"/h", "/h/w"}, Workspace: "/h/w", Home: "/h", State: state}
	c.Flags = risks.Check(ctx, risks.Input{Diff: diff, Before: from, After: to, Workspace: c.Workspace, Home: c.Home}, agents.Footprints())
	return Diff{c, from, to}
}

// added is a step that made symlinks, whose patches need no view to read.
func added(paths ...string) script {
	var diff snap.Diff
	slices.SortFunc(paths, snap.ComparePaths)
	for _, path := range paths {
		diff.Changes = append(diff.Changes, snap.Change{Path: path, Type: snap.Added, Before: new(snap.Entry), After: &snap.Entry{Kind: snap.Symlink, Target: "t"}})
	}
	step := Step{ID: "step", Call: "漢字\x1b[2J\n" + strings.Repeat("long ", 50)}
	return script{step, func(ctx context.Context) (Diff, error) { return describe(ctx, diff, nil, nil), nil }}
}

// edited is a step that changed the text of one real file in the workspace.
func edited(t *testing.T, name, before, after string) script {
	view := func(text string) snap.View {
		dir := testenv.Dir(t)
		testenv.Must(t, os.WriteFile(dir+"/"+name, []byte(text), 0o644))
		top, err := dirtree.Open(dirtree.Options{Path: dir, As: "/h/w"})
		testenv.Must(t, err)
		return snap.View{"/h/w": top}
	}
	from, to := view(before), view(after)
	return script{Step{ID: "edit", Call: "Edit: " + name}, func(ctx context.Context) (Diff, error) {
		diff, err := snap.Compare(ctx, from, to, []string{"/h/w/" + name})
		return describe(ctx, diff, from, to), err
	}}
}

// start shows, for a prompt, the changes of its first step.
func start(t *testing.T, scripts ...script) *model {
	o := Options{Title: "title", Load: func(ctx context.Context, first, _ int) (Diff, error) { return scripts[first].load(ctx) }}
	for _, s := range scripts {
		o.Steps = append(o.Steps, s.Step)
	}
	m := newModel(t.Context(), o, term.Style{Width: 80, Height: 24, Colour: true})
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

var namedKeys = map[string]rune{
	"up": tea.KeyUp, "down": tea.KeyDown, "left": tea.KeyLeft, "right": tea.KeyRight, "pgup": tea.KeyPgUp, "pgdown": tea.KeyPgDown,
	"tab": tea.KeyTab, "esc": tea.KeyEscape, "enter": tea.KeyEnter, "space": tea.KeySpace, "backspace": tea.KeyBackspace,
}

// keys presses the keys that are named, types any other word, and returns the screen.
func (m *model) keys(keys string) string {
	send := func(key tea.KeyPressMsg) { m.settle(func() tea.Msg { return key }) }
	for word := range strings.FieldsSeq(keys) {
		if code, named := namedKeys[word]; named {
			send(tea.KeyPressMsg{Code: code})
			continue
		}
		for _, r := range word {
			send(tea.KeyPressMsg{Code: r, Text: string(r)})
		}
	}
	return strings.Join(strings.Fields(ansi.Strip(m.View().Content)), " ")
}

// shows presses keys, and requires some texts on the screen.
func (m *model) shows(t *testing.T, keys string, texts ...string) {
	t.Helper()
	shown := m.keys(keys)
	for _, text := range texts {
		if !strings.Contains(shown, text) {
			t.Fatalf("after %q, want %q in:\n%s", keys, text, ansi.Strip(m.View().Content))
		}
	}
}

// picked presses keys, and compares the picks: each one's steps, its paths, and
// the text that each of its files with hunks is to have.
func (m *model) picked(t *testing.T, keys, want string) {
	t.Helper()
	m.keys(keys)
	picks, err := m.collect()
	var got []string
	for _, pick := range picks {
		got = append(got, fmt.Sprintf("%d-%d", pick.First, pick.Last))
		got = append(got, pick.Paths...)
		for path, hunks := range pick.Hunks {
			got = append(got, fmt.Sprintf("%s=%q", path, hunks.Wanted))
		}
	}
	if err != nil {
		got = []string{"overlap"}
	}
	if strings.Join(got, " ") != want {
		t.Fatalf("after %q, picked %s, want %s", keys, got, want)
	}
}

func TestFlaggedComeFirstAndStateIsNotSwept(t *testing.T) {
	m := start(t, added("/h/w/a/b/c", "/h/w/z/.envrc", "/h/notes", "/h/.bash_history"))
	shown := m.keys("")
	if !strings.Contains(shown, "direnv runs it on entering the directory [ ] ▾ ~/w/") ||
		strings.LastIndex(shown, "! added z/.envrc") > strings.Index(shown, "added a/b/c") {
		t.Errorf("in the wrong order: %s", shown)
	}
	m.picked(t, "G left space", "0-0 /h/notes")
	m.picked(t, "down space", "0-0 /h/.bash_history /h/notes")
}

func threeHunks(t *testing.T) script { return edited(t, "f", "a\nb\nc\nd\ne", "A\nb\nd\nE\n") }

func TestHunks(t *testing.T) {
	m := start(t, threeHunks(t))
	m.shows(t, "G }", "hunk 1 of 3", ">[ ] -a │ +A b [ ] -c d [ ] -e")
	m.shows(t, "} space", "[-] edit", ">[-] modified f", ">[x] -c", "take back 1 hunk")
	m.picked(t, "", `0-0 /h/w/f="A\nb\nc\nd\nE\n"`)
	m.shows(t, "down space", "This line has not changed")
	m.picked(t, "G space", `0-0 /h/w/f="A\nb\nc\nd\ne"`)
	m.picked(t, "{ { { space", "0-0 /h/w/f")
	m.picked(t, "} space", `0-0 /h/w/f="a\nb\nd\ne"`)
	m.picked(t, "esc space", "0-0 /h/w/f")
	m.picked(t, "space", "")
}

func TestHiddenLinesHaveNoHunks(t *testing.T) {
	m := start(t, edited(t, ".env", "a\nb\nc\n", "AA\nb\nC\n"))
	m.shows(t, "G } } / AA enter", "Not in the steps")
	m.picked(t, "space", "0-0 /h/w/.env")
	m.picked(t, "s space", `0-0 /h/w/.env="AA\nb\nc\n"`)
}

func TestHunksBesideOtherMarks(t *testing.T) {
	const hunk, file, step = "G } space esc ", "G space ", "esc space right "
	const firstGone = `/h/w/f="a\nb\nd\nE\n"`
	// The rows are the session, a prompt, its first step, a step of no prompt, and its second.
	for name, c := range map[string]struct{ keys, want string }{
		"in two steps":          {"] ] " + hunk + "] ] " + hunk, "1-1 " + firstGone + " 3-3 " + firstGone},
		"of a prompt":           {"] " + hunk, "1-3 " + firstGone},
		"file of a prompt":      {"] " + file, "1-1 /h/w/f 3-3 /h/w/f"},
		"in a marked step":      {"] ] " + hunk + step, "1-1"},
		"in a marked session":   {step + "] ] " + hunk, "0-0"},
		"in a marked file":      {file + "] ] " + hunk, "0-0 /h/w/f"},
		"between marked steps":  {"] " + step + "] ] " + hunk, "1-1 2-2 " + firstGone + " 3-3"},
		"around a marked step":  {hunk + "] ] " + step, "overlap"},
		"around other hunks":    {"] " + hunk + "] " + hunk, "overlap"},
		"around no one's edits": {"] " + hunk + "] ] " + file, "overlap"},
	} {
		t.Run(name, func(t *testing.T) {
			edit := threeHunks(t)
			start(t, edit, edit.of("p", 1), edit, edit.of("p", 1)).picked(t, c.keys, c.want)
		})
	}
}

func TestPromptsAreRows(t *testing.T) {
	step := threeHunks(t)
	undone := step.of("again", 2)
	undone.Undone = WhollyUndone
	m := start(t, step, step.of("again", 1), step, step.of("again", 1), undone, step.of("again", 2))
	m.shows(t, "esc down space", ">[x] Prompt: again", "[ ] Prompt: again (partly undone)", "Edit: f (undone)", "take back 2 steps")
	m.picked(t, "", "1-1 3-3")
	m.shows(t, "down space", "[-] Prompt: again")
	m.picked(t, "up space space", "")
}

func TestAStepThatCannotBeUndoneIsMarked(t *testing.T) {
	step := threeHunks(t)
	pushed := step.of("ship it", 1)
	pushed.Irreversible = true
	start(t, step, pushed).shows(t, "esc", "Prompt: ship it (cannot be undone here)", "Edit: f (cannot be undone here)")
}

func TestSearch(t *testing.T) {
	long := strings.Repeat("x", 300) + "needle\n"
	m := start(t, added("/h/w/a/b/one", "/h/w/a/b/two", "/h/w/a/c/ONE", "/h/w/\x1b[2J"), edited(t, "f", "a\n", strings.Repeat("b\n", 90)+long).of("Fix it", 1))
	m.shows(t, "/ onx backspace e", "/one")
	m.shows(t, "enter", ">[ ] added one", "Match 1 of 2 in the paths")
	if !strings.Contains(m.View().Content, "\x1b[7mone") {
		t.Error("the match is not highlighted")
	}
	m.shows(t, "n", ">[ ] added c/ONE", "Match 2 of 2")
	m.shows(t, "n", "Match 1 of 2")
	m.shows(t, "N", "Match 2 of 2")
	m.shows(t, "esc n", "Press / to search", "━━ Changes")
	m.shows(t, "/ x1b[2 enter", `>[ ] added "\x1b[2J"`)
	m.shows(t, "/ uq esc", "space mark")
	m.shows(t, "/ fix enter", ">[ ] Prompt: Fix it", "in the steps")
	m.shows(t, "/ needle enter", "xneedle", "in the patch")
	m.shows(t, "/ absent enter", "Not in the steps, these paths or this patch: absent")
}

func TestHelpFitsTheScreen(t *testing.T) {
	m := start(t, added("/h/w/a"))
	if shown := m.keys("?"); strings.Contains(shown, "…") || !strings.HasSuffix(shown, "Press any key to go back.") {
		t.Errorf("shown: %s", shown)
	}
	m.picked(t, "space", "")
	m.shows(t, "", "Changes")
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
	failing := script{load: func(context.Context) (Diff, error) { return Diff{}, errors.New("bad \x1b[2J") }}
	m := start(t, added("/h/w/a/b", "/h/w/a/c/\x1b[2J", "/h/w/"+strings.Repeat("漢", 90), "/h/.bashrc", "/else"), failing, added().of("\x1b[2J", 1),
		edited(t, "f", "a\nb\nc\n", "漢\x1b[2J\nb\n"+strings.Repeat("a\t漢\n", 40)).of("\x1b[2J", 1))
	keys := strings.Fields("up down left right tab esc space s u [ ] { } g G pgup pgdown /a /漢 enter enter n N ?")
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 1500 {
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
