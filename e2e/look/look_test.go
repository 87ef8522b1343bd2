// Package look tests the commands that only read: diff, list, log and show.
package look

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestMain(m *testing.M) { world.Main(m) }

// agent runs each command as a tool call of a stand-in for Claude Code.
func agent(w *world.World, prompt string, commands ...string) world.Result {
	w.T.Helper()
	script := `tell() { echo "{\"session_id\":\"s\",\"hook_event_name\":$1}" | snapguard hook claude; }` + "\n" +
		fmt.Sprintf(`tell '"UserPromptSubmit","prompt":%q'`+"\n", prompt)
	for i, command := range commands {
		call := fmt.Sprintf(`"tool_name":"Bash","tool_use_id":"%d","tool_input":{"command":%q}`, i, command)
		script += fmt.Sprintf(`tell '"PreToolUse",%s'; %s; tell '"PostToolUse",%[1]s'`+"\n", call, command)
	}
	w.Write(w.Top+"/bin/claude", "#!/bin/bash\n"+script)
	w.Sh(`chmod +x "$1"`, w.Top+"/bin/claude")
	return w.Run("wrap", "claude")
}

func TestStepsAreNamedEverywhere(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Sh(`mkdir src; echo a >src/a; echo KEY=1 >.env`)
	summary := agent(w, "tidy up", "echo b >>src/a", "true", "rm -rf src .env", "echo n >notes").
		Says("Bash: rm -rf src .env").Omits("echo b", "echo n", "no hook call")
	step := regexp.MustCompile(`snapguard undo ([a-z]+)`).FindStringSubmatch(summary.Stderr)[1]

	list := w.Run("list").Says("> tidy up", "Bash: echo b >>src/a", "1 modified", step, "2 deleted", "Bash: echo n >notes").Omits("Bash: true")
	if strings.Count(list.Stdout, "tidy up") != 1 {
		t.Error(list)
	}
	w.Run("diff", "--step", step).Says("Bash: rm -rf src .env", "src/a", "snapguard undo "+step).Omits("notes")
	w.Run("log", "src/a").Says("first seen, 2 B", "modified, 4 B", "during step "+step+"  Bash: rm -rf src .env", "snapguard restore "+step)

	type stepObject struct{ ID, Prompt, Call string }
	sessions := world.Decode[struct {
		Sessions []struct {
			State, Workspace string
			Steps            []stepObject
		}
	}](w.Run("list", "--json")).Sessions
	want := stepObject{step, "tidy up", "rm -rf src .env"}
	if s := sessions[0]; s.State != "ended" || s.Workspace != w.Work || !slices.Contains(s.Steps, want) {
		t.Errorf("got %+v", sessions)
	}
	versions := world.Decode[struct {
		Versions []struct {
			Change string
			Step   stepObject
		}
	}](w.Run("log", "--json", ".env")).Versions
	if len(versions) != 2 || versions[1].Change != "deleted" || versions[1].Step != want {
		t.Errorf("got %+v", versions)
	}
}

func TestSilentAgentGetsALine(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Sh(`for name in claude gemini; do printf '#!/bin/sh\necho "args:$*"' >"$1/$name"; chmod +x "$1/$name"; done`, w.Top+"/bin")
	w.Run("wrap", "claude").Says("Claude Code made no hook call")
	w.Run("wrap", "gemini").Says("hooks install gemini")
	w.Run("wrap", "--no-hooks", "claude").Says("args:\n").Omits("hook")
}

