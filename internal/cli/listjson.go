package cli

import (
	"context"
	"slices"
	"time"

	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/snap"
)

type listObject struct {
	Snapshots []report.Snapshot `json:"snapshots"`
	Sessions  []sessionObject   `json:"sessions"`
}

type sessionObject struct {
	ID              snap.ID       `json:"id"`
	Workspace       string        `json:"workspace"`
	WorkspaceBase64 []byte        `json:"workspace_base64,omitempty"`
	Command         []string      `json:"command"`
	State           sessionState  `json:"state"`
	Began           time.Time     `json:"began"`
	Ended           time.Time     `json:"ended,omitzero"`
	Start           snap.ID       `json:"start,omitempty"`
	End             snap.ID       `json:"end,omitempty"`
	Steps           []*stepObject `json:"steps"`
}

type stepObject struct {
	ID     snap.ID   `json:"id"`
	To     snap.ID   `json:"to,omitempty"`
	Time   time.Time `json:"time"`
	Prompt string    `json:"prompt,omitempty"`
	Tool   string    `json:"tool,omitempty"`
	Call   string    `json:"call,omitempty"`
	Missed int       `json:"missed,omitempty"`
	Merged bool      `json:"merged,omitempty"`
}

func newStepObject(s guard.Step) *stepObject {
	o := &stepObject{ID: s.From.ID, Time: s.From.Time.UTC(), Prompt: s.Prompt, Tool: s.Tool, Call: s.Call, Missed: s.Missed, Merged: s.Merged}
	if s.To != nil {
		o.To = s.To.ID
	}
	return o
}

func newListObject(ctx context.Context, g *guard.Guard, history *guard.History, only *guard.PastSession) listObject {
	list := listObject{[]report.Snapshot{}, []sessionObject{}}
	for i := 0; i < len(history.Snapshots) && ctx.Err() == nil; i++ {
		if s := &history.Snapshots[i]; only == nil || s.Session.ID == only.ID {
			list.Snapshots = append(list.Snapshots, listedSnapshot(g, s))
		}
	}
	for _, s := range history.Sessions {
		if only != nil && s != only {
			continue
		}
		o := sessionObject{
			ID: s.ID, Workspace: s.Workspace, WorkspaceBase64: report.NewPath(s.Workspace).Base64,
			Command: append([]string{}, s.Command...), State: stateOf(s), Began: s.Began.UTC(), Steps: []*stepObject{},
		}
		if s.From.Trigger == snap.SessionStart {
			o.Start = s.From.ID
		}
		if s.To != nil {
			o.End, o.Ended = s.To.ID, s.To.Time.UTC()
		}
		for _, step := range s.Steps {
			o.Steps = append(o.Steps, newStepObject(step))
		}
		list.Sessions = append(list.Sessions, o)
	}
	return list
}

// listedSnapshot leaves out the uncovered paths where they cannot be read, or
// where finding them would take a walk of a native snapshot.
func listedSnapshot(g *guard.Guard, s *snap.Snapshot) report.Snapshot {
	if !slices.ContainsFunc(s.Roots, func(r snap.Root) bool { return !r.Totals().Counted }) {
		gaps, err := g.Gaps(s)
		if err == nil {
			return report.NewSnapshot(s, gaps)
		}
		g.Warn(guard.Explain(err).Error())
	}
	o := report.NewSnapshot(s, nil)
	o.Uncovered = nil
	return o
}
