package agents

import (
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/snapguard/snapguard/internal/writes"
)

var payloads = []struct {
	agent, payload string
	want           Event
}{
	{"claude", `{"hook_event_name":"UserPromptSubmit","session_id":"s","cwd":"/w/","prompt":"tidy up"}`,
		Event{Kind: Prompt, Dir: "/w", Conversation: "s", Text: "tidy up"}},
	{"claude", byteOrderMark + `{"hook_event_name":"PreToolUse","session_id":"s","agent_id":"a","tool_name":"Bash","tool_use_id":"1","tool_input":{"command":"rm -rf \"src\""}}`,
		Event{Kind: Before, Conversation: "s", Subagent: "a", Serial: true, ID: "1", Tool: "Bash", Text: `rm -rf "src"`, Input: writes.Call{Script: `rm -rf "src"`}}},
	{"claude", `{"hook_event_name":"PreToolUse","tool_name":"Read","tool_input":{"file_path":"/w/a"}}`, Event{Kind: Other}},
	{"claude", `{"hook_event_name":"Stop","cwd":7}`, Event{Kind: Other}},
	{"claude", `{"hook_event_name":"PostToolUseFailure","tool_name":"mcp__db__drop","tool_input":7}`,
		Event{Kind: After, Name: "PostToolUseFailure", Serial: true, Tool: "mcp__db__drop"}},
	{"codex", `{"hook_event_name":"PreToolUse","tool_name":"apply_patch","parent_tool_use_id":"1","tool_input":{"command":"*** Begin Patch\n*** Add File: /a\n+KEY=1\n*** Delete File: b c\n*** End Patch"}}`,
		Event{Kind: Before, Replaces: "1", Tool: "apply_patch", Text: "/a, b c", Input: writes.Call{Files: []string{"/a", "b c"}}}},
	{"codex", `{"tool_name":"shell","tool_input":{"command":["rm","a"]}}`,
		Event{Kind: Before, Tool: "shell", Text: "rm a", Input: writes.Call{Argv: []string{"rm", "a"}}}},
	{"codex", `{"cwd":"/w","tool_name":"exec_command","tool_input":{"cmd":"rm a","workdir":"d"}}`,
		Event{Kind: Before, Dir: "/w", Tool: "exec_command", Text: "rm a", Input: writes.Call{Dir: "/w/d", Script: "rm a"}}},
	{"gemini", `{"hook_event_name":"AfterTool","cwd":"/w","tool_name":"write_file","tool_input":{"content":"KEY=1","file_path":"/w/.env"}}`,
		Event{Kind: After, Name: "AfterTool", Dir: "/w", Tool: "write_file", Text: ".env"}},
	{"opencode", `{"hook_event_name":"tool.execute.before","cwd":"/w","tool_name":"edit","tool_input":{"filePath":"/work/a"}}`,
		Event{Kind: Before, Dir: "/w", Tool: "edit", Text: "/work/a", Input: writes.Call{Dir: "/w", Files: []string{"/work/a"}}}},
	{"claude", `{"hook_event_name":"PermissionRequest","session_id":"s","tool_name":"Edit"}`, Event{Kind: Asking, Conversation: "s"}},
	{"copilot", `{"hook_event_name":"PreToolUse","session_id":"s","cwd":"/w","tool_name":"Write","tool_input":{"path":"/w/a","file_text":"KEY=1"}}`,
		Event{Kind: Before, Dir: "/w", Conversation: "s", Tool: "Write", Text: "a", Input: writes.Call{Dir: "/w", Files: []string{"/w/a"}}}},
	{"copilot", `{"hook_event_name":"PreToolUse","tool_name":"view","tool_input":{"path":"/w/a"}}`, Event{Kind: Other}},
	{"qwen", `{"hook_event_name":"UserPromptSubmit","prompt":""}`, Event{Kind: Other}},
	{"qwen", `{"hook_event_name":"PostToolUse","tool_name":"run_shell_command","tool_use_id":"1","tool_input":{"command":"rm a","is_background":false}}`,
		Event{Kind: After, Name: "PostToolUse", ID: "1", Tool: "run_shell_command", Text: "rm a"}},
	{"pi", `{"hook_event_name":"input","session_id":"s","cwd":"/w","prompt":"tidy up"}`, Event{Kind: Prompt, Dir: "/w", Conversation: "s", Text: "tidy up"}},
	{"cursor", `{"hook_event_name":"preToolUse","conversation_id":"c","workspace_roots":["/w"],"cwd":"/w/d","tool_name":"Shell","tool_use_id":"1","tool_input":{"command":"rm a"}}`,
		Event{Kind: Before, Dir: "/w", Conversation: "c", ID: "1", Tool: "Shell", Text: "rm a", Input: writes.Call{Dir: "/w/d", Script: "rm a"}}},
	{"claude", `{"hook_event_name":"postToolUseFailure","conversation_id":"c","workspace_roots":["/w"],"cwd":"","tool_name":"Delete","tool_input":{"file_path":"/w/a"}}`,
		Event{Kind: After, Name: "postToolUseFailure", From: cursor, Dir: "/w", Conversation: "c", Tool: "Delete", Text: "a"}},
}

