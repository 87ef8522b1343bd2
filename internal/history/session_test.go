package history

import (
	"fmt"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/snap"
)

// sessionOf reads "NUMBER STATE LABEL" for each snapshot. The label + continues a
// step, - is no call, and $ ends the session.
func sessionOf(text string) (session []snap.Snapshot) {
	for line := range strings.SplitSeq(text, ", ") {
		var number int
		var state byte
		var label string
		_, _ = fmt.Sscan(line, &number, &state, &label)
		s := snap.Snapshot{
			ID: snap.ID(fmt.Sprint(number)), Trigger: snap.Checkpoint, Session: snap.Session{ID: "s", Workspace: "/w"},
			Step:  snap.Step{Number: number, Tool: strings.Trim(label, "+-$"), Continues: label == "+"},
			Roots: []snap.Root{{Path: "/w", Parts: []snap.Part{{Path: "/w", Digest: snap.Digest{state}}}}},
		}
		if label == "$" {
			s.Trigger = snap.SessionEnd
		}
		session = append(session, s)
	}
	return session
}

func spanText(s Span) string {
	if s.To == nil {
		return string(s.From.ID) + "-now"
	}
	return string(s.From.ID + "-" + s.To.ID)
}

func TestSteps(t *testing.T) {
	for session, want := range map[string]string{
		"0 1 a, 1 2 -, 2 3 b, 3 3 $":        "a0-1 1-2",
		"0 1 a, 1 2 +, 2 3 +, 3 4 -, 4 4 $": "a0-3",
		"0 1 a, 1 2 +, 2 1 b":               "b2-now",
		"0 1 a, 1 2 -":                      "a0-1",
		"0 1 a, 2 3 b, 3 4 $":               "a0-2! b2-3",
		"0 1 a, 2 3 +, 3 4 +, 5 5 $":        "a0-2! 2-5!",
	} {
		var got []string
		for _, step := range NewTimeline(sessionOf(session), nil).Session("s").Steps() {
			got = append(got, step.Tool+spanText(step.Span)+map[bool]string{true: "!"}[step.Merged])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %s, want %s", session, got, want)
		}
	}
}

func TestAnyCheckpointOfAStepNamesAllOfIt(t *testing.T) {
	timeline := NewTimeline(sessionOf("0 1 -, 1 2 a, 2 3 +, 3 4 b, 5 5 $"), nil)
	warnings := 0
	h := &History{Timeline: timeline, Env: &env.Env{Warn: func(error) { warnings++ }}}
	for i, want := range []string{"0-1", "1-3", "1-3", "3-5"} {
		work, err := h.FindWork(Scope{}, string(h.Snapshots[i].ID))
		if err != nil || spanText(work.Span) != want || warnings != i/3 {
			t.Errorf("snapshot %d gives %v, %v and %d warnings; want %s", i, work.Span, err, warnings, want)
		}
	}
	if _, err := h.StepAt(&h.Snapshots[4]); err == nil {
		t.Error("a step begins with the end")
	}
}
