package agents

import (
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
	}
	err := json.NewDecoder(r).Decode(&sent)
	return payload{
		event: sent.Event, session: sent.Session, subagent: sent.Subagent, dir: sent.Dir, prompt: sent.Prompt,
		tool: sent.Tool, callID: sent.ID, parentCallID: sent.Parent, input: sent.Input,
	}, err
}