func TestRead(t *testing.T) {
	t.Setenv("CLAUDE_PROJECT_DIR", "")
	for _, c := range payloads {
		// An agent may leave the pipe open, so nothing is read after the payload.
		in := io.MultiReader(iotest.OneByteReader(strings.NewReader(c.payload)), stuck{t})
		if got, err := must(Named(c.agent)).Read(in); err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s\ngot  %+v, %v\nwant %+v", c.payload, got, err, c.want)
		}
	}
}

type stuck struct{ t *testing.T }

func (s stuck) Read([]byte) (int, error) {
	s.t.Error("read past the payload")
	return 0, io.EOF
}

func TestReadPastLongStrings(t *testing.T) {
	for _, unit := range []string{"a", `\"`, `\\`, `\u00e9`, "é", `x\ud83d\ude00`} {
		long := strings.Repeat(unit, 2*maxString/len(unit))
		if unit == "a" {
			long = strings.Repeat(unit, maxPayload+1)
		}
		e, err := All[0].Read(strings.NewReader(`{"tool_input":{"command":"` + long + `"},"tool_name":"Bash","tool_use_id":"1"}`))
		if err != nil || e.ID != "1" || len(e.Text) > maxText+3 || !strings.HasSuffix(e.Text, "…") || !utf8.ValidString(e.Text) {
			t.Errorf("%s: got id %q, %d bytes of text, %v", unit, e.ID, len(e.Text), err)
		}
	}
}

func TestACallRunsInItsOwnDirectoryAndNotTheProjects(t *testing.T) {
	t.Setenv("CLAUDE_PROJECT_DIR", "/w")
	e, err := claude.Read(strings.NewReader(`{"cwd":"/w/tree","tool_name":"Bash","tool_input":{"command":"ls"}}`))
	if err != nil || e.Dir != "/w" || e.Input.Dir != "/w/tree" {
		t.Errorf("got %+v, %v", e, err)
	}
}

func TestNamesComeFromMoreThanTheLabelAndNeverFromACutWord(t *testing.T) {
	padding := func(n int) string { return "echo " + strings.Repeat("x", n) }
	for _, c := range []struct{ command, want string }{
		{padding(2*maxText) + "; rm a", "/w/a"},
		{"rm a; " + padding(maxString-20) + "; rm " + strings.Repeat("b", 40), "/w/a"},
		{`cat >a <<EOF\n` + padding(2*maxString) + `\nEOF`, "/w/a"},
	} {
		e, err := claude.Read(strings.NewReader(`{"cwd":"/w","tool_name":"Bash","tool_input":{"command":"` + c.command + `"}}`))
		if names := e.Input.Names(""); err != nil || len(names) != 1 || names[0].Pattern != c.want {
			t.Errorf("%.20s: got %v, %v", c.command, names, err)
		}
	}
}

func TestUnreadablePayloads(t *testing.T) {
	for _, payload := range []string{"", "{", "{}", "null", "[]", "\x00\xff", strings.Repeat("[", 1<<20)} {
		if e, err := All[0].Read(strings.NewReader(payload)); err == nil {
			t.Errorf("%.20q: got %+v, %v", payload, e, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range payloads {
		f.Add(c.payload)
	}
	f.Fuzz(func(t *testing.T, payload string) {
		if len(payload) < maxString && string(must(io.ReadAll(&shortener{in: strings.NewReader(payload)}))) != payload {
			t.Error("a short payload was changed")
		}
		for _, a := range All {
			e, _ := a.Read(strings.NewReader(payload))
			if isCall := e.Kind == Before || e.Kind == After; isCall != (e.Tool != "") || len(e.Text) > maxText+3 || !utf8.ValidString(e.Text) {
				t.Errorf("%s: got %+v", a.Name, e)
			}
		}
	})
}
