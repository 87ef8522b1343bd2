package agents

import (
	_ "embed"
	"os"
	"path/filepath"
	"slices"

	"github.com/snapguard/snapguard/internal/footprint"
)

var pi = &Agent{
	Name:  "pi",
	Title: "pi",
	npm:   "@mariozechner/pi-coding-agent",

	events: []event{{"input", Prompt}, {"tool_call", Before}, {"tool_result", After}},
	// The extension, pi.js, sends its events in the common form.
	decode:   decodeCommon,
	readOnly: []string{"find", "grep", "ls", "read"},

	home:   configDir{variable: "PI_CODING_AGENT_DIR", fallback: ".pi/agent"},
	files:  func(a *Agent, h Hook) []file { return []file{{"extensions/snapguard.js", a.script(piSource, h)}} },
	attach: attachPi,

	footprint: footprint.Program{
		State: []footprint.State{{Dirs: ".pi/agent $PI_CODING_AGENT_DIR", Names: "sessions"}},
		Steering: `.pi/extensions/ .pi/skills/ .pi/settings.json .pi/agent/extensions/
			$PI_CODING_AGENT_DIR/extensions/ $PI_CODING_AGENT_DIR/skills/ $PI_CODING_AGENT_DIR/settings.json`,
		Tokens:    ".pi/agent/auth.json .pi/agent/models.json $PI_CODING_AGENT_DIR/auth.json $PI_CODING_AGENT_DIR/models.json",
		UsualDirs: map[string]string{"PI_CODING_AGENT_DIR": ".pi/agent"},
	},
}

//go:embed pi.js
var piSource string

func attachPi(a *Agent, h Hook, run *launch) error {
	// These run no model, and after an option pi would take them for a prompt.
	subcommands := []string{"config", "install", "list", "remove", "uninstall", "update"}
	if run.first < len(run.argv) && slices.Contains(subcommands, run.argv[run.first]) {
		return nil
	}
	const name = "snapguard.js"
	options := []string{"-e", filepath.Join(run.dir, name)}
	if _, err := os.Stat(a.home.path(skillFile)); err != nil { // It warns of two skills of one name.
		options = append(options, "--skill", filepath.Join(run.dir, skillFile))
	}
	run.argv = slices.Insert(run.argv, run.first, options...)
	return run.write(file{name, a.script(piSource, h)}, file{skillFile, skill})
}
