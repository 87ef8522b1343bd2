// Package blame tests, from outside, blame, log -p, and the WHENs that name steps and days.
package blame

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestMain(m *testing.M) { world.Main(m) }

func begin(t *testing.T, script string) *world.World {
	t.Helper()
	t.Parallel()
	w := world.New(t)
	w.Sh(script)
	return w
}

type blamed struct {
	ID                          string
	Deleted, Secret, Incomplete bool
	Lines                       []struct {
		Line                  int
		Text, Origin, Session string
		Step                  *world.ListedStep
	}
}

func blame(w *world.World, args ...string) blamed {
	w.T.Helper()
	return world.Decode[blamed](w.Run(append([]string{"blame", "--json"}, args...)...))
}

// has requires these lines, each as its text, a space, and its step's id or else its origin.
func (b blamed) has(w *world.World, want ...string) {
	w.T.Helper()
	var got []string
	for i, line := range b.Lines {
		by := line.Origin
		if line.Step != nil {
			by = line.Step.ID
		}
		if line.Line != i+1 || (line.Session != "") != (line.Origin == "session") {
			w.T.Errorf("line %d is %+v", i+1, line)
		}
		got = append(got, line.Text+" "+by)
	}
	if !slices.Equal(got, want) {
		w.T.Fatalf("blame gives %q, want %q", got, want)
	}
}

func TestEachLineHasItsStepAndAPersonsHasNone(t *testing.T) {
	w := begin(t, `printf 'a\nb\nc\n' >f`)
	first := w.RunAgent("> fix b", "sed -i s/b/B/ f", "! echo mine >>f", "> add a title", "sed -i 1ititle f", "chmod +x f")
	w.Sh(`echo between >>f`)
	second := w.RunAgent("> more", "sed -i /^c/d f; echo more >>f")
	w.Sh(`echo unsaved >>f`)
	b := blame(w, "f")
	b.has(w, "title "+first.Steps[2].ID, "a first-seen", "B "+first.Steps[0].ID, "mine no-call", "between no-call", "more "+second.Steps[0].ID, "unsaved no-call")
	if line := b.Lines[2]; *line.Step != first.Steps[0] || line.Session != first.ID || line.Step.Prompt != "fix b" {
		t.Errorf("the line has %+v of %s, and list %+v", line.Step, line.Session, first)
	}
	w.Run("blame", "f").Says("> fix b", "Bash: sed -i s/b/B/ f", "> add a title", "snapguard undo "+second.Steps[0].ID+" -- ~/proj/f").Omits("chmod")
}

func TestLinesOfAnUndoAndOfAnotherProjectsTimeHaveNoStep(t *testing.T) {
	w := begin(t, `echo a >f; mkdir ~/other`)
	session := w.RunAgent("echo b >>f", "echo c >>f", "sed -i /b/d f")
	w.Undo(session.Steps[2].ID)
	w.In("~/other").RunAgent("touch x", "! echo mine >>~/proj/g")
	blame(w, "f").has(w, "a first-seen", "b restore", "c "+session.Steps[1].ID)
	blame(w, "g").has(w, "mine no-call")
}

func TestAnUndoneStepIsMarkedAsInList(t *testing.T) {
	w := begin(t, `echo a >f`)
	w.RunAgent("echo b >new")
	w.Run("blame", "--json", "new").Omits("undone")
	w.Undo()
	w.Run("blame", "--json", "new").Says(`"undone":"wholly"`)
	w.Run("bisect", "--json", "--", "test", "!", "-e", "new").Says(`"undone":"wholly"`)
}

func TestSessionsWithNoHookAndFilesInHome(t *testing.T) {
	w := begin(t, `echo a | tee f >~/notes`)
	session := w.RunAgent("! echo b | tee -a f >>~/notes")
	blame(w, "f").has(w, "a first-seen", "b "+session.Steps[0].ID)
	blame(w, "../notes").has(w, "a first-seen", "b session")
}

func TestALineIsNotGivenToAnotherSessionThatWasRunning(t *testing.T) {
	w := begin(t, `echo a >f`)
	w.Write("~/inner.sh", w.AgentScript("echo inner >>f"))
	outer := w.RunAgent("echo outer >>f", "! env -i HOME=$HOME PATH=$PATH XDG_RUNTIME_DIR=$XDG_RUNTIME_DIR SNAPGUARD_STORE="+w.Store+" snapguard wrap bash ~/inner.sh")
	lines := blame(w, "f").Lines
	if lines[1].Session != outer.ID || lines[2].Session == outer.ID || lines[2].Step == nil || lines[2].Step.Call != "echo inner >>f" {
		t.Errorf("session %s, and blame gives %+v", outer.ID, lines)
	}
}

