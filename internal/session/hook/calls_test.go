package hook

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/capture"
	"github.com/snapguard/snapguard/snap"
)

func TestCalls(t *testing.T) {
	// +x begins call x, -x ends it, ? is a prompt, and a duration passes. A capital
	// is a subagent's call, and y/x replaces x. After each, the step that begins.
	for _, c := range []struct {
		name         string
		serial       bool
		events, want string
	}{
		{"one by one", true, "? +a -a +b -b", ". [a] [] [b] []"},
		{"reported twice", true, "? ? +a +a -a -a", ". . [a] . [] ."},
		{"refused", true, "+a +b -b", "[a] [b] []"},
		{"interrupted", true, "+a ? -a", "[a] [] ."},
		{"together", false, "+a +b -a +c -c -b", "[a] [a&b] . [b&c] . []"},
		{"refused in an earlier reply", false, "+a 3s +b -b", "[a] [b] []"},
		{"turned into another", false, "+a +b/a -b", "[a] [b] []"},
		{"a subagent's long call", true, "+A 5m +b -b 6m +c", "[A] [A&b] . [c]"},
	} {
		var calls calls
		var got []string
		var now time.Time
		for _, word := range strings.Fields(c.events) {
			if pause, err := time.ParseDuration(word); err == nil {
				now = now.Add(pause)
				continue
			}
			e := agents.Event{Kind: map[byte]agents.Kind{'+': agents.Before, '-': agents.After, '?': agents.Prompt}[word[0]], Tool: "sh", Serial: c.serial}
			e.ID, e.Replaces, _ = strings.Cut(word[1:], "/")
			if e.Text = e.ID; e.ID != strings.ToLower(e.ID) {
				e.Subagent = "sub"
			}
			if calls.note(call{Event: e, began: now}) {
				got = append(got, "["+strings.ReplaceAll(calls.label().Call, " ", "")+"]")
			} else {
				got = append(got, ".")
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: %s gives %s, want %s", c.name, c.events, got, c.want)
		}
	}
}

func TestCallTakesItsOwnConversationsPrompt(t *testing.T) {
	var c calls
	for _, e := range []agents.Event{
		{Kind: agents.Prompt, Conversation: "1", Text: "first"},
		{Kind: agents.Prompt, Conversation: "2", Text: "second"},
		{Kind: agents.Before, Conversation: "1", Tool: "Bash", Text: "ls"},
	} {
		c.note(call{Event: e})
	}
	if got := c.label(); got.Step != (snap.Step{Prompt: "first", PromptNumber: 1, Tool: "Bash", Call: "ls"}) {
		t.Errorf("got %+v", got)
	}
}

func TestLabelIsBounded(t *testing.T) {
	var step capture.Label
	for n := range 1000 {
		step = join(step, capture.Label{Step: snap.Step{Tool: "Bash", Call: strings.Repeat("x", n+1)}})
	}
	if step.Tool != "Bash" || len(step.Call) > maxLabel+1100 || !strings.HasSuffix(step.Call, "x & …") {
		t.Errorf("got %q and %d bytes", step.Tool, len(step.Call))
	}
}

func TestWithinOutlivesAPanicAndAHang(t *testing.T) {
	late := errors.New("late")
	if err := within(time.Hour, late, func() error { panic("boom") }); err == nil || !strings.Contains(err.Error(), "boom") {
		t.Errorf("a panic gave %v", err)
	}
	if err := within(time.Millisecond, late, func() error { <-t.Context().Done(); return nil }); !errors.Is(err, late) {
		t.Errorf("a hang gave %v", err)
	}
}
