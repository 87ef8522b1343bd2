package world

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

type hookEvent struct {
	Name   string            `json:"hook_event_name"`
	Chat   string            `json:"session_id"`
	Dir    string            `json:"cwd"`
	Prompt string            `json:"prompt,omitempty"`
	Tool   string            `json:"tool_name,omitempty"`
	CallID string            `json:"tool_use_id,omitempty"`
	Input  map[string]string `json:"tool_input,omitempty"`
}

// AgentScript returns a Shell script that speaks to the hook as Claude Code does.
// A line that begins with "> " is a prompt, one with "! " a command that the hook
// is not told of, and any other a tool call.
func (w *World) AgentScript(lines ...string) string {
	var script strings.Builder
	tell := func(e hookEvent) {
		e.Chat, e.Dir = "chat", w.Dir
		payload, _ := json.Marshal(e) // Strings always can be.
		fmt.Fprintf(&script, "base64 -d <<<%s | snapguard hook claude --deadline 2m\n", base64.StdEncoding.EncodeToString(payload))
	}
	for i, line := range lines {
		if prompt, ok := strings.CutPrefix(line, "> "); ok {
			tell(hookEvent{Name: "UserPromptSubmit", Prompt: prompt})
			continue
		}
		if command, ok := strings.CutPrefix(line, "! "); ok {
			fmt.Fprintln(&script, command)
			continue
		}
		call := hookEvent{Name: "PreToolUse", Tool: "Bash", CallID: strconv.Itoa(i), Input: map[string]string{"command": line}}
		tell(call)
		fmt.Fprintf(&script, "(%s)\n", line)
		call.Name = "PostToolUse"
		tell(call)
	}
	return script.String()
}

// A ListedStep is a step as list prints it.
type ListedStep struct{ ID, To, Time, Prompt, Tool, Call string }

// A ListedSession is a session as list prints it.
type ListedSession struct {
	ID, Start, End string
	Steps          []ListedStep
}

// RunAgent wraps an AgentScript, and returns its session.
func (w *World) RunAgent(lines ...string) ListedSession {
	w.T.Helper()
	id := strings.Fields(w.Wrap("echo $SNAPGUARD_SESSION\n" + w.AgentScript(lines...)).Stdout)[0]
	return Decode[struct{ Sessions []ListedSession }](w.Run("list", "--json", id)).Sessions[0]
}
