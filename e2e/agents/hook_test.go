package agents

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/session/hook"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/internal/testing/world"
)

// standIn lets a script speak as Claude Code does. A hook that prints anything or
// fails ends it.
const standIn = `
hook() { out=$(snapguard hook "$@" 2>&1) && [ -z "$out" ] || { echo "the hook said: $out"; exit 99; }; }
event() {
	printf '{"hook_event_name":"%s","session_id":"%s","cwd":"%s","prompt":"%s","tool_name":"Bash","tool_use_id":"%s","tool_input":{"command":"%s"}}' \
		"$1" "${chat:-1}" "$PWD" "$2" "$2" "$2" | hook claude --deadline "${deadline:-2m}"
}
ask() { event UserPromptSubmit "$1"; }
before() { event PreToolUse "$1"; }
after() { event PostToolUse "$1"; }
call() { before "$1"; eval "$1"; after "$1"; }
`

// asAgent runs a script below a process that is not a shell, as hooks are run.
func asAgent(script string) []string {
	return []string{"xargs", "-a", "/dev/null", "bash", "-ec", standIn + script}
}

// editor starts such an agent with no wrap.
func editor(w *world.World, script string) *world.Process {
	argv := asAgent(script)
	return w.Start(w.Command(argv[0], argv[1:]...))
}

// checkSteps requires that each step, as "CALL: changed paths", is as wanted.
func checkSteps(w *world.World, got []history.Step, want ...string) {
	w.T.Helper()
	var lines []string
	for _, step := range got {
		line := step.Call + strings.Repeat("!", step.Missed) + ":"
		for _, change := range w.Diff("--step", string(step.From.ID), "--", ".").Changes {
			line += " " + strings.TrimPrefix(change.String(), w.Work+"/")
		}
		lines = append(lines, line)
	}
	if !slices.Equal(lines, want) {
		w.T.Fatalf("the steps are %q, want %q", lines, want)
	}
}

func TestEachCallThatChangesSomethingIsAStep(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Write("old", "text\n")
	w.Wrap(standIn + `ask "` + prompt + `"
		call true; call "touch a"; call ls; touch between; call "rm old"; before refused
		call "echo 1 >>a"; call "echo 1 >>a"; call true; touch last`)
	got := steps(w)
	checkSteps(w, got, "touch a: a", ": between", "rm old: old", "echo 1 >>a: a", "echo 1 >>a: a", ": last")
	if n := len(sessions(w)[0]); got[2].Prompt != prompt || got[2].Tool != "Bash" || n != len(got)+1 {
		t.Errorf("got %+v, and %d snapshots", got[2].Step, n)
	}
	w.Undo(string(got[2].From.ID))
	if left := w.Sh("echo * $(cat old a)"); left != "a between last old text 1 1" {
		t.Errorf("the undo left: %s", left)
	}
}

// In a workspace of this size the session follows changes instead of walking.
func TestStepsInALargeWorkspace(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Sh("mkdir -p many d/e; touch many/{1..2500}; echo 1 >d/e/f; ln d/e/f ~/link")
	w.Wrap(standIn + `call true; call true; call "echo 2 >>many/7"; call "mv d x"; call "touch x/e/g"
		call "echo 2 >>~/link"; touch many/between; call "mkdir -p n/m; touch n/m/o"; call "rm n/m/o"`)
	checkSteps(w, steps(w), "echo 2 >>many/7: many/7", "mv d x: d d/e d/e/f x x/e x/e/f", "touch x/e/g: x/e/g",
		"echo 2 >>~/link: x/e/f", ": many/between", "mkdir -p n/m; touch n/m/o: n n/m n/m/o", "rm n/m/o: n/m/o")
}

func TestOtherSnapshotsDoNotSplitACall(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Configure("schedule.workspace = '@every 1s'\nschedule.home = '@every 1s'")
	w.Wrap(standIn + `before long
		checkpoints() { snapguard list --json | grep -o '"trigger":"checkpoint"' | wc -l; }
		touch a; snapguard snapshot; snapguard wrap true; n=$(checkpoints)
		touch b; until [ "$(checkpoints)" -gt "$n" ]; do sleep 0.2; done
		touch c; after long`)
	checkSteps(w, steps(w), "long: a b c")
}