func TestRenamedDeletedAndRemadeFiles(t *testing.T) {
	w := begin(t, `printf 'one\ntwo\n' >a; echo same >again`)
	s := w.RunAgent("echo three >>a", "mkdir d; mv a d/b", "mv d/b c; echo 4 >>c", "rm again", "echo same >again").Steps
	want := []string{"one first-seen", "two first-seen", "three " + s[0].ID, "4 " + s[2].ID}
	blame(w, "c").has(w, want...)
	blame(w, "again").has(w, "same "+s[4].ID)
	w.Sh(`rm c`)
	gone := blame(w, "c")
	gone.has(w, want...)
	w.Run("blame", "c").Says("is deleted", "earlier ~/proj/d/b", "snapguard restore "+gone.ID+" ~/proj/c")
	w.Restore(gone.ID, "c")
	if got := w.Read("c"); !gone.Deleted || got != "one\ntwo\nthree\n4\n" {
		t.Errorf("%+v brings back %q", gone, got)
	}
}

func TestHowAFileIsSavedChangesNoLinesOrigin(t *testing.T) {
	w := begin(t, `printf '\xef\xbb\xbfa\r\nb' >f; printf 'x\033[2J\xff\n' >odd; touch empty`)
	s := w.RunAgent(`printf '\r\nc\r\n' >>f`, `printf 'a\nb\nc' >f`).Steps
	blame(w, "f").has(w, "a first-seen", "b first-seen", "c "+s[0].ID)
	w.Run("blame", "odd").Says(`x\x1b[2J\xff`)
	w.Run("blame", "--json", "odd").Says(`"text_base64"`)
	w.Run("blame", "--json", "empty").Says(`"lines":[]`)
}

func TestWhatHasNoLinesIsRefused(t *testing.T) {
	w := begin(t, `printf 'a\0' | tee was >binary; truncate -s 17M huge; echo a >swells; mkdir dir; ln -s binary link; echo x >left.out`)
	w.Configure(`exclude = ["*.out"]`)
	s := w.RunAgent("echo text >was", "truncate -s 17M swells", `printf 'a\nb\n' >swells`).Steps
	for path, want := range map[string]string{
		"binary": "is binary", "huge": "larger than 16 MiB", "dir": "directory", "link": "symlink to binary", "left.out": "excluded", "typo": "in no snapshot",
	} {
		w.Try("blame", path).Exits(1).Says(want)
	}
	w.Try("blame").Exits(2)
	blame(w, "was").has(w, "text "+s[0].ID)
	r := w.Try("blame", "--json", "swells").Exits(3).Says("too-large")
	world.Decode[blamed](r).has(w, "a first-seen", "b unknown")
	w.Try("log", "-p", "swells").Exits(3).Says("larger than 16 MiB")
}

func TestLinesWrittenInAGapAreUnknown(t *testing.T) {
	w := begin(t, `echo a >f`)
	w.Snapshot()
	w.Configure(`exclude = ["/f"]`)
	w.RunAgent("echo b >>f; touch g")
	w.Configure("")
	s := w.RunAgent("echo c >>f").Steps
	b := world.Decode[blamed](w.Try("blame", "--json", "f").Exits(3).Says("excluded", `"incomplete":true`))
	b.has(w, "a first-seen", "b unknown", "c "+s[0].ID)
}

func TestDamageIsReported(t *testing.T) {
	w := begin(t, `echo a >f`)
	w.Snapshot("--backend", "copy")
	lost := w.Sh(`ls "$1"/sealed/store/packs/*`, w.Store)
	w.Sh(`echo b >>f`)
	w.Snapshot("--backend", "copy")
	w.Sh(`rm -f $1`, lost)
	b := world.Decode[blamed](w.Try("blame", "--json", "f").Exits(3).Says("damaged"))
	b.has(w, "a unknown", "b unknown")
	w.Try("log", "-p", "f").Exits(3).Says("damaged", "+b")
}

