package jsonout

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/snapguard/snapguard/internal/risks"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/snap"
)

type changeObject struct {
	pathFields
	Change        snap.ChangeType `json:"change"`
	Kind          string          `json:"kind"`
	OldPath       string          `json:"old_path,omitempty"`
	OldPathBase64 []byte          `json:"old_path_base64,omitempty"`
	LinesAdded    *int64          `json:"lines_added,omitempty"`
	LinesRemoved  *int64          `json:"lines_removed,omitempty"`
	Flags         []flagObject    `json:"flags"`
	// Session is set if another session made the change, and ByUndo if an undo or a redo did.
	Session snap.ID `json:"session,omitempty"`
	ByUndo  bool    `json:"by_undo,omitempty"`
}

type flagObject struct {
	Rule    risks.Rule `json:"rule"`
	Message string     `json:"message"`
}

// Diff writes what changed in a span, with every path on a line of its own. It
// encodes one path at a time, so a large diff is not held in memory twice.
// hidden may be nil.
func Diff(w io.Writer, d text.Diff, hidden *text.Hidden) error {
	span, c := d.Comparison.Span, d.Changes
	to := now
	if span.To != nil {
		to = span.To.ID
	}
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, `{"from":%q,"to":%q,`, span.From.ID, to)
	if d.Undone != "" {
		fmt.Fprintf(out, `"undone":%q,`, d.Undone)
	}
	if hidden != nil {
		fmt.Fprintf(out, `"earlier_session":%q,`, hidden.Session.ID)
	}
	verdict := newVerdict(c.Facts())
	for i, change := range c.Known.Unsaved {
		verdict.Unsaved[i].Flags = listOf(c.Flags.Of(change.Path), newFlag)
	}
	fmt.Fprint(out, `"verdict":`)
	if err := write(out, verdict); err != nil {
		return err
	}
	// A file that has outgrown the snapshots can be taken back like any other.
	listed := snap.Diff{Changes: d.Comparison.Changes}
	listed.Unsaved = slices.DeleteFunc(c.Reversible(), func(change snap.Change) bool { return change.After.Gap != snap.TooLarge })
	fmt.Fprint(out, `,"changes":`)
	err := streamList(out, listed.WithUnsaved(), func(change snap.Change) changeObject { return newChange(c, change) })
	if err != nil {
		return err
	}
	fmt.Fprint(out, `,"uncovered":`)
	if err := streamList(out, c.Gaps, newGap); err != nil {
		return err
	}
	fmt.Fprintln(out, "}")
	return out.Flush()
}

// now stands where a snapshot's id would, for what is on disk.
const now snap.ID = "now"

func newChange(all *report.Changes, c snap.Change) changeObject {
	object := changeObject{
		pathFields: newPath(c.Path), Change: c.Type, Kind: c.Kind().String(),
		OldPath: c.OldPath, OldPathBase64: bytesIfNotUTF8(c.OldPath),
		Flags: listOf(all.Flags.Of(c.Path), newFlag),
	}
	for _, others := range all.Others {
		if _, isTheirs := snap.Search(others.Changes, c.Path); isTheirs {
			object.Session, object.ByUndo = others.Session, others.Session == ""
		}
	}
	lines, counted := all.Lines[c.Path]
	if counted {
		object.LinesAdded, object.LinesRemoved = &lines.Added, &lines.Removed
	}
	return object
}

func newFlag(f risks.Flag) flagObject { return flagObject{Rule: f.Rule, Message: f.Message} }

func streamList[In, Out any](w io.Writer, list []In, convert func(In) Out) error {
	return streamSeq(w, slices.Values(list), convert)
}

func streamSeq[In, Out any](w io.Writer, list iter.Seq[In], convert func(In) Out) error {
	fmt.Fprint(w, "[")
	separator := ""
	for item := range list {
		fmt.Fprint(w, separator)
		separator = ","
		if err := write(w, convert(item)); err != nil {
			return err
		}
	}
	fmt.Fprint(w, "]")
	return nil
}