func TestOverlappingAndDoubledHooks(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Wrap(standIn + `before once & before once; wait; touch a; before once; touch b; after once & after once; wait
		for chat in 1 2 3 4 5 6; do before "c$chat" & done; wait
		for chat in 1 2 3 4 5 6; do touch "c$chat"; after "c$chat"; done`)
	got := steps(w)
	checkSteps(w, got, "once: a b", got[len(got)-1].Call+": c1 c2 c3 c4 c5 c6")
	if strings.Count(got[1].Call, " & ") != 5 {
		t.Errorf("the label is %q", got[1].Call)
	}
}

func TestSessionKeepsItsConfiguration(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Configure("")
	w.Wrap(standIn + `file=~/.config/snapguard/config.toml
		echo 'exclude = ["*"]' >$file; call "touch a"; echo broken >$file; call "touch b"; rm $file`)
	checkSteps(w, steps(w), "touch a: a", "touch b: b")
}

func TestHookIsHarmlessOnBadInput(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	const bad = `
		echo '{"hook_event' | hook claude; hook claude <&-; hook </dev/null; hook nobody </dev/null; hook claude --store </dev/null
		echo '{}' | hook --bogus -x claude --deadline=soon --json; [ -z "$(snapguard --bogus hook claude 2>&1 </dev/null || echo failed)" ]
		head -c 10000000 /dev/urandom | hook claude
		mkfifo ~/open; hook claude --deadline 1s <>~/open; rm ~/open`
	w.Sh(standIn + bad + `
		(HOME=/proc/none; ask x); (cd /; ask x)`)
	if w.Exists(w.Store) {
		t.Fatal("bad input made a store")
	}
	w.Wrap(standIn + bad + `
		call true; touch a; echo garbage | hook claude --deadline 2m; touch b
		{ printf '{"tool_input":{"content":"'; head -c 10000000 /dev/zero | tr '\0' x; printf '","file_path":"c"},"tool_name":"Write"}'; } | hook claude --deadline 2m
		touch c`)
	checkSteps(w, steps(w), ": a", ": b", "c: c")
}

func TestMissedCheckpointIsRecorded(t *testing.T) {
	t.Parallel()
	testenv.NeedPrograms(t, "flock")
	for name, jam := range map[string]struct{ on, off string }{
		"locked":     {`exec 9<"$1/use.lock"; flock 9; deadline=1s`, `flock -u 9; deadline=; while compgen -G "$1/hooks/*.late" >/dev/null; do sleep 0.05; done`},
		"unwritable": {`chmod 400 "$1"/catalog.?; chmod 500 "$1"`, `chmod 700 "$1"; chmod 600 "$1"/catalog.?`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name == "unwritable" && testenv.Privileged() {
				jam.on, jam.off = `chattr +i "$1"/catalog.?`, `chattr -i "$1"/catalog.?`
			}
			w := world.New(t)
			script := standIn + fmt.Sprintf(`call "touch a"; touch x; %s; call "touch b"; call "touch c"; %s; call "touch d"`, jam.on, jam.off)
			w.Run("wrap", "bash", "-ec", script, "bash", open(w).Dir()).Says("touch b")
			checkSteps(w, steps(w), "touch a: a", "touch b & touch c!!: b c x", "touch d: d")
		})
	}
}

func TestFullStoreDoesNotStopTheAgent(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Configure("store.max_size = '300 KiB'")
	w.Write("old", "text")
	w.Try("wrap", "bash", "-ec", standIn+`for n in 1 2 3 4 5 6; do call "head -c 200000 /dev/urandom >big"; done; call "rm old"`).Exits(0)
	if w.Restore("start", "old"); w.Read("old") != "text" {
		t.Error("the start of the session was lost")
	}
}

func TestCallThatRemovesTheWorkspace(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Write("old", "text")
	w.Wrap(standIn + `call "touch new"; call "rm -r $PWD"; call true`)
	got := steps(w)
	w.In(w.Top).Undo(string(got[len(got)-1].From.ID))
	if got[len(got)-1].Call != "rm -r "+w.Work || w.Sh("echo *") != "new old" {
		t.Errorf("got %+v", got)
	}
}

