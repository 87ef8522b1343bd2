package jsonout

import (
	"io"

	"github.com/snapguard/snapguard/internal/bisect"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/snap"
)

type bisectObject struct {
	Step      stepObject  `json:"step"`
	Session   snap.ID     `json:"session"`
	Runs      int         `json:"runs"`
	Uncovered []gapObject `json:"uncovered"`
}

// Bisect writes the first step after which a command fails. undone is as for List.
func Bisect(w io.Writer, r *bisect.Result, undone map[snap.ID]history.Undone) error {
	step := newStep(r.Step)
	step.Undone = undone[step.ID]
	return write(w, bisectObject{Step: step, Session: r.Session.ID, Runs: r.Runs, Uncovered: listOf(r.Gaps, newGap)})
}
