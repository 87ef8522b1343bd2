package agents

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/snapguard/snapguard/internal/footprint"
)

var codex = &Agent{
	Name:   "codex",
	Title:  "Codex",
	Advice: "Codex runs a new hook only once you trust it: start codex and type /hooks.",
	npm:    "@openai/codex",

	events:   []event{{"UserPromptSubmit", Prompt}, {"PreToolUse", Before}, {"PostToolUse", After}},
	decode:   decodeCommon,
	readOnly: []string{"close_agent", "request_user_input", "spawn_agent", "update_plan", "view_image", "wait_agent", "web_search"},

	timeout:  60,
	home:     configDir{variable: "CODEX_HOME", fallback: ".codex"},
	settings: "hooks.json",
	whyOff:   whyCodexHookIsOff,
	attach:   attachCodex,

	footprint: footprint.Program{
		State: []footprint.State{
			{Dirs: ".codex $CODEX_HOME", Names: `*.sqlite *.sqlite-* sqlite sessions archived_sessions session_index.jsonl
				history.jsonl log logs shell_snapshots packages tmp .tmp cache models_cache.json version.json installation_id`},
			{Dirs: ".codex/skills $CODEX_HOME/skills", Names: ".system"},
		},
		Steering: `.codex/config.toml .codex/hooks.json .codex/skills/ .codex/rules/ $CODEX_HOME/skills/
			$CODEX_HOME/config.toml $CODEX_HOME/hooks.json $CODEX_HOME/rules/ $CODEX_HOME/AGENTS.md`,
		Tokens:    "$CODEX_HOME/auth.json",
		HooksOff:  `(?m)^\s*(features\.)?(codex_)?hooks\s*=\s*false`,
		UsualDirs: map[string]string{"CODEX_HOME": ".codex"},
	},
}

// attachCodex sets the hook with -c, and has Codex trust that hook and no other.
func attachCodex(a *Agent, h Hook, run *launch) error {
	// Codex keeps only the -c options that follow its last subcommand to have
	// any, so ours go beside the user's last one.
	at := run.first
	for i := run.first; i < len(run.argv) && run.argv[i] != "--"; i++ {
		setting, ok := codexSetting(run.argv[i:])
		if !ok {
			continue
		}
		key, _, _ := strings.Cut(setting, "=")
		top, _, _ := strings.Cut(strings.TrimSpace(key), ".")
		if top == "hooks" {
			return errors.New("the command sets hooks of its own with -c, which snapguard's would replace")
		}
		at = i
	}
	var options, trust []string
	for _, e := range a.events {
		list := fmt.Sprintf(`[{hooks=[{type="command",command=%s,timeout=%d}]}]`, literal(a.command(h)), a.timeout)
		options = append(options, "-c", "hooks."+e.name+"="+list)
		trust = append(trust, fmt.Sprintf(`"/<session-flags>/config.toml:%s:0:0"={trusted_hash="%s"}`, snakeCase(e.name), codexHash(a, h, e)))
	}
	options = append(options, "-c", "hooks.state={"+strings.Join(trust, ",")+"}")
	run.argv = slices.Insert(run.argv, at, options...)
	return nil
}

// codexSetting returns the KEY=VALUE of the -c option that args begin with.
func codexSetting(args []string) (string, bool) {
	if (args[0] == "-c" || args[0] == "--config") && len(args) > 1 {
		return args[1], true
	}
	for _, prefix := range []string{"--config=", "-c=", "-c"} {
		if setting, ok := strings.CutPrefix(args[0], prefix); ok {
			return setting, true
		}
	}
	return "", false
}

// codexHash is what Codex notes down when its user trusts a hook.
func codexHash(a *Agent, h Hook, e event) string {
	const form = `{"event_name":"%s","hooks":[{"async":false,"command":%s,"timeout":%d,"type":"command"}]}`
	return fmt.Sprintf("sha256:%x", sha256.Sum256(fmt.Appendf(nil, form, snakeCase(e.name), literal(a.command(h)), a.timeout)))
}

func whyCodexHookIsOff(a *Agent, h Hook) string {
	config, _ := readSettings(a.home.path("config.toml"))
	for _, e := range a.events {
		if !bytes.Contains(config, []byte(codexHash(a, h, e))) {
			return a.Advice
		}
	}
	return ""
}

func snakeCase(name string) string {
	var out []rune
	for i, r := range name {
		if i > 0 && unicode.IsUpper(r) {
			out = append(out, '_')
		}
		out = append(out, unicode.ToLower(r))
	}
	return string(out)
}
