package terminal

import (
	"debug/buildinfo"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestExitStatuses(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Sh(`echo 'exit 9' | tee script >plain; echo '#!/no/such' >orphan; chmod +x script orphan; mkdir dir`)
	w.Try("wrap", "no-such-program").Exits(127).Says("alias")
	w.Try("wrap", "./missing").Exits(127)
	w.Try("wrap", "./plain").Exits(126)
	w.Try("wrap", "./dir").Exits(126)
	w.With("PATH="+w.Work).Try("wrap", "plain").Exits(126)
	w.Try("wrap").Exits(125)
	w.Try("wrap", "--no-such-flag", "true").Exits(125)
	w.Try("wrap", "--store", "/proc/store", "touch", "ran").Exits(125)
	w.In("/").Try("wrap", "touch", w.Work+"/ran").Exits(125)
	if w.Exists("ran") || len(triggers(w)) > 0 {
		t.Fatal("a command that was refused left something behind")
	}
	w.Try("wrap", "./orphan").Exits(127)
	w.Try("wrap", "./script").Exits(9)
	w.Try("wrap", "--", "sh", "-c", "exit 3", "--json", "--help").Exits(3).Omits("Usage")
}

func TestWrapDiesOfItsChildsSignal(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	for name, sig := range map[string]syscall.Signal{"KILL": syscall.SIGKILL, "SEGV": syscall.SIGSEGV, "PIPE": syscall.SIGPIPE, "QUIT": syscall.SIGQUIT} {
		p := w.Start(w.Command("snapguard", "wrap", "sh", "-c", "ulimit -c 0; kill -"+name+" $$"))
		p.Wait().Says("Nothing changed")
		if status := p.Cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != sig || status.CoreDump() {
			t.Errorf("%s: wrap ended with %v", name, p.Cmd.ProcessState)
		}
	}
}

func TestOnlyTermAndHupAreForwarded(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	p := w.Start(w.Command("snapguard", "wrap", "bash", "-c",
		`for s in INT QUIT HUP; do trap "echo $s" $s; done; trap 'echo TERM; exit 6' TERM; echo $$ >$TMPDIR/child; while sleep 0.05; do :; done`))
	pidIn(t, w, "child")
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGHUP, syscall.SIGTERM} {
		signal(t, p.Cmd.Process.Pid, sig)
	}
	if r := p.Wait().Exits(6); r.Stdout != "HUP\nTERM\n" {
		t.Fatal(r)
	}
}

func TestChildInheritsEverything(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	ignore := "--ignore-signal"
	if info, err := buildinfo.ReadFile(world.Binary()); err != nil {
		t.Fatal(err)
	} else if slices.Contains(info.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "0"}) {
		ignore += "=HUP,INT,TSTP,TTIN,TTOU"
	}
	for _, probe := range []string{
		"env " + ignore + " $WRAP grep SigIgn /proc/self/status",
		"env --default-signal $WRAP grep 'Sig[IB]' /proc/self/status",
		"$WRAP ls /proc/self/fd 3</dev/null 7</dev/null",
		"echo in | $WRAP cat",
		"ulimit -Sn 100; umask 027; $WRAP sh -c 'ulimit -Sn; umask; pwd'",
		"$WRAP env | grep -v '^SNAPGUARD_SESSION=\\|^_=' | sort",
		"test $($WRAP cut -d' ' -f5 /proc/self/stat) = $$",
	} {
		if bare, wrapped := w.Sh("WRAP=; "+probe), w.Sh("WRAP='snapguard wrap'; "+probe); bare != wrapped {
			t.Errorf("%s\ngives %q, and wrapped %q", probe, bare, wrapped)
		}
	}
}

func TestSessionOutlivesAKilledWrap(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	// The reader sees the end of the pipe only if no process of ours holds it.
	p := w.Start(w.Shell(`snapguard wrap sh -c 'exec >/dev/null 2>&1 5>&1; echo $PPID >$TMPDIR/wrap
		until [ -e $TMPDIR/go ]; do sleep 0.05; done; touch late' 2>&1 5>&1 | cat`))
	signal(t, pidIn(t, w, "wrap"), syscall.SIGKILL)
	p.Wait().Exits(0)
	w.Sh("touch $TMPDIR/go")
	waitForEnd(t, w)
	if d := w.Diff(); len(d.Changes) != 1 || d.Changes[0].Text != w.Path("late") {
		t.Fatalf("got %+v", d)
	}
}

func TestBackgroundChildrenAreLeftAlone(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Wrap(`(until [ -e $TMPDIR/go ] || [ ! -e $TMPDIR ]; do sleep 0.05; done; touch survived) >/dev/null 2>&1 &`)
	w.Sh("touch $TMPDIR/go")
	testenv.Eventually(t, "the background child goes on", func() bool { return w.Exists("survived") })
}

func TestNestedWrapCheckpoints(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	r := w.Wrap(`touch a; echo $SNAPGUARD_SESSION; snapguard wrap sh -c 'touch b; echo $SNAPGUARD_SESSION; exit 3' || echo $?`)
	list := w.List()
	if id := list.Sessions[0].ID; len(list.Sessions) != 1 || r.Stdout != id+"\n"+id+"\n3\n" || strings.Count(r.Stderr, "ended") != 1 {
		t.Fatalf("%+v after %s", list.Sessions, r)
	}
	if got := triggers(w); !slices.Equal(got, []string{"session-start", "checkpoint", "session-end"}) {
		t.Fatal(got)
	}
	w.Wrap(`mkdir ~/other; cd ~/other; snapguard wrap true`)
	w.With("SNAPGUARD_SESSION="+list.Sessions[0].ID).Run("wrap", "true")
	if got := len(w.List().Sessions); got != 4 {
		t.Fatalf("another workspace and a stale variable should each begin a session, but there are %d", got)
	}
}

func TestSessionKeepsItsConfiguration(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Write("f", "a")
	w.Configure("")
	w.Run("wrap", "--no-home", "sh", "-c", `echo 'exclude = ["*"]' >~/.config/snapguard/config.toml; echo b >f`).
		Says("1 modified", "configuration")
}

func TestSummaryTellsOfDamageOutside(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Write("~/Google Photos/a.jpg", "a")
	w.Wrap(`rm -r ~/'Google Photos'`).Says("Google Photos", "outside the workspace", "snapguard undo --all")
	w.Undo("--all")
	w.Run("wrap", "--no-home", "rm", "-r", w.Path("~/Google Photos")).Says("Nothing changed")
}
