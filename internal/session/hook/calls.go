package hook

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/snapguard/snapguard/internal/agents"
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
	prompts map[string]string
	latest  string
}

type call struct {
	agents.Event
	began time.Time
}

// note takes in an event, and reports whether a new step begins with it.
func (c *calls) note(e agents.Event, at time.Time) bool {
	wasOpen := len(c.open) > 0
	same := func(o call) bool {
		return o.Conversation == e.Conversation && o.ID == e.ID && (e.ID != "" || o.Tool == e.Tool && o.Text == e.Text)
	}
	switch e.Kind {
	case agents.Prompt:
		if c.prompts == nil {
			c.prompts = map[string]string{}
		}
		c.prompts[e.Conversation], c.latest = e.Text, e.Text
		c.open = slices.DeleteFunc(c.open, func(o call) bool { return o.Conversation == e.Conversation || o.Tool == agents.UnknownTool })
	case agents.Before:
		if e.ID != "" && slices.ContainsFunc(c.open, same) {
			return false // The permanent hook and the one for this run both report it.
		}
		c.open = slices.DeleteFunc(c.open, func(o call) bool { return same(o) || o.overBy(e, at) })
		c.open = append(c.open, call{e, at})
		return true
	case agents.After:
		// Calls that overlap cannot be told apart, so their step ends with the last.
		c.open = slices.DeleteFunc(c.open, same)
	}
	return wasOpen && len(c.open) == 0
}

// overBy reports whether the call has ended, given that next begins.
func (o call) overBy(next agents.Event, at time.Time) bool {
	switch {
	case o.Tool == agents.UnknownTool || o.ID != "" && o.ID == next.Replaces:
		return true
	case o.Conversation != next.Conversation || o.Subagent != next.Subagent:
		return at.Sub(o.began) > longestCall
	}
	return o.Serial || at.Sub(o.began) > sameReply
}

// release notes when the newest call was let go, which a slow checkpoint delays.
func (c *calls) release(at time.Time) {
	if n := len(c.open); n > 0 {
		c.open[n-1].began = at
	}
}

// step describes the calls that are running. Between calls it is zero.
func (c *calls) step() snap.Step {
	var step snap.Step
	for _, o := range c.open {
		step = join(step, snap.Step{Prompt: cmp.Or(c.prompts[o.Conversation], c.latest), Tool: o.Tool, Call: o.Text})
	}
	return step
}

// maxLabel bounds the label of a step of many calls.
const maxLabel = 8 << 10

// join adds the calls of b to a.
func join(a, b snap.Step) snap.Step {
	add := func(list, separator, item string) string {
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
	a.Prompt, a.Tool, a.Call = cmp.Or(b.Prompt, a.Prompt), add(a.Tool, ", ", b.Tool), add(a.Call, " & ", b.Call)
	return a
}
