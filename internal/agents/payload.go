package agents

import (
	"cmp"
	"encoding/json"
	"io"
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
		// These two are Cursor's.
		Conversation string   `json:"conversation_id"`
		Roots        []string `json:"workspace_roots"`
	}
	err := json.NewDecoder(r).Decode(&sent)
	project := sent.Dir
	if len(sent.Roots) > 0 {
		project = sent.Roots[0]
	}
	return payload{
		event: sent.Event, session: cmp.Or(sent.Conversation, sent.Session), subagent: sent.Subagent, project: project, dir: cmp.Or(sent.Dir, project), prompt: sent.Prompt,
		tool: sent.Tool, callID: sent.ID, parentCallID: sent.Parent, input: sent.Input,
	}, err
}
