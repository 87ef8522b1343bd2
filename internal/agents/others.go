package agents

import "github.com/snapguard/snapguard/internal/footprint"

// otherAgents are those of which snapguard knows only the files. It has no hook for them.
var otherAgents = []footprint.Program{
	{Name: "any agent", Steering: ".agents/skills/ .agents/plugins/", Tokens: "~/.mcp-auth/"},
	{Name: "Amp", Steering: ".amp/plugins/ amp/plugins/ .amp/settings.json $XDG_CONFIG_HOME/amp/settings.json"},
	{Name: "Cline", Steering: ".cline/hooks/ .clinerules/hooks/"},
	{
		Name:      "Copilot CLI",
		State:     []footprint.State{{Dirs: ".copilot $COPILOT_HOME", Names: "session-state session-store.db* logs plugin-data"}},
		Steering:  ".github/hooks/ .copilot/hooks/ $COPILOT_HOME/hooks/ $COPILOT_HOME/mcp-config.json",
		Tokens:    "$COPILOT_HOME/config.json $XDG_CONFIG_HOME/github-copilot/",
		UsualDirs: map[string]string{"COPILOT_HOME": ".copilot"},
	},
	{Name: "Crush", Steering: "crush.json .crush.json"},
	{Name: "Cursor", Steering: ".cursor/hooks.json .cursor/hooks/"},
	{Name: "Factory", Steering: ".factory/hooks.json .factory/hooks/ .factory/settings*.json .factory/mcp.json"},
	{Name: "Kiro", Steering: ".kiro/hooks/ .kiro/settings/mcp.json"},
	{
		Name:     "pi",
		State:    []footprint.State{{Dirs: ".pi/agent", Names: "sessions"}},
		Steering: ".pi/extensions/ .pi/agent/extensions/",
		Tokens:   ".pi/agent/auth.json .pi/agent/models.json",
	},
	{
		Name:     "Qwen Code",
		State:    []footprint.State{{Dirs: ".qwen $QWEN_HOME", Names: "projects tmp usage* installation_id extension-store"}},
		Steering: ".qwen/settings.json .qwen/extensions/ $QWEN_HOME/settings.json $QWEN_HOME/extensions/",
	},
	{Name: "Windsurf", Steering: ".windsurf/hooks.json .codeium/windsurf/hooks.json"},
}
