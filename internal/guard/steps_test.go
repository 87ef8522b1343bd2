package guard

import (
	"fmt"
	"strings"
	"testing"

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
		for _, step := range Steps(sessionOf(session)) {
			got = append(got, step.Tool+spanText(step.Span)+map[bool]string{true: "!"}[step.Merged])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %s, want %s", session, got, want)
		}
	}
}

func TestAnyCheckpointOfAStepNamesAllOfIt(t *testing.T) {
	warnings := 0
	g := &Guard{Options: Options{Warn: func(string) { warnings++ }}}
	session := sessionOf("0 1 -, 1 2 a, 2 3 +, 3 4 b, 5 5 $")
	for i, want := range []string{"0-1", "1-3", "1-3", "3-5"} {
		if span, err := g.stepSpan(session, &session[i]); err != nil || spanText(span) != want || warnings != i/3 {
			t.Errorf("snapshot %d gives %s, %v and %d warnings; want %s", i, spanText(span), err, warnings, want)
		}
	}
	if _, err := g.stepSpan(session, &session[4]); err == nil {
		t.Error("a step begins with the end")
	}
}
