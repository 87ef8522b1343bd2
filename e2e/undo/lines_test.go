package undo

import "testing"

func TestStepsThatEditOneFileAreUndoneInAnyOrder(t *testing.T) {
	w := begin(t, twenty)
	steps := session(w, `sed -i 2s/.*/a/ f`, `sed -i 8s/.*/b/ f`, `sed -i 14s/.*/c/ f`, `sed -i 20s/.*/d/ f`).steps()
	for _, turn := range []struct {
		step int
		left string
	}{{1, "a c d"}, {0, "c d"}, {3, "c"}, {2, ""}} {
		done := undo(w, 0, steps[turn.step])
		prints(w, edited, turn.left)
		if turn.left != "" && (!done.Merged.Has(w.Path("f")) || !done.Written.Has(w.Path("f"))) {
			t.Fatalf("f is not listed as merged and written: %+v", done)
		}
		repeatsNothing(w, 0, steps[turn.step])
	}
	w.Sh(`seq 20 | cmp - f`)
}

func TestMergeKeepsEndingsAndModeAndTakesTheCurrentTime(t *testing.T) {
	w := begin(t, `printf '1\r\n2\r\n3\r\n4\r\n5' >f; chmod 751 f`)
	w.Wrap(`sed -i s/1/agent/ f`)
	w.Sh(`sed -i s/5/mine/ f; touch -d 2001-01-01 f; touch -d '1 minute ago' ../then`)
	undo(w, 0)
	w.Sh(`printf '1\r\n2\r\n3\r\n4\r\nmine' | cmp - f; test f -nt ../then`)
	prints(w, `stat -c %a f`, "751")
}

func TestModeAndBytesAreTakenBackApart(t *testing.T) {
	w := begin(t, `echo a | tee bytes mode; chmod 644 bytes mode`)
	w.Wrap(`echo b >bytes; chmod 600 mode`)
	w.Sh(`chmod 755 bytes; echo c >mode`)
	undo(w, 0)
	prints(w, `stat -c %a bytes mode; cat bytes mode`, "755 644 a c")
}

// Each repetition of an inserted line could be taken for the agent's.
func TestASecondUndoTakesNoMoreLines(t *testing.T) {
	w := begin(t, `printf 'a\nx\nb\nc\nd\ne\n' >f`)
	w.Wrap(`sed -i '2a x' f`)
	w.Sh(`sed -i '$a mine' f`)
	undo(w, 0)
	w.Sh(`sed -i '2a x' f; echo more >>f`)
	repeatsNothing(w, 0)
	prints(w, `cat f`, "a x x b c d e mine more")
}

func TestATrueConflictNamesWhoMadeIt(t *testing.T) {
	w := begin(t, twenty)
	a := session(w, `sed -i '5s/.*/first/; 15s/.*/apart/' f`, `sed -i 5s/.*/second/ f`)
	steps := a.steps()
	contains(t, undo(w, 3, steps[0]).conflict(w, "f"), steps[1], a.ID)
	prints(w, edited, "second apart")
	w.Try("undo", "--yes", steps[0]).Exits(3).Says(steps[1], "--markers")

	if done := undo(w, 3, "--markers", steps[0]); !done.Marked.Has(w.Path("f")) {
		t.Fatalf("f is not listed as marked: %+v", done)
	}
	prints(w, `sed -n 4,10p f; grep -c apart f || true`, "4 <<<<<<< now second ======= 5 >>>>>>> before "+steps[0]+" 6 0")
	repeatsNothing(w, 0, "--markers", steps[0])
}

func TestAConflictWithALaterSessionNamesIt(t *testing.T) {
	w := begin(t, twenty)
	first := session(w, `sed -i 5s/.*/first/ f`)
	later := startShell(w)
	later.run(`sed -i 5s/.*/second/ f`)
	later.end().Exits(0)
	contains(t, undo(w, 3, first.ID).conflict(w, "f"), later.ID)
}

func TestForceDoesNotMergeAndSaysWhoseWorkItTakes(t *testing.T) {
	w := begin(t, twenty)
	steps := session(w, `sed -i 2s/.*/a/ f`, `sed -i 18s/.*/b/ f`).steps()
	w.Run("undo", "--force", "--dry-run", steps[0]).Says("--force also takes", steps[1])
	undo(w, 0, "--force", steps[0])
	prints(w, edited, "")
}

func TestWhatIsNeverMerged(t *testing.T) {
	for name, script := range map[string]string{
		"binary": `(seq 20; printf '\0\n') >f`,
		"large":  `(seq 20; head -c 17000000 /dev/zero | tr '\0' '\n') >f`,
	} {
		t.Run(name, func(t *testing.T) {
			w := begin(t, script)
			w.Wrap(`sed -i 2s/.*/a/ f`)
			w.Sh(`sed -i 18s/.*/b/ f; cp f ../mine`)
			contains(t, undo(w, 3).conflict(w, "f"), "not merged")
			w.Sh(`cmp f ../mine`)
		})
	}
}

