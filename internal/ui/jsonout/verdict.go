package jsonout

import (
	"cmp"

	"github.com/snapguard/snapguard/internal/allclear"
	"github.com/snapguard/snapguard/snap"
)

// A judgedObject is a verdict, with the facts behind it that the object around it lacks.
type judgedObject struct {
	Result       allclear.Verdict `json:"result"`
	Retimed      int              `json:"retimed,omitempty"`
	Unsaved      []unsavedObject  `json:"unsaved,omitempty"`
	Left         []pathFields     `json:"left,omitempty"`
	State        []pathFields     `json:"state,omitempty"`
	GoneSince    []pathFields     `json:"gone_since,omitempty"`
	ChangedSince []pathFields     `json:"changed_since,omitempty"`
	Running      []processObject  `json:"running,omitempty"`
	LastGood     snap.ID          `json:"last_good,omitempty"`
	NotCompared  []gapObject      `json:"not_compared,omitempty"`
}

type unsavedObject struct {
	pathFields
	Change snap.ChangeType `json:"change"`
	Reason snap.Reason     `json:"reason"`
	Flags  []flagObject    `json:"flags,omitempty"`
}

type processObject struct {
	PID  int    `json:"pid"`
	Name string `json:"name"`
}

func newVerdict(f allclear.Facts) judgedObject {
	object := judgedObject{
		Result: allclear.Judge(f), Retimed: f.Retimed, Unsaved: listOf(f.Unsaved, newUnsaved),
		Left: listOf(f.Left, newPath), State: listOf(f.State, newPath), NotCompared: listOf(f.Unchecked, newGap),
		GoneSince: listOf(f.After.Gone, newPath), ChangedSince: listOf(f.After.Changed, newPath),
		Running: listOf(f.After.Running, func(p allclear.Process) processObject { return processObject(p) }),
	}
	if f.Fuller != nil {
		object.LastGood = f.Fuller.ID
	}
	return object
}

func newUnsaved(c snap.Change) unsavedObject {
	return unsavedObject{pathFields: newPath(c.Path), Change: c.Type, Reason: cmp.Or(c.Before.Gap, c.After.Gap)}
}
