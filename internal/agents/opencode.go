package agents

import (
	_ "embed"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/snapguard/snapguard/internal/footprint"
)

var opencode = &Agent{
	Name:  "opencode",
	Title: "opencode",
	npm:   "opencode-ai",

	events: []event{{"chat.message", Prompt}, {"tool.execute.before", Before}, {"tool.execute.after", After}},
	// The plugin, opencode.js, sends its events in the common form.
	decode: decodeCommon,
	readOnly: []string{
		"codesearch", "glob", "grep", "list", "lsp", "question", "read", "skill", "task", "todoread", "todowrite",
		"webfetch", "websearch",
	},

	home: configDir{variable: "XDG_CONFIG_HOME", fallback: ".config", below: "opencode"},
	files: func(a *Agent, h Hook) []file {
		return []file{{"plugins/snapguard.js", a.script(opencodeSource, h)}}
	},
	attach: attachOpencode,

	footprint: footprint.Program{
		State: []footprint.State{
			{Dirs: ".local/share/opencode $XDG_DATA_HOME/opencode", Names: "*", Except: "worktree"},
			{Dirs: ".local/state $XDG_STATE_HOME", Names: "opencode"},
			{Dirs: footprint.AnyGitDir, Names: "opencode"},
		},
		Steering: `opencode.json opencode.jsonc .opencode/plugin*/ .opencode/tool*/ .opencode/agent*/ .opencode/command*/
			.opencode/skill*/ $XDG_CONFIG_HOME/opencode/skill*/
			$XDG_CONFIG_HOME/opencode/plugin*/ $XDG_CONFIG_HOME/opencode/tool*/ $XDG_CONFIG_HOME/opencode/agent*/
			$XDG_CONFIG_HOME/opencode/command*/ $XDG_CONFIG_HOME/opencode/AGENTS.md`,
		Tokens: "$XDG_DATA_HOME/opencode/*auth.json",
	},
}

//go:embed opencode.js
var opencodeSource string

// attachOpencode adds a plugin to the configuration that opencode takes from
// its environment, and keeps what the user has there.
func attachOpencode(a *Agent, h Hook, run *launch) error {
	const variable, name = "OPENCODE_CONFIG_CONTENT", "snapguard.js"
	address := literal((&url.URL{Scheme: "file", Path: filepath.Join(run.dir, name)}).String())
	doc, err := parseDocument([]byte(run.getenv(variable)))
	if err == nil && !strings.Contains(doc.text, address) {
		err = doc.add([]string{"plugin"}, address)
	}
	if err != nil {
		return fmt.Errorf("%s cannot be added to: %w", variable, err)
	}
	run.setenv(variable, doc.text)
	return run.write(file{name, a.script(opencodeSource, h)})
}