func TestSecretsStayHidden(t *testing.T) {
	w := begin(t, `echo TOKEN=hunter2 | tee .env >linked; echo hunter2 >.env.local; mkdir -p ~/.config/git; ln -s ~/proj/linked ~/.config/git/credentials
		printf -- '-----BEGIN RSA PRIVATE KEY-----\nhunter2\n' >key.txt`)
	s := w.RunAgent("echo A=1 >>.env", "mv .env.local plain").Steps
	for _, path := range []string{".env", "key.txt", "linked", "plain"} {
		commands := [][]string{{"blame", path}, {"blame", "--json", path}, {"log", "-p", path}, {"log", "-p", "--json", path}}
		for _, command := range commands {
			w.Run(command...).Omits("hunter2").Says("secret")
		}
		w.Run("blame", "--secrets", path).Says("hunter2")
		w.Run("log", "-p", "--secrets", path).Says("hunter2")
	}
	w.Run("log", "-p", ".").Omits("hunter2")
	blame(w, ".env").has(w, " first-seen", " "+s[0].ID)
}

func TestThePatchesOfALogRebuildEachVersion(t *testing.T) {
	w := begin(t, `mkdir d ~/replay; printf 'a\r\nb' >d/f`)
	session := w.RunAgent("> grow it", `printf '\r\nc\r\n' >>d/f`, "chmod +x d/f", `printf '\0\1' >d/f`, "rm d/f", "echo again >d/f")
	w.Sh(`echo unsaved >>d/f`)
	log := world.Decode[struct{ Versions []struct{ ID, Patch string } }](w.Run("log", "-p", "--json", "d/f"))
	if len(log.Versions) != 7 {
		t.Fatalf("the log is %+v", log)
	}
	for _, v := range log.Versions {
		w.Write("~/patch", v.Patch)
		got := w.In("~/replay").Sh(`git apply ~/patch; cat d/f || true`)
		if want := cmp.Or(w.Try("show", v.ID, "d/f").Stdout, map[string]string{"now": w.Read("d/f")}[v.ID]); got != strings.TrimSpace(want) {
			t.Fatalf("the patch of %s gives %q, want %q", v.ID, got, want)
		}
	}
	w.Run("log", "-p", "d/f").Says("> grow it", "during step "+session.Steps[0].ID, "+again", "+unsaved", "snapguard restore")
	w.Run("log", "-p", "d").Says("+again", "a/d/f")
}

// Every line is unique and none is moved, so there is just one right answer.
func TestRandomEdits(t *testing.T) {
	w := begin(t, `touch f`)
	random := rand.New(rand.NewPCG(1, 2))
	var lines, calls []string
	for step := range 12 {
		for edit := range 1 + random.IntN(4) {
			at := random.IntN(len(lines) + 1)
			lines = slices.Replace(lines, at, min(at+random.IntN(3), len(lines)), fmt.Sprintf("%d.%d.a", step, edit), fmt.Sprintf("%d.%d.b", step, edit))
		}
		calls = append(calls, fmt.Sprintf(`printf '%%s\n' %s >f`, strings.Join(lines, " ")))
	}
	steps := w.RunAgent(calls...).Steps
	for i, line := range lines {
		var step int
		if _, err := fmt.Sscanf(line, "%d.", &step); err != nil {
			t.Fatal(err)
		}
		lines[i] += " " + steps[step].ID
	}
	blame(w, "f").has(w, lines...)
}

func TestWhatHomeLeavesOutIsNoGapInAWorkspace(t *testing.T) {
	w := begin(t, `echo a >f; mkdir ~/other`)
	s := w.RunAgent("echo b >>f").Steps
	w.Configure("[home]\nexclude = [\"~/proj\"]")
	w.In("~/other").Wrap("true")
	w.Sh(`echo c >>f`)
	blame(w, "f").has(w, "a first-seen", "b "+s[0].ID, "c no-call")
}

func TestFilesOutsideTheWorkspaceThatACallNames(t *testing.T) {
	w := begin(t, `echo a >~/notes`)
	s := w.RunAgent("echo b >>~/notes", "! echo mine >>~/notes", "echo c >>~/notes").Steps
	blame(w, "../notes").has(w, "a first-seen", "b "+s[0].ID, "mine no-call", "c "+s[len(s)-1].ID)
	w.Run("log", "-p", "../notes").Says("+++ b/notes", "+mine")
}
