package forget

import (
	"io"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestEveryVersionThatHoldsTheTextGoes(t *testing.T) {
	w := newWorld(t)
	w.Write("notes", "clean")
	clean := w.Snapshot().ID
	w.Write("notes", "key="+secret)
	w.Write("binary", noise(1, 2<<20-10)+secret+noise(2, 1<<20))
	w.Write("keys/"+secret+".pem", "named")
	w.Sh(`ln -s "/run/$SECRET" link; truncate -s 1G sparse; printenv SECRET >>sparse; mkdir tagged; echo kept | tee tagged/kept >attr; printenv SECRET >~/token`)
	for _, path := range []string{"attr", "tagged", "."} {
		testenv.Must(t, unix.Setxattr(w.Path(path), "user.token", []byte(secret), 0))
	}
	id := w.Snapshot("-m", "with "+secret).ID
	w.Wrap(`echo mended >notes`)
	w.StoreHas(secret)

	r := forgetText(w)
	w.StoreLacks(secret)
	wantPaths(w, "the paths", r.Paths, ".", "notes", "binary", "keys/[forgotten].pem", "link", "sparse", "attr", "tagged", "~/token")
	if r.Recaptured.Has(w.Path("notes")) || !r.Recaptured.Has(w.Path("binary")) {
		t.Errorf("to be captured again: %v", r.Recaptured)
	}
	w.Run("verify")
	w.Run("show", clean, "notes").Says("clean")
	w.Run("show", "end", "notes").Says("mended")
	w.Run("show", "@with [forgotten]", "tagged/kept").Says("kept")
	w.Restore(id)
	wantFile(w, "notes", "mended\n")
	wantFile(w, "keys/"+secret+".pem", "named")
}

func TestTheTextIsBlankedInPromptsAndCommands(t *testing.T) {
	w := newWorld(t)
	// The last call and the last word are cut short in the middle of the secret.
	script := hooks + `prompt "use $SECRET please"; call "echo one >one # $SECRET"; call "echo two >two # $(printf %01972d 0)$SECRET"
		call "touch $SECRET; rm $SECRET"`
	w.Run("wrap", "--no-home", "bash", "-ec", script, "--key="+secret, strings.Repeat("-", 500)+secret)
	w.StoreHas(secret[:12] + "…")
	if r := forgetText(w); len(r.Blanked) == 0 {
		t.Fatalf("got %+v", r)
	}
	w.StoreLacks(secret[:8])
	w.Run("list", "--json").Says("use [forgotten] please", "--key=[forgotten]", "echo one >one # [forgotten]")
	w.Undo()
	tryText(w, secret, "--yes").Exits(0).Says("in no snapshot")
}

func TestALiveSessionDoesNotRecordTheTextAgain(t *testing.T) {
	w := newWorld(t)
	script := hooks + `prompt "use $SECRET"; call 'echo one >one'; event PreToolUse "sleep # $SECRET"; echo two >two
		touch $TMPDIR/ready; await go; event PostToolUse "sleep # $SECRET"; call 'echo three >three'`
	agent := w.Start(w.Command("snapguard", "wrap", "--no-home", "bash", "-ec", script, secret))
	testenv.Eventually(t, "the second call", func() bool { return w.Exists(w.Top + "/tmp/ready") })
	tryText(w, secret, "--yes").Exits(0).Says("is running")
	w.Write(w.Top+"/tmp/go", "")
	agent.Wait().Exits(0)
	w.StoreLacks(secret)
	w.Run("list", "--json").Says("echo three >three")
}

func TestATextOfSeveralLinesIsFoundHoweverItWasSaved(t *testing.T) {
	w := newWorld(t)
	w.Write("lf", "first line\nsecond line\n")
	w.Write("crlf", "first line\r\nsecond line")
	w.Write("json", `{"text":"first line\nsecond line"}`)
	w.Write("half", "first line\n")
	w.Snapshot()
	r := world.Decode[result](tryText(w, "\ufefffirst line\r\nsecond line\r\n", "--json", "--yes").Exits(0))
	wantPaths(w, "the paths", r.Paths, "lf", "crlf", "json")
}

func TestDamagedDataIsReportedAndTheRestForgotten(t *testing.T) {
	w := newWorld(t)
	w.Write("rotten", noise(1, 100<<10))
	w.Snapshot()
	w.Sh(`for pack in "$1"/sealed/store/packs/*; do printf rot | dd of="$pack" bs=1 seek=50000 conv=notrunc; done; rm rotten`, w.Store)
	w.Write("key", secret)
	w.Snapshot()
	r := world.Decode[result](tryText(w, secret, "--json", "--yes").Exits(3).Says("could not be searched"))
	wantPaths(w, "the unsearched paths", r.Unsearched, "rotten")
	w.StoreLacks(secret)
}

func TestARootWhosePathHoldsTheTextGoesOnlyIfAsked(t *testing.T) {
	w := newWorld(t)
	w.Write("~/"+secret+"/file", "kept")
	inner := w.In("~/" + secret)
	id := inner.Snapshot().ID
	tryText(w, secret, "--yes").Exits(3).Says(id, "--drop-native").Omits(secret)
	inner.Run("show", id, "file").Says("kept")
	tryText(w, secret, "--yes", "--drop-native").Exits(0).Says("Dropped 1 snapshot")
	w.StoreLacks(secret)
}

// A screen is what a terminal has shown.
type screen struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *screen) shows(text string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Contains(s.text.String(), text)
}

