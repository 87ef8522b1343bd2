package agents

import (
	"encoding/json"
	"io"
	"path/filepath"
	"strings"
)

// decodeCommon reads the form of payload that Claude Code introduced, and that
// other agents have taken up.
func decodeCommon(r io.Reader) (payload, error) {
	var sent struct {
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
	err := json.NewDecoder(r).Decode(&sent)
	return payload{
		event: sent.Event, session: sent.Session, subagent: sent.Subagent, dir: sent.Dir, prompt: sent.Prompt,
		tool: sent.Tool, callID: sent.ID, parentCallID: sent.Parent, input: sent.Input,
	}, err
}

// describe returns the command or the paths in a tool's input, and never the
// text that an edit writes.
func describe(input json.RawMessage, dir string) string {
	var fields map[string]json.RawMessage
	if json.Unmarshal(input, &fields) != nil {
		fields = map[string]json.RawMessage{"command": input}
	}
	for _, key := range []string{"command", "cmd", "patchText", "patch"} {
		text := words(fields[key])
		if strings.HasPrefix(text, "*** Begin Patch") {
			return strings.Join(patchedPaths(text, dir), ", ")
		}
		if text != "" && !strings.HasPrefix(key, "patch") {
			return text
		}
	}
	for _, key := range []string{"file_path", "filePath", "notebook_path", "path"} {
		if path := words(fields[key]); path != "" {
			return relative(path, dir)
		}
	}
	return ""
}

// patchedPaths returns the paths in a patch's lines such as "*** Update File: a.go".
func patchedPaths(patch, dir string) []string {
	var paths []string
	for line := range strings.Lines(patch) {
		verb, path, found := strings.Cut(line, " File: ")
		if found && strings.HasPrefix(verb, "*** ") {
			paths = append(paths, relative(strings.TrimSpace(path), dir))
		}
	}
	return paths
}

func relative(path, dir string) string {
	if dir == "" {
		return filepath.Clean(path)
	}
	return strings.TrimPrefix(path, dir+"/")
}

// words reads a string or a list of them. Anything else is "".
func words(value json.RawMessage) string {
	list := []string{""}
	if json.Unmarshal(value, &list[0]) != nil && json.Unmarshal(value, &list) != nil {
		return ""
	}
	return strings.TrimSpace(strings.Join(list, " "))
}
