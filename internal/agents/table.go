package agents

// All are the agents that snapguard knows. To add one that has the usual
// hooks.json, add it here and nowhere else.
var All = []*Agent{
	{
		Name: "claude", Title: "Claude Code", npm: "@anthropic-ai/claude-code",
		events: []event{{"UserPromptSubmit", Prompt}, {"PreToolUse", Before}, {"PostToolUse", After}, {"PostToolUseFailure", After}},
		// The calls that a subagent makes are reported one by one.
		readOnly: []string{
			"Agent", "AskUserQuestion", "BashOutput", "EnterPlanMode", "ExitPlanMode", "Glob", "Grep", "LS", "LSP",
			"NotebookRead", "Read", "Task", "TaskCreate", "TaskGet", "TaskList", "TaskOutput", "TaskUpdate",
			"TodoWrite", "ToolSearch", "WebFetch", "WebSearch",
		},
		serial: true, projectVar: "CLAUDE_PROJECT_DIR", timeout: 60,
		home:     place{variable: "CLAUDE_CONFIG_DIR", fallback: ".claude"},
		settings: "settings.json", off: claudeOff, attach: attachClaude,
	},
	{
		Name: "codex", Title: "Codex", npm: "@openai/codex",
		Advice:   "Codex runs a new hook only once you trust it: start codex and type /hooks.",
		events:   []event{{"UserPromptSubmit", Prompt}, {"PreToolUse", Before}, {"PostToolUse", After}},
		readOnly: []string{"close_agent", "request_user_input", "spawn_agent", "update_plan", "view_image", "wait_agent", "web_search"},
		timeout:  60,
		home:     place{variable: "CODEX_HOME", fallback: ".codex"},
		settings: "hooks.json", off: codexOff, attach: attachCodex,
	},
	{
		Name: "gemini", Title: "Gemini CLI", npm: "@google/gemini-cli",
		events: []event{{"BeforeAgent", Prompt}, {"BeforeTool", Before}, {"AfterTool", After}},
		readOnly: []string{
			"ask_user", "glob", "google_web_search", "grep_search", "list_directory", "read_file", "read_many_files",
			"search_file_content", "web_fetch", "write_todos",
		},
		timeout: 60_000,
		home:    place{variable: "GEMINI_CLI_HOME", below: ".gemini"},
		files: func(a *Agent, h Hook) []file {
			return []file{
				{"extensions/snapguard/hooks/hooks.json", a.hooksFile(h)},
				{"extensions/snapguard/gemini-extension.json", manifest},
			}
		},
	},
	{
		Name: "opencode", Title: "opencode", npm: "opencode-ai",
		events:   []event{{"chat.message", Prompt}, {"tool.execute.before", Before}, {"tool.execute.after", After}},
		readOnly: []string{"codesearch", "glob", "grep", "list", "lsp", "question", "read", "skill", "task", "todoread", "todowrite", "webfetch", "websearch"},
		home:     place{variable: "XDG_CONFIG_HOME", fallback: ".config", below: "opencode"},
		files: func(a *Agent, h Hook) []file {
			return []file{{"plugins/snapguard.js", a.opencodePlugin(h)}}
		},
		attach: attachOpencode,
	},
}
