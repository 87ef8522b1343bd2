package undo

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

// isMarked requires the marks of a session and of its tool calls, with - for none.
func (a *agent) isMarked(want string) {
	a.w.T.Helper()
	type marked struct{ Tool, Undone string }
	listed := world.Decode[struct {
		Sessions []struct {
			Undone string
			Steps  []marked
		}
	}](a.w.Run("list", "--json", a.ID)).Sessions[0]
	var got []string
	for _, work := range slices.Insert(listed.Steps, 0, marked{"session", listed.Undone}) {
		if work.Tool != "" && work.Undone == "" {
			got = append(got, "-")
		} else if work.Tool != "" {
			got = append(got, work.Undone)
		}
	}
	if strings.Join(got, " ") != want {
		a.w.T.Fatalf("the marks are %q, want %q", got, want)
	}
}

func TestWhatIsUndoneIsMarkedUntilRedo(t *testing.T) {
	w := begin(t, `echo old | tee a b c`)
	a := session(w, `echo 1 >a`, `echo 2 | tee b c`)
	steps := a.steps()
	a.isMarked("- - -")

	undo(w, 0, steps[0])
	a.isMarked("partly wholly -")
	w.Run("list").Says("partly undone", "1 modified; undone")
	w.Run("diff", "--step", steps[0]).Says("has since been undone").Omits("Take it back")
	w.Run("diff").Says("partly undone", "Take it back")
	undo(w, 0, steps[1])
	a.isMarked("wholly wholly wholly")
	w.Run("diff").Says("has since been undone").Omits("Take it back")
	if mark := diff(w).Undone; mark != "wholly" {
		t.Errorf("the diff is marked %q", mark)
	}

	w.Run("redo", "--yes")
	w.Run("redo", "--yes")
	a.isMarked("- - -")
	w.Run("list").Omits("undone")
	w.Run("diff").Says("Take it back").Omits("undone")

	undo(w, 0, "--", "b")
	a.isMarked("partly - partly")
	w.Run("diff", "--", "b").Omits("Take it back")
	w.Run("diff", "--", "c").Says("Take it back")
	w.Restore("start")
	a.isMarked("wholly wholly wholly")
	w.Restore("end")
	a.isMarked("- - -")
}

func TestAnUndoWithAConflictIsMarkedAsPartial(t *testing.T) {
	w := begin(t, `echo old | tee a b`)
	a := session(w, `echo 1 >a`, `echo 2 >b`)
	w.Sh(`echo mine >b`)
	undo(w, 3)
	a.isMarked("partly wholly -")
	undo(w, 0, "--force")
	a.isMarked("wholly wholly wholly")
}

func TestDiffOffersOnlyTheDamageThatIsLeftOutside(t *testing.T) {
	w := begin(t, `echo old | tee f ~/notes`)
	w.Wrap(`rm f ~/notes`)
	undo(w, 0)
	w.Run("diff").Says("--all").Omits("Take it back")
	undo(w, 0, "--all")
	w.Run("diff").Omits("snapguard undo")
}

