package agents

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Kind says what an agent reports.
type Kind string

// The kinds. Before and After are of a tool call that can write.
const (
	Prompt Kind = "prompt"
	Before Kind = "before"
	After  Kind = "after"
	Other  Kind = "other"
)

// UnknownTool stands in for the name of a tool that could not be read.
const UnknownTool = "unknown"

// An Event is what one call of the hook was told.
type Event struct {
	Kind Kind
	// Dir is the directory that the agent works in, if it said.
	Dir string
	// Conversation, Subagent and ID name the chat, who acts in it and the tool
	// call, as far as the agent does.
	Conversation, Subagent, ID string
	// Replaces is the ID of a call that turned into this one, and gets no After.
	Replaces string
	// Serial is set if one subagent's calls never overlap.
	Serial bool
	// Text is the prompt, or the command or paths that Tool was given.
	Tool, Text string
}

const (
	// maxString is how much is read of each string in a payload, and maxPayload
	// how much of all that is left. A file being written can be of any size.
	maxString  = 256 << 10
	maxPayload = 8 << 20
	// maxText and maxName are how much is kept in an Event.
	maxText = 2000
	maxName = 200
)

// Read reads one payload, without waiting for the end of the input.
func (a *Agent) Read(r io.Reader) (Event, error) {
	var payload struct {
		Event    string          `json:"hook_event_name"`
		Session  string          `json:"session_id"`
		Subagent string          `json:"agent_id"`
		Dir      string          `json:"cwd"`
		Prompt   string          `json:"prompt"`
		Tool     string          `json:"tool_name"`
		ID       string          `json:"tool_use_id"`
		Parent   string          `json:"parent_tool_use_id"`
		Input    json.RawMessage `json:"tool_input"`
	}
	in := bufio.NewReader(r)
	if mark, _ := in.Peek(len(byteOrderMark)); string(mark) == byteOrderMark {
		_, _ = in.Discard(len(mark))
	}
	err := json.NewDecoder(io.LimitReader(&shortener{in: in}, maxPayload)).Decode(&payload)
	if payload.Event == "" && payload.Tool == "" {
		return Event{}, fmt.Errorf("the hook's input is unreadable: %w", cmp.Or(err, errors.New("it names no event")))
	}
	e := Event{Kind: Other, Conversation: clip(payload.Session, maxName), ID: clip(payload.ID, maxName)}
	if dir := cmp.Or(os.Getenv(a.projectVar), payload.Dir); filepath.IsAbs(dir) && len(dir) <= maxString/2 {
		e.Dir = filepath.Clean(dir)
	}
	if i := slices.IndexFunc(a.events, func(known event) bool { return known.name == payload.Event }); i >= 0 {
		e.Kind = a.events[i].kind
	} else if payload.Event == "" {
		e.Kind = Before
	}
	switch {
	case e.Kind == Prompt:
		e.Text = clip(payload.Prompt, maxText)
	case e.Kind == Other || slices.Contains(a.readOnly, payload.Tool):
		e.Kind = Other
	default:
		e.Tool, e.Text = clip(cmp.Or(payload.Tool, UnknownTool), maxName), clip(describe(payload.Input, e.Dir), maxText)
		e.Subagent, e.Replaces, e.Serial = clip(payload.Subagent, maxName), clip(payload.Parent, maxName), a.serial
	}
	return e, nil
}

// describe returns the command or the paths in a tool's input, and never the
// text that an edit writes.
func describe(input json.RawMessage, dir string) string {
	var fields map[string]json.RawMessage
	if json.Unmarshal(input, &fields) != nil {
		fields = map[string]json.RawMessage{"command": input}
	}
	relative := func(path string) string { return strings.TrimPrefix(path, dir+"/") }
	if dir == "" {
		relative = filepath.Clean
	}
	for _, key := range []string{"command", "cmd", "patchText", "patch"} {
		text := words(fields[key])
		if strings.HasPrefix(text, "*** Begin Patch") {
			var paths []string
			for line := range strings.Lines(text) {
				if verb, path, ok := strings.Cut(line, " File: "); ok && strings.HasPrefix(verb, "*** ") {
					paths = append(paths, relative(strings.TrimSpace(path)))
				}
			}
			return strings.Join(paths, ", ")
		} else if text != "" && !strings.HasPrefix(key, "patch") {
			return text
		}
	}
	for _, key := range []string{"file_path", "filePath", "notebook_path", "path"} {
		if path := words(fields[key]); path != "" {
			return relative(path)
		}
	}
	return ""
}

// words reads a string or a list of them. Anything else is "".
func words(value json.RawMessage) string {
	list := []string{""}
	if json.Unmarshal(value, &list[0]) != nil && json.Unmarshal(value, &list) != nil {
		return ""
	}
	return strings.TrimSpace(strings.Join(list, " "))
}

func clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "…"
}