func TestAgentWithoutWrapGetsASession(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Sh("git init -q; mkdir sub; echo mine >sub/file; echo key >~/.netrc")
	w.Configure("broken")
	before := w.Tree()
	editor(w, `ask one & ask one & ask one; wait; call "rm sub/file ~/.netrc"; cd sub; call "touch new"
		snapguard diff --json | grep -q sub/new`).Wait().Exits(0)
	got := steps(w)
	checkSteps(w, got, "rm sub/file ~/.netrc: sub/file", "touch new: sub/new")
	w.Write("later", "not the agent's")
	w.Undo("--all")
	if w.Read("~/.netrc") != "key\n" || w.Read("later") == "" {
		t.Error("home was not brought back")
	}
	w.Sh("rm later")
	treecmp.Equal(t, before.WithoutDirTimes(), w.Tree().WithoutDirTimes())
}

func TestNextConversationGetsItsOwnSession(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	editor(w, `ask one; call "touch a"; ask two; call "touch b"; chat=2; ask three; call "touch c"`).Wait().Exits(0)
	awaitEnd(w)
	if w.Undo(); len(sessions(w)) != 2 || w.Sh("echo *") != "a b" {
		t.Errorf("%d sessions, and the undo left %s", len(sessions(w)), w.Sh("echo *"))
	}
}

func TestAgentInAnotherWorkspaceLeavesWrapsSession(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Run(append([]string{"wrap"}, asAgent(`mkdir ~/other; cd ~/other; call "touch a"`)...)...)
	awaitEnd(w)
	if all := sessions(w); len(all) != 2 || len(stepsIn(all[0])) != 0 || stepsIn(all[1])[0].Call != "touch a" {
		t.Errorf("got %+v", all)
	}
}

func TestKilledKeeperIsReplaced(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	agent := editor(w, `call "touch a"; touch ~/half; until [ -e ~/go ]; do sleep 0.05; done; call "touch b"`)
	testenv.Eventually(t, "the first call", func() bool { return w.Exists("~/half") })
	if err := syscall.Kill(keepers(w)[0], syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	awaitEnd(w)
	w.Write("~/go", "")
	agent.Wait().Exits(0)
	awaitEnd(w)
	checkSteps(w, slices.Concat(stepsIn(sessions(w)[0]), stepsIn(sessions(w)[1])), "touch a: a", "touch b: b")
}

func TestKeeperDoesNotBringBackARemovedStore(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	editor(w, `call "touch a"; mv `+w.Store+` ~/moved`).Wait().Exits(0)
	if awaitEnd(w); w.Exists(w.Store) {
		t.Error("the store is back")
	}
}

func TestHookThatReachesNoSessionSaysWhy(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Snapshot()
	editor(w, "cd /; before x").Wait().Exits(0)
	awaitEnd(w)
	if why, _ := hook.In(open(w).Dir()).LastFailure(); !strings.Contains(why, "system directory") {
		t.Errorf("the failure on record is %q", why)
	}
}

func TestInstalledHookOutlivesHome(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	const settings = "{\r\n\t\"model\": \"opus\" // mine\r\n}\r\n"
	w.Write("~/.claude/settings.json", settings)
	w.Try("hooks", "install", "claude").Exits(2).Says("--yes")
	w.Try("hooks", "install", "aider").Exits(2).Says("claude, codex")
	w.Run("hooks", "install", "claude", "--dry-run").Says("~/.claude/settings.json", `+		"PreToolUse"`)
	if w.Read("~/.claude/settings.json") != settings || w.Exists(w.Store) {
		t.Fatal("something was changed without consent")
	}
	w.Run("hooks", "install", "claude", "--yes")
	w.Run("hooks", "install", "claude").Says("already")
	command := w.Sh(`sed -n 's/.*"command": "\(.*\)",.*/\1/p' ~/.claude/settings.json | head -n 1`)
	w.Run("hooks", "uninstall", "claude", "--yes")
	w.Run("hooks", "uninstall", "claude").Says("does not have")
	if got := w.Read("~/.claude/settings.json"); got != settings {
		t.Errorf("the settings are now %q", got)
	}
	editor(w.In(w.Top), `rm -rf ~ 2>/dev/null || true; mkdir ~/new; cd ~/new; echo '{"tool_name":"Write"}' | `+command+`; touch a`).Wait().Exits(0)
	if got := steps(w); len(got) != 1 || got[0].Tool != "Write" {
		t.Errorf("got %+v", got)
	}
}
