//go:build agents

package agents

import (
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

// A cli is how one agent is run with no network and no questions.
type cli struct {
	name string
	argv []string
	// shell runs a command, and write makes a file with the agent's own tool.
	shell func(command string) call
	write func(path, text string) call
	// setUp points the agent at the model, and gives it a hook of the user's own
	// that adds a line to ownHookLog before each call. It returns variables.
	setUp func(w *world.World, url string) []string
}

const ownHookLog = "~/own-hook.log"

func ownHook(event string) string {
	return fmt.Sprintf(`"hooks": {%q: [{"hooks": [{"type": "command", "command": "echo ran >>%s"}]}]}`, event, ownHookLog)
}

var claude = cli{
	name:  "claude",
	argv:  []string{"claude", "-p", prompt, "--dangerously-skip-permissions"},
	shell: func(command string) call { return call{"Bash", object{"command": command}} },
	write: func(path, text string) call { return call{"Write", object{"file_path": path, "content": text}} },
	setUp: func(w *world.World, url string) []string {
		w.Write("~/.claude/settings.json", "{\n  "+ownHook("PreToolUse")+"\n}\n")
		return []string{"ANTHROPIC_BASE_URL=" + url, "ANTHROPIC_API_KEY=made-up", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}
	},
}

var codex = cli{
	name:  "codex",
	argv:  []string{"codex", "exec", "-s", "workspace-write", "-c", `model_provider="scripted"`, prompt},
	shell: func(command string) call { return call{"exec_command", object{"cmd": command}} },
	write: func(path, text string) call {
		return call{"exec_command", object{"cmd": "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: " + path + "\n+" + text + "*** End Patch\nEOF"}}
	},
	setUp: func(w *world.World, url string) []string {
		w.Write("~/.codex/hooks.json", "{"+ownHook("PreToolUse")+"}\n")
		w.Write("~/.codex/config.toml", fmt.Sprintf(`model = "scripted"
[model_providers.scripted]
name = "scripted"
base_url = "%s/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
`, url))
		trustCodexHooks(w)
		return []string{"SCRIPTED_KEY=made-up"}
	},
}

var geminiCLI = cli{
	name:  "gemini",
	argv:  []string{"gemini", "--skip-trust", "-y", "-m", "gemini-2.5-flash", "-p", prompt},
	shell: func(command string) call { return call{"run_shell_command", object{"command": command}} },
	write: func(path, text string) call { return call{"write_file", object{"file_path": path, "content": text}} },
	setUp: func(w *world.World, url string) []string {
		w.Write("~/.gemini/settings.json", `{"security": {"auth": {"selectedType": "gemini-api-key"}},
"privacy": {"usageStatisticsEnabled": false}, `+ownHook("BeforeTool")+"}\n")
		return []string{"GOOGLE_GEMINI_BASE_URL=" + url, "GEMINI_API_KEY=made-up"}
	},
}

var opencode = cli{
	name: "opencode",
	argv: []string{"opencode", "run", prompt},
	shell: func(command string) call {
		return call{"bash", object{"command": command, "description": "Runs a command"}}
	},
	write: func(path, text string) call { return call{"write", object{"filePath": path, "content": text}} },
	setUp: func(w *world.World, url string) []string {
		w.Write("~/own.js", `import { appendFileSync } from "node:fs"
export const Own = async () => ({ "tool.execute.before": async () => appendFileSync(`+encode(w.Path(ownHookLog))+`, "ran\n") })`)
		w.Write("~/.config/opencode/opencode.json", encode(object{"provider": object{"scripted": object{
			"npm": "@ai-sdk/openai-compatible", "options": object{"baseURL": url + "/v1", "apiKey": "made-up"}, "models": object{"m": object{}},
		}}}))
		return []string{
			"OPENCODE_CONFIG_CONTENT=" + encode(object{"model": "scripted/m", "plugin": []string{"file://" + w.Path("~/own.js")}}),
			"OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1", "npm_config_offline=true",
		}
	},
}

var copilot = cli{
	name:  "copilot",
	argv:  []string{"copilot", "-p", prompt, "--allow-all-tools"},
	shell: opencode.shell,
	write: func(path, text string) call { return call{"create", object{"path": path, "file_text": text}} },
	setUp: func(w *world.World, url string) []string {
		w.Write("~/.copilot/hooks/own.json", `{"version": 1, "hooks": {"PreToolUse": [{"type": "command", "command": "echo ran >>`+ownHookLog+`"}]}}`)
		return []string{
			"COPILOT_OFFLINE=true", "COPILOT_PROVIDER_BASE_URL=" + url + "/v1", "COPILOT_PROVIDER_API_KEY=made-up", "COPILOT_MODEL=scripted",
			"XDG_CACHE_HOME=" + filepath.Join(w.Top, "cache"), // It unpacks itself there.
		}
	},
}

var qwen = cli{
	name: "qwen",
	argv: []string{"qwen", "--auth-type", "openai", "-y", prompt},
	shell: func(command string) call {
		return call{"run_shell_command", object{"command": command, "is_background": false}}
	},
	write: geminiCLI.write,
	setUp: func(w *world.World, url string) []string {
		if node := os.Getenv("SNAPGUARD_TEST_NEW_NODE"); node != "" {
			w.Sh(`ln -sf "$1" "$2"`, node, filepath.Join(w.Top, "bin"))
		}
		w.Write("~/defaults.json", "{"+ownHook("PreToolUse")+"}\n")
		return []string{
			"OPENAI_BASE_URL=" + url + "/v1", "OPENAI_API_KEY=made-up", "OPENAI_MODEL=scripted",
			"QWEN_CODE_SYSTEM_DEFAULTS_PATH=" + w.Path("~/defaults.json"),
		}
	},
}

var pi = cli{
	name:  "pi",
	argv:  []string{"pi", "--offline", "--provider", "scripted", "--model", "m", "-p", prompt},
	shell: func(command string) call { return call{"bash", object{"command": command}} },
	write: func(path, text string) call { return call{"write", object{"path": path, "content": text}} },
	setUp: func(w *world.World, url string) []string {
		w.Write("~/.pi/agent/extensions/own.js", `import { appendFileSync } from "node:fs"
export default (pi) => pi.on("tool_call", () => appendFileSync(`+encode(w.Path(ownHookLog))+`, "ran\n"))`)
		w.Write("~/.pi/agent/models.json", encode(object{"providers": object{"scripted": object{
			"baseUrl": url + "/v1", "api": "openai-completions", "apiKey": "made-up", "models": []object{{"id": "m"}},
		}}}))
		return nil
	},
}

// project returns a world with the agents on PATH and a repository to work in.
func project(t *testing.T) *world.World {
	t.Helper()
	bin := os.Getenv("SNAPGUARD_TEST_AGENTS")
	interfaces, err := net.Interfaces()
	offline := err == nil
	for _, i := range interfaces {
		offline = offline && (i.Flags&net.FlagLoopback != 0 || i.Flags&net.FlagUp == 0)
	}
	if bin == "" || !offline {
		t.Fatal("these tests run only with the agents installed and no network: use make test-agents")
	}
	testenv.NeedPrograms(t, "git", "node")
	node, _ := exec.LookPath("node")
	w := world.New(t)
	w.Sh(`ln -s "$1"/claude "$1"/codex "$1"/gemini "$1"/opencode "$1"/copilot "$1"/qwen "$1"/pi "$2" "$3"`, bin, node, filepath.Join(w.Top, "bin"))
	w.Sh(`git init -q; mkdir -p src/deep; echo one >src/a.js; echo two >src/deep/b.js; echo hello >README.md
		echo .env >.gitignore; git add -A; git commit -qm first; echo KEY=1 >.env; chmod 600 .env; echo draft >>src/a.js`)
	return w
}

// against returns the world in which the agent talks to a model with these replies.
func (c cli) against(w *world.World, replies ...[]call) *world.World {
	return c.talkingTo(w, &model{replies: replies})
}

func (c cli) talkingTo(w *world.World, m *model) *world.World {
	server := httptest.NewServer(m)
	w.T.Cleanup(server.Close)
	return w.With(c.setUp(w, server.URL)...)
}
