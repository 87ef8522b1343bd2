package jsonout

import (
	"io"

	"github.com/snapguard/snapguard/internal/bisect"
	"github.com/snapguard/snapguard/snap"
)

type bisectObject struct {
	Step      stepObject  `json:"step"`
	Session   snap.ID     `json:"session"`
	Runs      int         `json:"runs"`
	Uncovered []gapObject `json:"uncovered"`
}

// Bisect writes the first step after which a command fails.
func Bisect(w io.Writer, r *bisect.Result) error {
	return write(w, bisectObject{Step: newStep(r.Step), Session: r.Session.ID, Runs: r.Runs, Uncovered: listOf(r.Gaps, newGap)})
}