// atTerminal runs a script on a terminal, and types each answer once the question before it shows.
func atTerminal(t *testing.T, w *world.World, script string, dialogue ...string) *screen {
	master, tty, err := pty.Open()
	testenv.Must(t, err)
	t.Cleanup(func() { master.Close() })
	cmd := w.Shell(script + "; echo ended")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, tty
	cmd.SysProcAttr.Setctty = true
	process := w.Start(cmd)
	tty.Close()
	shown := new(screen)
	go func(from *os.File) { _, _ = io.Copy(shown, from) }(master) // It ends when the terminal is closed.
	for i := 0; i < len(dialogue); i += 2 {
		testenv.Eventually(t, dialogue[i], func() bool { return shown.shows(dialogue[i]) })
		_, err := master.WriteString(dialogue[i+1] + "\n")
		testenv.Must(t, err)
	}
	process.Wait().Exits(0)
	testenv.Eventually(t, "the end", func() bool { return shown.shows("ended") })
	return shown
}

func TestAtATerminalTheTextIsNotShownAndTheQuestionIsAsked(t *testing.T) {
	w := newWorld(t)
	w.Write("key", secret)
	w.Snapshot()
	atTerminal(t, w, `! printenv SECRET | snapguard forget --text`, "[y/N]", "n")
	w.StoreHas(secret)
	atTerminal(t, w, `printenv SECRET | snapguard forget --text`, "[y/N]", "y")
	w.StoreLacks(secret)

	w.Snapshot()
	shown := atTerminal(t, w, `snapguard forget --text`, "not shown", secret, "[y/N]", "yes")
	if shown.shows(secret) || !shown.shows("[y/N] yes") {
		t.Error("the terminal echoed the secret, or did not echo the answer")
	}
	w.StoreLacks(secret)
}

func TestTokensAreMaskedBeforeTheyAreStored(t *testing.T) {
	const body = "R4nd0mR4nd0mR4nd0mR4nd0mR4nd0mR4nd0m"
	w := newWorld(t).With("TOKEN=ghp_" + body)
	script := hooks + `prompt "log in with $TOKEN"; call "echo one >one # $(printf %01965d 0) $TOKEN"; call "touch two; rm -f $TOKEN"`
	w.Run("wrap", "--no-home", "bash", "-ec", script, "https://me:"+body+"@host/", "Bearer", body, strings.Repeat("-", 495)+"ghp_"+body).Omits(body[:8])
	w.StoreLacks(body[:8])
	w.Run("list", "--json").Says("log in with ghp_[masked]", "https://me:[masked]@host/")
	// The command itself gets its arguments as they were.
	w.Run("wrap", "--no-home", "echo", "ghp_"+body).Says("ghp_" + body)
}

func TestWhatACallNamedOutsideTheWorkspaceIsForgottenToo(t *testing.T) {
	w := newWorld(t)
	w.Sh(`cd "$1"; mkdir out; echo other-words >out/by-path; printenv SECRET >out/by-text; echo named >"out/$SECRET"`, w.Top)
	w.Run("wrap", "--no-home", "bash", "-ec", hooks+`call "rm $1/by-path $1/by-text $1/$SECRET"`, "agent", w.Top+"/out")
	w.StoreHas("other-words")
	forget(w, w.Top+"/out/by-path")
	w.StoreLacks("other-words")
	wantPaths(w, "the paths", forgetText(w).Paths, w.Top+"/out/by-text", w.Top+"/out/[forgotten]")
	w.StoreLacks(secret)
	w.Run("verify")
	w.Run("diff")
}
