// Package review drives snapguard review in tmux, which gives it a pty and tells
// what a person would see.
package review

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestMain(m *testing.M) { world.Main(m) }

// agent runs each of its arguments as Claude Code runs a tool call, or takes it as
// a prompt if it begins with #.
const agent = `for call; do
	case $call in '#'*)
		printf '{"hook_event_name":"UserPromptSubmit","session_id":"s","cwd":"%s","prompt":"%s"}' "$PWD" "${call:1}" | snapguard hook claude
		continue
	esac
	event() { printf '{"hook_event_name":"%s","session_id":"s","cwd":"%s","tool_name":"Bash","tool_input":{"command":"%s"}}' \
		$1 "$PWD" "$call" | snapguard hook claude; }
	event PreToolUse; eval "$call"; event PostToolUse
done`

func session(t *testing.T, setup string, calls ...string) *world.World {
	t.Parallel()
	testenv.NeedPrograms(t, "tmux", "git")
	w := world.New(t)
	w.Sh(setup)
	w.Run(append([]string{"wrap", "bash", "-ec", agent, "agent"}, calls...)...)
	return w
}

type screen struct {
	*testing.T
	w      *world.World
	socket string
}

func open(t *testing.T, w *world.World, args string) screen { return run(t, w, "review "+args) }

func run(t *testing.T, w *world.World, args string) screen {
	s := screen{t, w.With("LANG=C.UTF-8", "SHELL=/bin/sh"), testenv.Dir(t) + "/tmux"}
	s.w.Start(s.w.Command("tmux", "-f", "/dev/null", "-S", s.socket, "-D"))
	testenv.Eventually(t, "tmux", func() bool { return s.w.TrySh(`tmux -N -S "$1" list-commands`, s.socket).Code == 0 })
	s.tmux("new-session", "-d", "-x", "80", "-y", "24",
		`bash -c 'modes=$(stty -g); snapguard `+args+`; status=$?; [ $(stty -g) = $modes ] && echo ended with $status; read'`)
	return s
}

func (s screen) tmux(args ...string) string {
	s.Helper()
	return s.w.Sh(`tmux -S "$@"`, append([]string{s.socket}, args...)...)
}

func (s screen) press(keys string) screen {
	s.tmux(append([]string{"send-keys"}, strings.Fields(keys)...)...)
	return s
}

// sees waits until the texts are on the screen in this order, however spaced, and returns it.
func (s screen) sees(texts ...string) (shown string) {
	s.Helper()
	found := false
	defer func() {
		if !found {
			s.Log("\n" + shown)
		}
	}()
	testenv.Eventually(s, fmt.Sprintf("%q", texts), func() bool {
		shown = s.tmux("capture-pane", "-p")
		rest := strings.Join(strings.Fields(shown), " ")
		for _, text := range texts {
			if _, rest, found = strings.Cut(rest, text); !found {
				break
			}
		}
		return found
	})
	return shown
}

const files = "git init -q; mkdir src; echo one >a; echo one >b; echo main >src/main; echo KEY=hunter2 >.env"

func TestBrowse(t *testing.T) {
	w := session(t, files, "echo two >a", "echo KEY=swordfish >.env", "echo x >>~/.bashrc; mv b c")
	before := w.Tree()
	s := open(t, w, "")
	s.sees("Session", "the whole session", "Bash: echo two >a", "Changes", "! added ~/.bashrc runs in every new shell", "! modified .env", "~/proj/", "Patch", "+x", "q quit")
	if shown := s.press("Down").sees("Patch", "left out", "Press s"); strings.Contains(shown, "hunter2") {
		t.Error("a secret is shown")
	}
	s.press("s").sees("-KEY=hunter2", "+KEY=swordfish")
	if !regexp.MustCompile(`\x1b\[32m(\x1b\[49m)?\+KEY`).MatchString(s.tmux("capture-pane", "-pe")) {
		t.Error("the patch has no colour")
	}
	s.press("]").sees("Changes", "modified a", "-one", "+two")
	s.press("] ]").sees(">[ ] ", "mv b c", "Changes", "~/proj/ 2 paths", "moved to c", "Patch")
	s.press("G").sees("added c moved from b", ">[ ] ! added .bashrc")
	s.press("u").sees("Nothing is marked")
	for _, size := range [][2]string{{"120", "50"}, {"5", "3"}, {"40", "12"}, {"80", "24"}} {
		s.tmux("resize-window", "-x", size[0], "-y", size[1])
		if s.press("Tab Tab Tab"); size[0] != "5" {
			s.sees("Session", "Steps", "Changes", "Patch", "space mark")
		}
	}
	s.press("Space q").sees("ended with 0")
	w.Check(before)
}

