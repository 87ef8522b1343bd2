package review

import (
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/world"
)

func checkLines(w *world.World, name, want string) {
	w.T.Helper()
	if got := strings.Join(strings.Fields(w.Read(name)), " "); got != want {
		w.T.Errorf("%s holds %q, want %q", name, got, want)
	}
}

func (s screen) takeBack() {
	s.Helper()
	s.press("u").sees("Go ahead?")
	s.press("y Enter").sees("ended with 0")
}

const twoHunks = "sed -i '2s/.*/two/; 8s/.*/eight/' f"

func TestTakeBackOneHunkOfTwo(t *testing.T) {
	for name, c := range map[string]struct{ laterCall, laterByHand, want string }{
		"alone":                 {"true", "", "1 two 3 4 5 6 7 8 9"},
		"changed again by step": {"sed -i 1i0 f", "", "0 1 two 3 4 5 6 7 8 9"},
		"changed again by hand": {"true", "sed -i '5s/.*/five/' f", "1 two 3 4 five 6 7 8 9"},
	} {
		t.Run(name, func(t *testing.T) {
			w := session(t, "seq 9 >f", twoHunks, c.laterCall)
			w.Sh(c.laterByHand)
			before := w.Tree()
			s := run(t, w, "undo -p")
			s.sees("modified f")
			s.press("]").sees("the whole session", ">[ ]", "Bash: sed", "modified f", "2 hunks", "+two")
			s.press("} } Space").sees("[-] ", "hunk 2 of 2", "[ ] -2", ">[x] -8", "take back 1 hunk")
			s.takeBack()
			checkLines(w, "f", c.want)
			open(t, w, "").sees("the whole session (partly undone)", "Bash: sed", "(partly undone)")
			w.Run("redo", "--yes")
			w.Check(before)
		})
	}
}

func TestHunksOneAfterTheOther(t *testing.T) {
	w := session(t, "seq 9 >f", twoHunks)
	for _, c := range []struct{ keys, want string }{
		{"} Space", "1 2 3 4 5 6 7 eight 9"},
		{"} } Space", "1 2 3 4 5 6 7 8 9"},
	} {
		s := open(t, w, "")
		s.sees("2 hunks")
		s.press(c.keys).takeBack()
		checkLines(w, "f", c.want)
	}
}

func TestAHunkThatWasChangedAgainIsAConflict(t *testing.T) {
	w := session(t, "seq 9 >f", twoHunks)
	w.Sh("sed -i s/two/mine/ f")
	before := w.Tree()
	s := open(t, w, "")
	s.sees("2 hunks")
	s.press("} Space u").sees("the same lines were changed again", "ended with 3")
	w.Check(before)
}

func TestTakeBackAHunkOfAPrompt(t *testing.T) {
	w := session(t, "seq 9 >f", "#first", "sed -i 2s/.*/two/ f", "sed -i 8s/.*/eight/ f", "#second", "sed -i 5s/.*/five/ f")
	s := open(t, w, "")
	s.sees("3 hunks")
	s.press("]").sees(">[ ] Prompt: first", "2 hunks")
	s.press("} } Space").takeBack()
	checkLines(w, "f", "1 two 3 4 five 6 7 8 9")
}

func TestTakeBackOneOfTwoPromptsWithTheSameText(t *testing.T) {
	w := session(t, files, "#go on", "echo two >a", "#go on", "echo two >b", "rm -r src")
	s := open(t, w, "")
	s.sees("Changes", "modified a")
	s.press("Left / go Space on Enter n").sees("Prompt: go on", "echo two >a", ">[ ]", "Prompt: go on", "Match 2 of 2")
	s.press("Space").sees("take back 2 steps")
	s.takeBack()
	if got := w.Sh("echo $(cat a b src/main)"); got != "two one main" {
		t.Errorf("left %q", got)
	}
	s = open(t, w, "")
	shown := s.press("Left").sees("(partly undone)", "echo two >a", "Prompt: go on (undone)", "echo two >b (undone)", "rm -r src (undone)")
	if strings.Count(shown, "undone)") != 4 {
		t.Errorf("the first prompt is shown as undone:\n%s", shown)
	}
}

func TestSearchAndHelp(t *testing.T) {
	w := session(t, "mkdir -p d/e; seq 200 >d/e/deep; touch d/e/other top", "sed -i 's/$/x/' d/e/deep; rm d/e/other top")
	s := open(t, w, "")
	s.sees("deleted top")
	s.press("?").sees("Keys", "next match", "Press any key")
	s.press("q / DEEP Enter").sees(">[ ] modified deep", "1 hunk", "Match 1 of 1 in the paths")
	s.press("/ 150x Enter").sees("> │ +150x", "in the patch")
	s.press("Escape").sees("space mark")
	s.press("q").sees("ended with 0")
}
