package agents

import "github.com/snapguard/snapguard/internal/footprint"

// Cursor needs a login, so no test runs it: all this is from its documentation. It
// takes no hook for just one run.
var cursor = &Agent{
	Name:         "cursor",
	Title:        "Cursor" + untested,
	otherCommand: "cursor-agent",

	events:   []event{{"beforeSubmitPrompt", Prompt}, {"preToolUse", Before}, {"postToolUse", After}, {"postToolUseFailure", After}},
	decode:   decodeCommon,
	readOnly: []string{"Glob", "Grep", "Read", "Task", "WebFetch", "WebSearch"},
	// It takes no text for the person after a call.
	answer: func(_ Event, n Notice) string { return `{"additional_context":` + literal(n.Model) + `}` },

	timeout:  60,
	flat:     `{"command":%s,"timeout":%d}`,
	home:     configDir{fallback: ".cursor"},
	settings: "hooks.json",

	footprint: footprint.Program{Steering: ".cursor/hooks.json .cursor/hooks/ .cursor/skills/"},
}
