package agents

import "github.com/snapguard/snapguard/internal/footprint"

// Gemini CLI takes no hook for just one run, so it has no attach.
var gemini = &Agent{
	Name:  "gemini",
	Title: "Gemini CLI",
	npm:   "@google/gemini-cli",

	events: []event{{"BeforeAgent", Prompt}, {"BeforeTool", Before}, {"AfterTool", After}},
	decode: decodeCommon,
	readOnly: []string{
		"ask_user", "glob", "google_web_search", "grep_search", "list_directory", "read_file", "read_many_files",
		"search_file_content", "web_fetch", "write_todos",
	},

	timeout: 60_000,
	home:    configDir{variable: "GEMINI_CLI_HOME", below: ".gemini"},
	files:   extension("gemini-extension.json"),
	ownDir:  extensionDir,
	hookSwitch: &hookSwitch{
		key: "hooksConfig.enabled", off: "false", system: "/etc/gemini-cli/settings.json", systemVar: "GEMINI_CLI_SYSTEM_SETTINGS_PATH",
		inProject: []string{".gemini/settings.json"},
	},

	footprint: footprint.Program{
		State: []footprint.State{
			{Dirs: ".gemini $GEMINI_CLI_HOME/.gemini", Names: "tmp history projects.json state.json installation_id", ExceptBelow: "memory"},
		},
		Steering: `.gemini/settings.json .gemini/trustedFolders.json .gemini/extensions/ .gemini/commands/ .gemini/skills/
			.gemini/policies/ .gemini/hooks/ .gemini/agents/ ~/.gemini/GEMINI.md`,
		Tokens:   "oauth_creds.json *-oauth-tokens.json mcp-oauth-tokens* gemini-credentials.json",
		HooksOff: `"hooksConfig"\s*:\s*\{[^{}]*"enabled"\s*:\s*false`,
	},
}
