package jsonout

import (
	"io"
	"time"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/snap"
)

type listObject struct {
	Snapshots []snapshotObject `json:"snapshots"`
	Sessions  []sessionObject  `json:"sessions"`
}

type sessionObject struct {
	ID              snap.ID              `json:"id"`
	Workspace       string               `json:"workspace"`
	WorkspaceBase64 []byte               `json:"workspace_base64,omitempty"`
	Command         []string             `json:"command"`
	State           sessionState         `json:"state"`
	Killed          bool                 `json:"killed,omitempty"`
	Began           time.Time            `json:"began"`
	Ended           time.Time            `json:"ended,omitzero"`
	Start           snap.ID              `json:"start,omitempty"`
	End             snap.ID              `json:"end,omitempty"`
	Undone          history.Undone       `json:"undone,omitempty"`
	Steps           []stepObject         `json:"steps"`
	Irreversible    []irreversibleObject `json:"irreversible,omitempty"`
}

type sessionState string

const (
	sessionEnded   sessionState = "ended"
	sessionRunning sessionState = "running"
	// An unfinished session died, or its end snapshot has been dropped.
	sessionUnfinished sessionState = "unfinished"
)

type stepObject struct {
	ID           snap.ID              `json:"id"`
	To           snap.ID              `json:"to,omitempty"`
	Time         time.Time            `json:"time"`
	Prompt       string               `json:"prompt,omitempty"`
	Tool         string               `json:"tool,omitempty"`
	Call         string               `json:"call,omitempty"`
	Missed       int                  `json:"missed,omitempty"`
	Merged       bool                 `json:"merged,omitempty"`
	Irreversible []irreversibleObject `json:"irreversible,omitempty"`
	// Undone is set by list, blame and bisect.
	Undone history.Undone `json:"undone,omitempty"`
}

// A Listed is a snapshot and, if GapsKnown, the paths that it does not cover.
type Listed struct {
	Snapshot  *snap.Snapshot
	Gaps      []snap.Gap
	GapsKnown bool
}

// List writes snapshots and sessions. undone holds the marks of sessions and steps, by id.
func List(w io.Writer, snapshots []Listed, sessions []*history.Session, undone map[snap.ID]history.Undone) error {
	object := listObject{Snapshots: listOf(snapshots, newListed), Sessions: listOf(sessions, newSession)}
	for i := range object.Sessions {
		session := &object.Sessions[i]
		session.Undone = undone[session.ID]
		for j := range session.Steps {
			session.Steps[j].Undone = undone[session.Steps[j].ID]
		}
	}
	return write(w, object)
}

func newListed(l Listed) snapshotObject {
	object := newSnapshot(l.Snapshot)
	if l.GapsKnown {
		object.Uncovered = listOf(l.Gaps, newGap)
	}
	return object
}

func newSession(s *history.Session) sessionObject {
	object := sessionObject{
		ID: s.ID, Workspace: s.Workspace, WorkspaceBase64: bytesIfNotUTF8(s.Workspace),
		Command: append([]string{}, s.Command...), Began: s.Began.UTC(), Steps: listOf(s.Steps(), newStep),
		Irreversible: listOf(s.Irreversibles(), newIrreversible),
	}
	if s.From.Trigger == snap.SessionStart {
		object.Start = s.From.ID
	}
	switch {
	case s.To != nil:
		object.State, object.End, object.Ended = sessionEnded, s.To.ID, s.To.Time.UTC()
		object.Killed = s.To.Ending.Killed
	case s.Live:
		object.State = sessionRunning
	default:
		object.State = sessionUnfinished
	}
	return object
}

func newStep(s history.Step) stepObject {
	object := stepObject{ID: s.From.ID, Time: s.From.Time.UTC(), Prompt: s.Prompt, Tool: s.Tool, Call: s.Call, Missed: s.Missed, Merged: s.Merged}
	object.Irreversible = listOf(s.Irreversibles(), newIrreversible)
	if s.To != nil {
		object.To = s.To.ID
	}
	return object
}

type irreversibleObject struct {
	Command string  `json:"command"`
	Step    snap.ID `json:"step,omitempty"`
	Message string  `json:"message"`
}

func newIrreversible(i history.Irreversible) irreversibleObject {
	return irreversibleObject{Command: i.Command, Step: i.Step, Message: report.Irreversible}
}
