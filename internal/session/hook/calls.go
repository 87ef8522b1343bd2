package hook

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/capture"
	"github.com/snapguard/snapguard/internal/writes"
	"github.com/snapguard/snapguard/snap"
)

// A call that is refused or cut short may never be reported as over, so these
// limits decide whether it still runs when another begins.
const (
	// sameReply is how soon after one another the calls of one reply begin.
	sameReply = 2 * time.Second
	// longestCall is how long another subagent's call is believed to run.
	longestCall = 10 * time.Minute
)

// calls follows what the agents of a session are doing. It is pure.
type calls struct {
	open []call
	// prompts holds each conversation's last, and latest the last of them all.
	prompts map[string]prompt
	latest  prompt
	// calledSincePrompt is set if a call has begun since the latest prompt.
	calledSincePrompt bool
}

type prompt struct {
	text   string
	number int
}

// A call is an event, and what the session has found out about it.
type call struct {
	agents.Event
	began time.Time
	// dir is where a call runs, and named what it may write.
	dir   string
	named []string
	// targets are what it may remove or overwrite.
	targets []writes.Target
	// irreversible are its commands that reach where no snapshot does.
	irreversible []string
	// isEdit is set for an editing tool, if named holds all its files.
	isEdit bool
}

// note takes in an event, and reports whether a new step begins with it.
func (c *calls) note(e call) bool {
	wasBusy := c.isBusy()
	same := func(o call) bool {
		return o.Conversation == e.Conversation && o.ID == e.ID && (e.ID != "" || o.Tool == e.Tool && o.Text == e.Text)
	}
	switch e.Kind {
	case agents.Prompt:
		c.notePrompt(e.Event)
		c.open = slices.DeleteFunc(c.open, func(o call) bool { return o.Conversation == e.Conversation || o.Tool == agents.UnknownTool })
	case agents.Before:
		if e.ID != "" && slices.ContainsFunc(c.open, same) {
			return false // The permanent hook and the one for this run both report it.
		}
		c.open = slices.DeleteFunc(c.open, func(o call) bool { return same(o) || o.overBy(e) })
		c.open = append(c.open, e)
		c.calledSincePrompt = true
		return true
	case agents.After:
		// Calls that overlap cannot be told apart, so their step ends with the last.
		c.open = slices.DeleteFunc(c.open, same)
	}
	return wasBusy && !c.isBusy()
}

// isBusy reports whether a call is running.
func (c *calls) isBusy() bool { return len(c.open) > 0 }

// notePrompt counts a prompt once, though two hooks may report it.
func (c *calls) notePrompt(e agents.Event) {
	last, known := c.prompts[e.Conversation]
	if known && last.text == e.Text && !c.calledSincePrompt {
		return
	}
	if c.prompts == nil {
		c.prompts = map[string]prompt{}
	}
	c.latest = prompt{text: e.Text, number: c.latest.number + 1}
	c.prompts[e.Conversation] = c.latest
	c.calledSincePrompt = false
}

// overBy reports whether the call has ended, given that next begins.
func (o call) overBy(next call) bool {
	switch {
	case o.Tool == agents.UnknownTool || o.ID != "" && o.ID == next.Replaces:
		return true
	case o.Conversation != next.Conversation || o.Subagent != next.Subagent:
		return next.began.Sub(o.began) > longestCall
	}
	return o.Serial || next.began.Sub(o.began) > sameReply
}

// release notes when the newest call was let go, which a slow checkpoint delays.
func (c *calls) release(at time.Time) {
	if n := len(c.open); n > 0 {
		c.open[n-1].began = at
	}
}

// label describes the calls that are running. Between calls it is zero.
func (c *calls) label() capture.Label {
	var label capture.Label
	for _, o := range c.open {
		label = join(label, c.labelOf(o))
	}
	return label
}

func (c *calls) labelOf(o call) capture.Label {
	p := cmp.Or(c.prompts[o.Conversation], c.latest)
	step := snap.Step{Prompt: p.text, PromptNumber: p.number, Tool: o.Tool, Call: o.Text, Dir: o.dir, Irreversible: strings.Join(o.irreversible, ", ")}
	return capture.Label{Step: step, Named: o.named, Targets: o.targets, OnlyEdits: o.isEdit}
}

// maxLabel and maxNamed bound the label of a step of many calls.
const (
	maxLabel = 8 << 10
	maxNamed = 4 * writes.MaxNames
)

// join adds the calls of b to a.
func join(a, b capture.Label) capture.Label {
	a.OnlyEdits = b.OnlyEdits && (a.Tool == "" || a.OnlyEdits) && len(a.Named)+len(b.Named) <= maxNamed
	if a.Tool == "" {
		a.Dir = b.Dir
	} else if a.Dir != b.Dir {
		a.Dir = ""
	}
	if b.PromptNumber != 0 {
		a.Prompt, a.PromptNumber = b.Prompt, b.PromptNumber
	}
	a.Tool = addItem(a.Tool, ", ", b.Tool)
	a.Call = addItem(a.Call, " & ", b.Call)
	for command := range strings.SplitSeq(b.Irreversible, ", ") {
		a.Irreversible = addItem(a.Irreversible, ", ", command)
	}
	a.Targets = slices.Concat(b.Targets, a.Targets) // The newest call's have not been saved yet.
	a.Targets = a.Targets[:min(len(a.Targets), maxNamed)]
	a.Named = slices.Clone(a.Named)
	for _, name := range b.Named {
		if len(a.Named) < maxNamed && !slices.Contains(a.Named, name) {
			a.Named = append(a.Named, name)
		}
	}
	return a
}

// addItem adds an item to a list in words, unless it is there already.
func addItem(list, separator, item string) string {
	switch {
	case list == "":
		return item
	case item == "" || strings.Contains(separator+list+separator, separator+item+separator):
		return list
	case len(list) > maxLabel:
		return strings.TrimSuffix(list, separator+"…") + separator + "…"
	}
	return list + separator + item
}