func TestTakeBackAStep(t *testing.T) {
	w := session(t, files, "echo two >a", "rm -rf src .env .git", "echo two >b")
	s := open(t, w, "")
	s.sees("the repository is deleted")
	s.press("Left Down Down Space").sees("[x] ! ", "rm -rf src", "take back 1 step")
	s.press("u").sees("Go ahead?")
	s.press("y Enter").sees("Take it back with", "ended with 0")
	if got := w.Sh("git status -s >/dev/null; echo $(cat a b src/main .env)"); got != "two two main KEY=hunter2" {
		t.Errorf("left %q", got)
	}
}

func TestTakeBackFilesOfSeveralSteps(t *testing.T) {
	w := session(t, files, "echo two >a; echo two >b", "echo new >c", "echo x >~/.bashrc")
	before := w.Tree()
	pick := func() screen {
		s := open(t, w, "")
		s.sees(">[ ] ! added ~/.bashrc")
		s.press("Space ]").sees("Changes", "~/proj/ 2 paths", "modified a", "modified b", "Patch")
		s.press("G Space ] BTab Space").sees("take back 1 step, 2 paths")
		s.press("u").sees("Undo what you marked", "Go ahead?")
		return s
	}
	pick().press("n Enter").sees("nothing was changed", "ended with 1")
	w.Check(before)

	shown := pick().press("y Enter").sees("Take it back with", "ended with 0")
	if w.Read("a") != "two\n" || w.Read("b") != "one\n" || w.Exists("c") || w.Exists("~/.bashrc") {
		t.Errorf("not just the marked paths were taken back:\n%s", shown)
	}
	_, command, _ := strings.Cut(shown, "Take it back with: snapguard restore ")
	w.Restore(strings.Fields(command)[0])
	if w.Check(before); !w.Exists("~/.bashrc") {
		t.Error("the safety snapshot lacks home's file")
	}
}

func TestBeginAtAStep(t *testing.T) {
	w := session(t, files, "echo two >a", "echo two >b")
	before := w.Tree()
	list := world.Decode[struct {
		Sessions []struct{ Steps []struct{ ID string } }
	}](w.Run("list", "--json"))
	s := open(t, w, "--dry-run "+list.Sessions[0].Steps[1].ID)
	s.sees("Changes", ">[ ] ! modified b")
	s.press("Space u").sees("Dry run: 1 path would be written", "ended with 0")
	w.Check(before)
}

func TestUntrustedTextStaysText(t *testing.T) {
	w := session(t, `printf 'printf "\\e]2;title\\a\\n" >"$(printf "\\e[2Jname")"' >../make`, "bash ../make")
	s := open(t, w, "")
	s.sees(`"\x1b[2Jname"`, "Patch", `+\x1b]2;title\x07`)
	if s.tmux("display", "-p", "#{pane_title}") == "title" {
		t.Error("a file's content reached the terminal")
	}
}

func TestWithoutATerminalOrASession(t *testing.T) {
	testenv.NeedPrograms(t, "tmux")
	w := world.New(t)
	w.Snapshot()
	w.Try("review").Exits(2).Says("needs a terminal", "snapguard diff")
	open(t, w, "").sees("no session has run", "ended with 1")
}
