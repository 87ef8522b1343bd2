//go:build agents

package agents

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
)

type object = map[string]any

// A call is a tool call as the model makes it.
type call struct {
	tool  string
	input object
}

// A model answers in the dialect of whichever agent asks. It makes the calls of
// each of its replies in turn, and then says that it is done.
type model struct {
	replies [][]call
	// longest is the request that holds the most of the conversation.
	mu      sync.Mutex
	longest string
}

func (m *model) heard() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.longest
}

// next finds its place by the results that the agent has sent back, so that a
// request that is repeated, or made on the side, does not move it on.
func (m *model) next(request, resultMarker string) (done int, calls []call) {
	done = strings.Count(request, resultMarker)
	left := done
	for _, reply := range m.replies {
		if left <= 0 {
			if !strings.Contains(request, `"name":"`+reply[0].tool+`"`) {
				break
			}
			return done, reply
		}
		left -= len(reply)
	}
	return done, nil
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	request, path := string(body), r.URL.Path
	m.mu.Lock()
	if len(request) > len(m.longest) {
		m.longest = request
	}
	m.mu.Unlock()
	var events []object
	switch {
	case strings.HasSuffix(path, "/messages"):
		events = anthropic(m.next(request, `"type":"tool_result"`))
	case strings.HasSuffix(path, "/responses"):
		events = responses(m.next(request, `"type":"function_call_output"`))
	case strings.HasSuffix(path, ":streamGenerateContent"):
		events = gemini(m.next(request, `"functionResponse":`))
	case strings.HasSuffix(path, "/chat/completions"):
		events = completions(m.next(request, `"role":"tool"`))
	default:
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if name, ok := event["type"]; ok {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		fmt.Fprintf(w, "data: %s\n\n", encode(event))
	}
}

func encode(v any) string {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func callID(n int) string { return fmt.Sprintf("call_%04d", n) }

func anthropic(done int, calls []call) []object {
	usage := object{"input_tokens": 1, "output_tokens": 1}
	events := []object{{"type": "message_start", "message": object{
		"id": fmt.Sprint("msg_", done), "type": "message", "role": "assistant", "model": "scripted", "content": []object{}, "usage": usage,
	}}}
	block := func(index int, start, delta object) {
		events = append(events,
			object{"type": "content_block_start", "index": index, "content_block": start},
			object{"type": "content_block_delta", "index": index, "delta": delta},
			object{"type": "content_block_stop", "index": index})
	}
	for i, c := range calls {
		block(i, object{"type": "tool_use", "id": callID(done + i), "name": c.tool, "input": object{}},
			object{"type": "input_json_delta", "partial_json": encode(c.input)})
	}
	reason := "tool_use"
	if calls == nil {
		reason = "end_turn"
		block(0, object{"type": "text", "text": ""}, object{"type": "text_delta", "text": "Finished."})
	}
	return append(events, object{"type": "message_delta", "delta": object{"stop_reason": reason}, "usage": usage}, object{"type": "message_stop"})
}

func responses(done int, calls []call) []object {
	response := object{"id": fmt.Sprint("resp_", done)}
	events := []object{{"type": "response.created", "response": response}}
	item := func(item object) { events = append(events, object{"type": "response.output_item.done", "item": item}) }
	for i, c := range calls {
		item(object{"type": "function_call", "call_id": callID(done + i), "name": c.tool, "arguments": encode(c.input)})
	}
	if calls == nil {
		item(object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": "Finished."}}})
	}
	return append(events, object{"type": "response.completed", "response": response})
}

func gemini(_ int, calls []call) []object {
	var parts []object
	for _, c := range calls {
		parts = append(parts, object{"functionCall": object{"name": c.tool, "args": c.input}})
	}
	if calls == nil {
		parts = []object{{"text": "Finished."}}
	}
	return []object{{"candidates": []object{{"content": object{"role": "model", "parts": parts}, "finishReason": "STOP"}}}}
}

func completions(done int, calls []call) []object {
	delta, reason := object{"role": "assistant", "content": "Finished."}, "stop"
	var list []object
	for i, c := range calls {
		list = append(list, object{"index": i, "id": callID(done + i), "type": "function", "function": object{"name": c.tool, "arguments": encode(c.input)}})
		delta, reason = object{"role": "assistant", "tool_calls": list}, "tool_calls"
	}
	return []object{{"id": "chat", "choices": []object{{"index": 0, "delta": delta, "finish_reason": reason}}}}
}
