package agents

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/snapguard/snapguard/internal/footprint"
)

var qwen = &Agent{
	Name:  "qwen",
	Title: "Qwen Code",
	npm:   "@qwen-code/qwen-code",

	events: []event{{"UserPromptSubmit", Prompt}, {"PreToolUse", Before}, {"PostToolUse", After}, {"PostToolUseFailure", After}},
	decode: decodeQwen,
	readOnly: []string{
		"agent", "ask_user_question", "enter_plan_mode", "exit_plan_mode", "glob", "grep_search", "list_directory", "lsp",
		"read_file", "read_many_files", "skill", "task", "todo_write", "tool_search", "web_fetch", "web_search",
	},

	timeout: 60,
	home:    configDir{variable: "QWEN_HOME", fallback: ".qwen"},
	files:   extension("qwen-extension.json"),
	ownDir:  extensionDir,
	attach:  attachQwen,
	hookSwitch: &hookSwitch{
		key: "disableAllHooks", off: "true", system: "/etc/qwen-code/settings.json", systemVar: "QWEN_CODE_SYSTEM_SETTINGS_PATH",
		inProject: []string{".qwen/settings.json"},
	},

	footprint: footprint.Program{
		State: []footprint.State{
			{Dirs: ".qwen $QWEN_HOME", Names: "projects tmp debug usage* installation_id extension-store", ExceptBelow: "memory"},
		},
		Steering: `.qwen/settings.json .qwen/extensions/ .qwen/skills/ .qwen/commands/ .qwen/agents/
			$QWEN_HOME/settings.json $QWEN_HOME/extensions/ $QWEN_HOME/skills/ $QWEN_HOME/QWEN.md`,
		Tokens:    "$QWEN_HOME/oauth_creds.json",
		UsualDirs: map[string]string{"QWEN_HOME": ".qwen"},
	},
}

// decodeQwen passes over the empty prompt that follows each round of calls.
func decodeQwen(r io.Reader) (payload, error) {
	p, err := decodeCommon(r)
	if p.event == "UserPromptSubmit" && p.prompt == "" {
		p.event = "the next round"
	}
	return p, err
}

// attachQwen names a copy of the system's default settings, with the hook and the skill added.
func attachQwen(a *Agent, h Hook, run *launch) error {
	const variable = "QWEN_CODE_SYSTEM_DEFAULTS_PATH"
	system := cmp.Or(run.getenv(a.hookSwitch.systemVar), a.hookSwitch.system)
	path := cmp.Or(run.getenv(variable), filepath.Join(filepath.Dir(system), "system-defaults.json"))
	defaults, err := readSettings(path)
	if err == nil {
		defaults, err = a.qwenDefaults(defaults, h, filepath.Join(run.dir, "skills"))
	}
	if err != nil {
		return fmt.Errorf("the defaults in %s cannot be added to: %w", path, err)
	}
	name := fmt.Sprintf("%.8x.json", sha256.Sum256(defaults)) // Runs at the same time may have different ones.
	run.setenv(variable, filepath.Join(run.dir, name))
	return run.write(file{name, string(defaults)}, file{skillFile, skill})
}

func (a *Agent) qwenDefaults(defaults []byte, h Hook, skills string) ([]byte, error) {
	doc, err := parseDocument(defaults)
	if err == nil && !strings.Contains(doc.text, literal(skills)) {
		err = doc.add([]string{"skills", "directories"}, literal(skills))
	}
	if err != nil {
		return nil, err
	}
	return a.withHook([]byte(doc.text), h)
}