func TestLogListsEachVersionOnce(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	for _, script := range []string{":", "echo 1 >f", "touch f", "chmod 700 f", "echo 2 >f", "touch other", "rm f", "ln -s x f"} {
		w.Sh(script)
		w.Snapshot()
	}
	w.Sh("rm f; echo 3 >f")
	var got []string
	for _, v := range world.Decode[struct{ Versions []struct{ ID, Change string } }](w.Run("log", "--json", "f")).Versions {
		if v.ID != "now" && v.Change != "deleted" {
			v.Change += " " + strings.TrimSpace(w.Run("show", v.ID, "f").Stdout)
		}
		got = append(got, v.Change)
	}
	if want := []string{"added 1", "metadata 1", "modified 2", "deleted", "added x", "type"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	w.Run("log", ".").Says("first seen", "1 added", "1 deleted")
	w.Try("log", "never").Exits(1).Says("in no snapshot")
	w.Try("log", "/etc/passwd").Exits(1).Says("no snapshot")
}

func TestShow(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Configure(`exclude = ["*.tmp"]`)
	w.Sh(`head -c 3M /dev/urandom >f; truncate -s 5M f; cp f "$TMPDIR"; mkdir d; touch x.tmp`)
	id, want := w.Snapshot().ID, w.Read("f")
	w.Sh("rm f; touch new")
	if r := w.Run("show", id, "--", "f"); r.Stdout != want || !strings.Contains(r.Stderr, id) {
		t.Error("the bytes differ, or the snapshot is not named: " + r.Stderr)
	}
	type object struct {
		Content []byte `json:"content_base64"`
	}
	if got := world.Decode[object](w.Run("show", "--json", id, "f")); string(got.Content) != want {
		t.Error("the bytes in the JSON differ")
	}
	w.Try("show", id, "new").Exits(1).Says("did not exist")
	w.Try("show", id, "x.tmp").Exits(1).Says("excluded")
	w.Try("show", id, "d").Exits(1).Says("--to")
	w.Try("show", "f").Exits(2)
}

func TestListShowsWhatIsRecentAndHere(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	if r := w.Run("list", "--json"); r.Stdout != `{"snapshots":[],"sessions":[]}`+"\n" || w.Exists(w.Store) {
		t.Error(r)
	}
	w.Run("list").Says("No snapshots yet")
	w.Sh(`mkdir ~/other; snapguard snapshot ~/other -m elsewhere; for i in {10..23}; do snapguard snapshot -m n$i; done`)
	w.Run("list").Says("@n12", "@n23", "3 more").Omits("@n11", "@elsewhere")
	w.Run("list", "--all").Says("@n10", "@elsewhere")
	w.In(w.Top).Run("list").Says("@n23")
	w.Try("list", "zzz").Exits(1).Says("no session")
	if got := len(w.List().Snapshots); got != 15 {
		t.Errorf("the JSON has %d snapshots", got)
	}
}

func TestPatchGoesThroughGit(t *testing.T) {
	t.Parallel()
	testenv.NeedPrograms(t, "git")
	w := world.New(t)
	w.Sh(`git init -q; mkdir sub; seq 9 >sub/f; echo KEY=old >.env; echo a >~/.vimrc`)
	w.Wrap(`sed -i 5d sub/f; echo KEY=new >.env; echo b >~/.vimrc; git add sub; git commit -qm a`)
	w.In("sub").Run("diff", "-p").Says("--- a/sub/f", "--secrets", "~/.vimrc").Omits("KEY", ".git/")
	w.Run("diff", "-p", "--", w.Path("~/.vimrc")).Says("--- a/.vimrc")
	w.Run("diff", "--stat").Says("+0 -1")
	w.Sh(`snapguard diff -p --secrets | git apply -R; seq 9 | cmp - sub/f; grep old .env`)

	w.Wrap("truncate -s 1G huge")
	w.Try("diff", "-p").Exits(3).Says("huge")
}

func TestDiffRefusesWhatMakesNoSense(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Write("main.go", "a")
	w.Wrap("true")
	for _, args := range [][]string{{"a", "b", "c"}, {""}, {"--step", "a", "b"}, {"-p", "--json"}, {"-p", "--stat"}, {"now"}} {
		w.Try(append([]string{"diff"}, args...)...).Exits(2)
	}
	w.Try("diff", "main.go").Exits(2).Says("snapguard diff -- main.go")
	w.Configure("nonsense")
	for _, args := range [][]string{{"diff"}, {"list"}, {"log", "main.go"}, {"show", "start", "main.go"}} {
		w.Run(args...).Says("warning")
	}
	w.Try("wrap", "true").Exits(125).Says("config.toml")
}