func TestASafetySnapshotNamesItsCommand(t *testing.T) {
	w := begin(t, `echo old >f`)
	start := w.Snapshot().ID
	a := session(w, `echo agent >f`)
	w.Sh(`echo more >>f`)
	undo(w, 0, "--force")
	w.Run("redo", "--yes")
	w.Restore(start)
	want := []string{"undo " + a.ID, "redo", "restore " + start}
	for _, command := range want {
		w.Run("list").Says("saved before " + command)
		w.Run("log", "f").Says("saved before " + command)
	}
	type made struct{ Command []string }
	for _, args := range [][]string{{"list", "--json"}, {"log", "--json", "f"}} {
		shown := world.Decode[struct{ Snapshots, Versions []made }](w.Run(args...))
		var got []string
		for _, snapshot := range slices.Concat(shown.Snapshots, shown.Versions) {
			if snapshot.Command != nil {
				got = append(got, strings.Join(snapshot.Command, " "))
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s names %q, want %q", args, got, want)
		}
	}
}

func TestAnEmptySessionHidesNothing(t *testing.T) {
	for name, script := range map[string]string{
		"nothing":      `true`,
		"state":        `mkdir -p ~/.claude/projects ~/.config/app; date +%N | tee ~/.claude.json ~/.claude/projects/log ~/.config/app/state`,
		"housekeeping": `touch kept; git status; git gc -q`,
	} {
		t.Run(name, func(t *testing.T) {
			w := begin(t, `git init -q; echo '{}' >~/.claude.json; echo old | tee f kept; git add .; git commit -qm first`)
			worked := session(w, `echo agent >f`)
			w.Wrap(`true`)
			w.Wrap(script)
			w.Run("diff").Says("snapguard diff " + worked.ID)
			if earlier := diff(w).Earlier; earlier != worked.ID {
				t.Errorf("the earlier session is %q, want %q", earlier, worked.ID)
			}
			status := 0
			if name == "housekeeping" { // There is an mtime to reset, and no terminal to ask on.
				status = 2
			}
			w.Try("undo").Exits(status).Says("snapguard undo " + worked.ID)
			w.Run("undo", "--yes", "--agent-only").Says("snapguard undo " + worked.ID + " --agent-only")
			prints(w, `cat f`, "agent")
		})
	}
}

func TestASessionWithOnlyOthersWorkIsEmpty(t *testing.T) {
	w := begin(t, `git init -q; echo old >f; git add .; git commit -qm first`)
	worked, idle := startAgent(w), startAgent(w)
	worked.call(`echo agent >f; git commit -qam second`)
	worked.end().Exits(0)
	idle.end().Says("It changed nothing").Omits("Take it back")
	w.Run("diff").Says("snapguard diff " + worked.ID)
	w.Run("undo", "--yes").Says("snapguard undo " + worked.ID)
	prints(w, `cat f`, "agent")
}

func TestASessionThatWasUndoneIsNotEmpty(t *testing.T) {
	w := begin(t, `echo old >f`)
	first := session(w, `echo 1 >f`)
	session(w, `echo 2 >f`)
	undo(w, 0)
	w.Run("undo", "--yes").Omits(first.ID)
	w.Run("diff").Omits(first.ID)
}

// atTerminal runs snapguard on a terminal on which a line has been typed, and returns the screen.
func atTerminal(w *world.World, typed string, status int, args ...string) string {
	w.T.Helper()
	keyboard, terminal, err := pty.Open()
	testenv.Must(w.T, err)
	defer keyboard.Close()
	cmd := w.Command("snapguard", args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr.Setctty = terminal, terminal, terminal, true
	process := w.Start(cmd)
	terminal.Close()
	var screen string
	for buffer := make([]byte, 4096); !strings.Contains(screen, "/N]") && err == nil; {
		var n int
		n, err = keyboard.Read(buffer)
		screen += string(buffer[:n])
	}
	if err == nil {
		_, err = keyboard.WriteString(typed + "\n")
		testenv.Must(w.T, err)
	}
	rest, _ := io.ReadAll(keyboard) // A terminal ends with EIO.
	process.Wait().Exits(status)
	return screen + string(rest)
}

func TestATerminalOffersTheSessionBehindAnEmptyOne(t *testing.T) {
	w := begin(t, `echo old >notes.txt`)
	session(w, `echo agent >notes.txt`)
	w.Wrap(`true`)
	contains(t, atTerminal(w, "y", 0, "diff"), "notes.txt")
	if screen := atTerminal(w, "n", 0, "diff"); strings.Contains(screen, "notes.txt") {
		t.Errorf("the session was shown after a no: %s", screen)
	}
	atTerminal(w, "y", 0, "undo", "--yes")
	atTerminal(w, "n", 1, "undo")
	prints(w, `cat notes.txt`, "agent")
	atTerminal(w, "y", 0, "undo")
	prints(w, `cat notes.txt`, "old")
}

func TestRestoreAndRedoGiveCommitSubjects(t *testing.T) {
	w := begin(t, `git init -q -b main; git commit -q --allow-empty -m 'The first'`)
	w.Wrap(`git commit -q --allow-empty -m 'The second'`)
	w.Run("restore", "--dry-run", "start").Says("Branch main would move", `"The second" to `, `"The first" in `)
	w.Run("restore", "--yes", "start").Says("Branch main moved", `"The second" to `, `"The first" in `)
	w.Run("redo", "--dry-run").Says("Branch main would move", `"The first" to `, `"The second" in `)
	w.Run("redo", "--yes").Says("Branch main moved", `"The first" to `, `"The second" in `)
}

func TestUndoPointsToASessionInAWorktreeBelow(t *testing.T) {
	w := begin(t, repository+`; git worktree add -q trees/a`)
	const start = `{"hook_event_name":"UserPromptSubmit","prompt":"begin","session_id":"chat","cwd":"'"$PWD"'"}`
	w.Sh(`cd trees/a; echo '` + start + `' | snapguard hook claude --deadline 2m`)
	w.Try("undo", "--yes").Exits(1).Says("ran in ~/proj/trees/a")
}

func TestYesTakesBackDamageOutsideOnlyIfThatIsAllThereIs(t *testing.T) {
	w := begin(t, `echo old | tee f ~/notes ~/letter`)
	w.Wrap(`rm f; echo new >~/letter`)
	atTerminal(w, "y", 0, "undo")
	prints(w, `cat f`, "old")
	prints(w, `cat ~/letter`, "new")
	w.Wrap(`rm ~/notes`)
	atTerminal(w, "n", 1, "undo")
	w.Sh(`test ! -e ~/notes`)
	atTerminal(w, "y", 0, "undo")
	prints(w, `cat ~/notes`, "old")
}
