package agents

import "github.com/snapguard/snapguard/internal/footprint"

// otherAgents are those of which snapguard knows only the files. It has no hook for them.
var otherAgents = []footprint.Program{
	{Name: "any agent", Steering: ".agents/skills/ .agents/plugins/", Tokens: "~/.mcp-auth/"},
	{Name: "Amp", Steering: ".amp/plugins/ amp/plugins/ .amp/settings.json $XDG_CONFIG_HOME/amp/settings.json"},
	{Name: "Cline", Steering: ".cline/hooks/ .clinerules/hooks/"},
	{Name: "Crush", Steering: "crush.json .crush.json"},
	{Name: "Factory", Steering: ".factory/hooks.json .factory/hooks/ .factory/settings*.json .factory/mcp.json"},
	{Name: "Kiro", Steering: ".kiro/hooks/ .kiro/settings/mcp.json"},
	{Name: "Windsurf", Steering: ".windsurf/hooks.json .codeium/windsurf/hooks.json"},
}
