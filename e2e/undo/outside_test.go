package undo

import (
	"fmt"
	"strings"
	"testing"
)

func TestAMoveAcrossTheEdgeIsUndoneAsAMove(t *testing.T) {
	for name, move := range map[string]string{
		"a file out":      `mv d/f ~/Documents/`,
		"a directory out": `mkdir ~/Archive; mv d ~/Archive/`,
		"a file in":       `mv ~/Documents/notes .`,
		"a directory in":  `mv ~/Documents d/`,
	} {
		for _, flags := range [][]string{nil, {"--all"}} {
			t.Run(fmt.Sprint(name, flags), func(t *testing.T) {
				w := begin(t, `mkdir -p d/empty ~/Documents; echo f >d/f; touch d/nothing; echo notes >~/Documents/notes`)
				const tree = `cd; find . -path ./.local -prune -o -print | sort`
				before := w.Sh(tree)
				w.Wrap(move)
				undo(w, 0, flags...)
				if after := w.Sh(tree); after != before {
					t.Fatalf("home holds\n%s\nwant\n%s", after, before)
				}
				repeatsNothing(w, 0, flags...)
			})
		}
	}
}

func TestAStepsMoveOutIsUndoneAsAMove(t *testing.T) {
	w := begin(t, `mkdir ~/Documents; echo f >f; echo g >g`)
	steps := session(w, `mv f ~/Documents/`, `mv g ~/Documents/`).steps()
	undo(w, 0, steps[0])
	prints(w, `ls; ls ~/Documents`, "f g")
}

func TestAMoveWithinHomeIsUndoneAsAMove(t *testing.T) {
	w := begin(t, `mkdir ~/Documents; echo a >~/Documents/a`)
	w.Wrap(`mv ~/Documents ~/Papers`)
	undo(w, 0, "--all")
	prints(w, `ls ~; cat ~/Documents/a`, "Documents proj a")
}

func TestTheUsersOwnCopyIsNoMove(t *testing.T) {
	w := begin(t, `echo f >f; mkdir ~/backup`)
	a := startAgent(w)
	w.Sh(`cp -p f ~/backup/`)
	a.call(`rm f`)
	a.end().Exits(0)
	undo(w, 0, "--all")
	prints(w, `cat f ~/backup/f`, "f f")
}

func TestAllTakesBackWhatACallNamedAndListsTheRest(t *testing.T) {
	w := begin(t, `mkdir ~/data`)
	a := startAgent(w)
	a.call(`echo agent >~/data/named.bin`)
	w.Sh(`echo mine >~/data/download.bin`)
	a.end().Exits(0)
	result := w.Run("undo", "--yes", "--all").Says("download.bin")
	prints(w, `ls ~/data`, "download.bin")

	_, command, _ := strings.Cut(result.Stdout, "Take those back too with: ")
	command, _, _ = strings.Cut(command, "\n")
	prints(w, command[:len("snapguard undo")]+" --yes"+command[len("snapguard undo"):]+` >&2; ls ~/data`, "")
}

func TestAgentOnlyKeepsAFlaggedFileThatNoCallNamed(t *testing.T) {
	w := begin(t, `echo old | tee ~/.bashrc ~/.profile`)
	a := startAgent(w)
	a.call(`echo agent >~/.profile; touch new`)
	w.Sh(`echo mine >~/.bashrc`)
	a.end().Exits(0)
	if done := undo(w, 0, "--all", "--agent-only"); !done.Left.Has(w.Path("~/.bashrc")) {
		t.Errorf("~/.bashrc is not listed: %+v", done)
	}
	prints(w, `cat ~/.bashrc ~/.profile`, "mine old")
}