func TestSeveralStepsAndRanges(t *testing.T) {
	w := begin(t, twenty)
	steps := session(w, `sed -i 2s/.*/a/ f`, `sed -i 6s/.*/b/ f`, `sed -i 10s/.*/c/ f`, `sed -i 14s/.*/d/ f`, `sed -i 18s/.*/e/ f`).steps()
	for _, c := range []struct {
		args []string
		left string
	}{
		{[]string{steps[3], steps[0]}, "b c e"},
		{[]string{steps[1] + ".." + steps[3]}, "a e"},
		{[]string{steps[3] + ".." + steps[1]}, "a e"},
		{[]string{steps[0], steps[0] + ".." + steps[1], steps[4]}, "c d"},
	} {
		undo(w, 0, c.args...)
		prints(w, edited, c.left)
		repeatsNothing(w, 0, c.args...)
		w.Run("redo", "--yes")
		prints(w, edited, "a b c d e")
	}
	other := session(w, `echo new >g`)
	w.Try("undo", "--yes", steps[0], other.steps()[0]).Exits(2).Says(other.ID)
	w.Try("undo", "--yes", steps[0]+"..").Exits(2)
}

func TestASessionIsUndoneAfterItsLastStepsWere(t *testing.T) {
	w := begin(t, twenty)
	a := startAgent(w)
	a.call(`sed -i 5s/.*/a/ f`, `sed -i 5s/.*/b/ f`)
	undo(w, 0, a.steps()[1])
	a.call(`sed -i 5s/.*/c/ f`, `sed -i 5s/.*/d/ f`)
	a.end().Exits(0)
	undo(w, 0, a.steps()[3])
	prints(w, edited, "c")
	undo(w, 0, "--agent-only")
	prints(w, edited, "")
}

func TestLastPrompt(t *testing.T) {
	w := begin(t, twenty)
	a := startAgent(w)
	a.ask("go on")
	a.call(`sed -i 2s/.*/a/ f`)
	a.ask("go on")
	a.call(`sed -i 8s/.*/b/ f`)
	w.Sh(`sed -i 20s/.*/mine/ f`)
	a.call(`sed -i 14s/.*/c/ f`)
	a.ask("explain it")
	a.end().Exits(0)
	undo(w, 0, "--last-prompt")
	prints(w, edited, "a mine")
	repeatsNothing(w, 0, "--last-prompt")

	w.Wrap(`touch g`)
	w.Try("undo", "--yes", "--last-prompt").Exits(1).Says("prompt")
}

func TestAnEditFollowsARename(t *testing.T) {
	for name, later := range map[string][]string{
		"alone":        {`mkdir d; mv f d/g`},
		"twice":        {`mv f h`, `sed -i 18s/.*/19/ h`, `mkdir d; mv h d/g`},
		"with an edit": {`mkdir d; sed 18s/.*/19/ f >d/g; rm f`},
	} {
		t.Run(name, func(t *testing.T) {
			w := begin(t, twenty)
			steps := session(w, append([]string{`sed -i 2s/.*/a/ f`}, later...)...).steps()
			w.Sh(`echo mine >>d/g`)
			undo(w, 0, steps[0])
			prints(w, `ls; grep -v '^[0-9]*$' d/g`, "d mine")
			repeatsNothing(w, 0, steps[0])
		})
	}
}

func TestARenameIsUndoneWithTheEditsSince(t *testing.T) {
	w := begin(t, twenty)
	session(w, `sed -i 2s/.*/a/ f`, `mv f g`, `sed -i 8s/.*/b/ g`)
	w.Sh(`sed -i 18s/.*/mine/ g`)
	undo(w, 0)
	prints(w, `ls; `+edited, "f mine")
	repeatsNothing(w, 0)
}

func TestANewDirectoryStaysForWhatWasPutIntoIt(t *testing.T) {
	w := begin(t, ``)
	steps := session(w, `mkdir -p d/e; touch d/e/a`, `touch d/e/b`).steps()
	undo(w, 0, steps[0])
	prints(w, `find d`, "d d/e d/e/b")
}

func TestANewFileThatWasRenamedSinceIsListed(t *testing.T) {
	w := begin(t, `mkdir d; seq 20 >d/f`)
	w.Wrap(`sed -i 1s/.*/agent/ d/f; echo new >d/new`)
	w.Sh(`mv d e`)
	contains(t, undo(w, 3).conflict(w, "e/new"), "d/new")
	prints(w, `head -1 e/f; cat e/new`, "1 new")
}
