package agents

import (
	"fmt"
	"slices"

	"github.com/snapguard/snapguard/internal/footprint"
)

var copilot = &Agent{
	Name:  "copilot",
	Title: "Copilot CLI",
	npm:   "@github/copilot",

	// Under Claude Code's names for the events, it sends Claude Code's fields.
	events: []event{{"UserPromptSubmit", Prompt}, {"PreToolUse", Before}, {"PostToolUse", After}, {"PostToolUseFailure", After}},
	decode: decodeCommon,
	readOnly: []string{
		"Agent", "AskUserQuestion", "Glob", "Grep", "Read", "TodoWrite", "WebFetch", "WebSearch",
		"ask_user", "fetch_copilot_cli_documentation", "glob", "grep", "list_agents", "list_bash", "read_agent", "report_intent",
		"rg", "skill", "task", "view", "web_fetch", "web_search",
	},
	// A line of progress is the one thing that it shows to the person.
	answer: func(_ Event, n Notice) string {
		return fmt.Sprintf("{\"type\":\"progress\",\"message\":%s}\n{\"additionalContext\":%s}", literal(n.Person), literal(n.Model))
	},

	timeout: 60,
	flat:    `{"type":"command","command":%s,"timeoutSec":%d}`,
	home:    configDir{variable: "COPILOT_HOME", fallback: ".copilot"},
	files:   func(a *Agent, h Hook) []file { return []file{{"hooks/snapguard.json", a.hooksFile(h)}} },
	attach: func(a *Agent, h Hook, run *launch) error {
		run.argv = slices.Insert(run.argv, run.first, "--plugin-dir="+run.dir)
		return run.writePlugin(a, h)
	},
	hookSwitch: &hookSwitch{
		key: "disableAllHooks", off: "true", inProject: []string{".github/copilot/settings.local.json", ".github/copilot/settings.json"},
	},

	footprint: footprint.Program{
		State: []footprint.State{{Dirs: ".copilot $COPILOT_HOME", Names: "session-state session-store.db* logs plugin-data config.json"}},
		Steering: `.github/hooks/ .github/skills/ .github/copilot/settings*.json .copilot/hooks/ $COPILOT_HOME/hooks/ $COPILOT_HOME/skills/
			$COPILOT_HOME/agents/ $COPILOT_HOME/settings.json $COPILOT_HOME/mcp-config.json`,
		Tokens:    "$COPILOT_HOME/config.json $XDG_CONFIG_HOME/github-copilot/",
		UsualDirs: map[string]string{"COPILOT_HOME": ".copilot"},
	},
}
