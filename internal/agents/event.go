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

	"github.com/snapguard/snapguard/internal/mask"
	"github.com/snapguard/snapguard/internal/writes"
)

// A Kind says what an agent reports.
type Kind string

// The kinds. Before and After are of a tool call that can write.
const (
	Prompt Kind = "prompt"
	Before Kind = "before"
	After  Kind = "after"
	// Asking is the agent asking the person whether a call may run.
	Asking Kind = "asking"
	Other  Kind = "other"
)

// UnknownTool stands in for the name of a tool that could not be read.
const UnknownTool = "unknown"

// An Event is what one call of the hook was told.
type Event struct {
	Kind Kind
	// Name is the agent's own for an event of the kind After, which an answer repeats.
	Name string `json:"-"`
	// From is set if another agent sent it than the hook is for: Cursor runs Claude Code's hooks too.
	From *Agent `json:"-"`
	// Dir is the directory of the project that the agent works on, if it said.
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
	// Input is what the tool was given and where it runs, before a call. It is not
	// shortened as Text is.
	Input writes.Call `json:",omitzero"`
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

// A payload is what the hook was sent, in the agent's own words.
type payload struct {
	event, session, subagent, prompt string
	// project is where the agent was started, and dir where it is now.
	project, dir               string
	tool, callID, parentCallID string
	// input is the tool's arguments.
	input json.RawMessage
}

// Read reads one payload, without waiting for the end of the input.
func (a *Agent) Read(r io.Reader) (Event, error) {
	in := bufio.NewReader(r)
	if mark, _ := in.Peek(len(byteOrderMark)); string(mark) == byteOrderMark {
		_, _ = in.Discard(len(mark))
	}
	// A field of an unexpected type is no reason to miss a checkpoint, so an error
	// counts only if nothing of use was read.
	p, err := a.decode(io.LimitReader(&shortener{in: in}, maxPayload))
	if p.event == "" && p.tool == "" {
		return Event{}, fmt.Errorf("the hook's input is unreadable: %w", cmp.Or(err, errors.New("it names no event")))
	}
	var from *Agent
	if a == claude && slices.ContainsFunc(cursor.events, func(known event) bool { return known.name == p.event }) {
		a, from = cursor, cursor
	}
	e := Event{Kind: a.kindOf(p), From: from, Conversation: clip(p.session, maxName), ID: clip(p.callID, maxName)}
	e.Dir = cleanDir(cmp.Or(os.Getenv(a.projectVar), p.project))
	switch e.Kind {
	case Prompt:
		e.Text = recorded(p.prompt)
	case Before, After:
		e.Tool = clip(cmp.Or(p.tool, UnknownTool), maxName)
		input := readInput(p.input, cmp.Or(cleanDir(p.dir), e.Dir))
		e.Text = recorded(describe(input, e.Dir))
		if e.Kind == Before {
			e.Input = input
		} else {
			e.Name = p.event
		}
		e.Subagent = clip(p.subagent, maxName)
		e.Replaces = clip(p.parentCallID, maxName)
		e.Serial = a.serial
	}
	return e, nil
}

// cleanDir returns "" for what cannot be the absolute path of a directory.
func cleanDir(dir string) string {
	// A longer path may have been cut by the shortener.
	if !filepath.IsAbs(dir) || len(dir) > maxString/2 {
		return ""
	}
	return filepath.Clean(dir)
}

// kindOf takes a payload that names a tool and no event for the start of a call.
func (a *Agent) kindOf(p payload) Kind {
	kind := Other
	if p.event == "" {
		kind = Before
	}
	for _, known := range a.events {
		if known.name == p.event {
			kind = known.kind
		}
	}
	if kind != Prompt && slices.Contains(a.readOnly, p.tool) {
		return Other
	}
	return kind
}

// recorded returns a prompt or a call as it is stored. Tokens are masked before it is
// cut, in a start of it that is long enough for any token that reaches past the cut.
func recorded(text string) string { return clip(mask.Tokens(clip(text, 16*maxText)), maxText) }

func clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "…"
}
