package agents

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var testHook = Hook{Binary: "/st ore's/bin/snapguard", Store: "/st ore's"}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestRecognize(t *testing.T) {
	for command, want := range map[string]string{
		"claude -p hi": "claude", "/opt/bin/codex exec": "codex", "./opencode": "opencode", "gemini": "gemini",
		"npx -y @anthropic-ai/claude-code@latest": "claude", "bunx opencode-ai@1.2.3": "opencode",
		"pnpm dlx @openai/codex": "codex", "npm exec -- @openai/codex": "codex", "env A=b nice claude": "claude",
		"node /x/node_modules/@openai/codex/bin/codex.js": "codex", "/home/a@b/bin/claude": "claude",
		"npx @github/copilot": "copilot", "qwen -y": "qwen", "bunx @mariozechner/pi-coding-agent": "pi", "cursor-agent": "cursor",
		"": "", "npx": "", "pnpm": "", "rm -r claude": "", "sh -c claude": "", "claude-monitor": "", "ssh host claude": "",
		"env -u codex make": "", "npx -p @openai/codex prettier": "", "pnpm add opencode-ai": "", "/src/codex/run": "",
	} {
		got := ""
		if a := Recognize(strings.Fields(command)); a != nil {
			got = a.Name
		}
		if got != want {
			t.Errorf("%q is taken for %q, want %q", command, got, want)
		}
	}
}

func TestCommandNeverFailsOrPrints(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "it's $HOME `id`")
	h := Hook{Binary: dir + "/snapguard", Store: dir}
	run := func() {
		t.Helper()
		if out, err := exec.Command("sh", "-c", All[0].command(h)).CombinedOutput(); err != nil || len(out) > 0 {
			t.Fatalf("the hook gave %v, %q", err, out)
		}
	}
	run()
	script := "#!/bin/sh\nprintf '%s|' \"$@\" >\"$0.args\"; echo allow; echo panic >&2; exit 2\n"
	if err := errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(h.Binary, []byte(script), 0o700)); err != nil {
		t.Fatal(err)
	}
	run()
	if got := string(must(os.ReadFile(h.Binary + ".args"))); got != "hook|claude|--store|"+dir+"|" {
		t.Errorf("the hook got the arguments %q", got)
	}
}

func attach(t *testing.T, dir, command string, env ...string) (argv, newEnv []string, err error) {
	t.Helper()
	words := strings.Fields(command)
	return Recognize(words).Attach(testHook, dir, words, env)
}

func TestAttachKeepsTheUsersPlugins(t *testing.T) {
	dir := t.TempDir()
	env := []string{"CLAUDE_CODE_PLUGIN_DIRS=/mine", `OPENCODE_CONFIG_CONTENT={"model":"m", /* c */ "plugin":["mine"]}`}
	for _, command := range []string{"claude", "opencode", "claude", "opencode"} {
		var err error
		if _, env, err = attach(t, dir, command, env...); err != nil {
			t.Fatal(err)
		}
	}
	want := []string{
		"CLAUDE_CODE_PLUGIN_DIRS=/mine:" + dir + "/claude",
		`OPENCODE_CONFIG_CONTENT={"model":"m", /* c */ "plugin":["mine", "file://` + dir + `/opencode/snapguard.js"]}`,
	}
	if !slices.Equal(env, want) {
		t.Errorf("got %q\nwant %q", env, want)
	}
	if !json.Valid(must(os.ReadFile(dir + "/claude/hooks/hooks.json"))) {
		t.Error("the plugin's hooks.json is not JSON")
	}
}

func TestAttachCodexBesideTheUsersOptions(t *testing.T) {
	for command, want := range map[string]int{
		"codex exec hi": 1, "npx @openai/codex exec": 2, "codex -c a=1 exec --config b=2 hi": 4, "codex exec -- -c": 1,
	} {
		argv, _, err := attach(t, t.TempDir(), command)
		if err != nil || argv[want] != "-c" || !strings.HasPrefix(argv[want+1], "hooks.") ||
			strings.Join(slices.Delete(argv, want, want+8), " ") != command {
			t.Errorf("%s: got %q, %v", command, argv, err)
		}
	}
}

func TestAttachRefusesRatherThanDisplace(t *testing.T) {
	for _, command := range []string{"codex -c hooks.PreToolUse=[]", "codex exec --config=hooks={}", "opencode", "gemini"} {
		argv, env, err := attach(t, t.TempDir(), command, "OPENCODE_CONFIG_CONTENT={")
		if err == nil || errors.Is(err, ErrNoAttach) != (command == "gemini") ||
			strings.Join(argv, " ") != command || !slices.Equal(env, []string{"OPENCODE_CONFIG_CONTENT={"}) {
			t.Errorf("%s: got %q, %q, %v", command, argv, env, err)
		}
	}
}
