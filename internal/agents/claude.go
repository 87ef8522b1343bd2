package agents

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/footprint"
)

var claude = &Agent{
	Name:  "claude",
	Title: "Claude Code",
	npm:   "@anthropic-ai/claude-code",

	events: []event{
		{"UserPromptSubmit", Prompt}, {"PreToolUse", Before}, {"PermissionRequest", Asking}, {"PostToolUse", After}, {"PostToolUseFailure", After},
	},
	decode: decodeCommon,
	// Agent and Task are here because a subagent's calls are reported one by one.
	readOnly: []string{
		"Agent", "AskUserQuestion", "BashOutput", "EnterPlanMode", "ExitPlanMode", "Glob", "Grep", "LS", "LSP",
		"NotebookRead", "Read", "Task", "TaskCreate", "TaskGet", "TaskList", "TaskOutput", "TaskUpdate",
		"TodoWrite", "ToolSearch", "WebFetch", "WebSearch",
	},
	serial:     true,
	projectVar: "CLAUDE_PROJECT_DIR",

	timeout:  60,
	home:     configDir{variable: "CLAUDE_CONFIG_DIR", fallback: ".claude"},
	settings: "settings.json",
	attach:   attachClaude,
	hookSwitch: &hookSwitch{
		key: "disableAllHooks", off: "true", system: "/etc/claude-code/managed-settings.json",
		inProject: []string{".claude/settings.local.json", ".claude/settings.json"},
	},

	footprint: footprint.Program{
		State: []footprint.State{
			{Dirs: ".claude $CLAUDE_CONFIG_DIR", Names: `projects file-history history.jsonl debug plans tasks todos sessions
				session-env shell-snapshots backups cache paste-cache stats-cache.json statsig telemetry ide
				.cc-writes child-logs dev-mods rm-guard .last-cleanup`, ExceptBelow: "memory"},
			{Dirs: ". $CLAUDE_CONFIG_DIR", Names: ".claude.json .claude.json.*"},
			{Dirs: ".claude/plugins $CLAUDE_CONFIG_DIR/plugins", Names: "store data"},
			{Dirs: footprint.DataAndStateDirs, Names: "claude"},
		},
		Steering: `.claude/settings*.json .claude/hooks/ .claude/skills/ .claude/agents/ .claude/commands/
			.claude/rules/ $CLAUDE_CONFIG_DIR/rules/
			$CLAUDE_CONFIG_DIR/settings*.json $CLAUDE_CONFIG_DIR/hooks/ $CLAUDE_CONFIG_DIR/skills/ $CLAUDE_CONFIG_DIR/agents/
			$CLAUDE_CONFIG_DIR/commands/ $CLAUDE_CONFIG_DIR/plugins/ $CLAUDE_CONFIG_DIR/CLAUDE.md`,
		Tokens:     ".claude.json* .credentials.json",
		MCPServers: "~/.claude.json $CLAUDE_CONFIG_DIR/.claude.json",
		HooksOff:   `"disableAllHooks"\s*:\s*true`,
		UsualDirs:  map[string]string{"CLAUDE_CONFIG_DIR": ".claude"},
	},
}

// attachClaude adds a plugin. A second --settings would replace the user's, and
// the variable, unlike an option, goes with any of its subcommands.
func attachClaude(a *Agent, h Hook, run *launch) error {
	const variable = "CLAUDE_CODE_PLUGIN_DIRS"
	dirs := filepath.SplitList(run.getenv(variable))
	if strings.Contains(run.dir, ":") { // The variable cannot hold such a path.
		run.argv = slices.Insert(run.argv, run.first, "--plugin-dir="+run.dir)
	} else if !slices.Contains(dirs, run.dir) {
		run.setenv(variable, strings.Join(append(dirs, run.dir), ":"))
	}
	return run.writePlugin(a, h)
}
