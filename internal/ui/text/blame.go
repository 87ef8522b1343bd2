package text

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/merge"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/snap"
)

// originMarks stand beside the lines that have no one session or step.
var originMarks = map[history.OriginKind]string{
	history.FromSeveral: "several", history.FromNoCall: "no call", history.FromRestore: "restore",
	history.FromTheStart: "older", history.FromUnread: "unknown",
}

const markWidth = len("several")

func isWork(o *history.Origin) bool { return o.Kind == history.FromWork }

func originMark(o *history.Origin) string {
	switch {
	case o.Kind == history.FromWork:
		return string(o.Work.ID())
	case o.Kind == history.FromRestore && o.From.Reversal.Kind != "":
		return string(o.From.Reversal.Kind)
	}
	return originMarks[o.Kind]
}

// Blame writes the page of the blame command: the lines, and then what their marks
// stand for. With hide, it leaves out the lines' text.
func (p Page) Blame(w io.Writer, b *history.Blame, hide bool) error {
	out := bufio.NewWriter(w)
	fmt.Fprintln(out, p.blameTitle(b))
	numberWidth := len(strconv.Itoa(b.Count()))
	for line := range b.Lines() {
		mark := textfmt.Pad(originMark(line.Origin), markWidth)
		if line.Origin.Kind == history.FromWork {
			mark = p.Style.Bold(mark)
		} else {
			mark = p.Style.Dim(mark)
		}
		content := "(hidden)"
		if !hide {
			content = textfmt.Clean(string(line.Text))
		}
		if _, err := fmt.Fprintf(out, "  %s %*d  %s\n", mark, numberWidth, line.Number, content); err != nil {
			return err
		}
	}
	fmt.Fprint(out, p.blameLegend(b), p.blameHints(b, hide))
	return out.Flush()
}

func (p Page) blameTitle(b *history.Blame) string {
	title := p.path(b.Path)
	switch {
	case b.Deleted:
		title += " is deleted. As it last was, in snapshot " + p.describe(b.Snapshot)
	case b.Snapshot != nil:
		title += ", as it was in snapshot " + p.describe(b.Snapshot)
	default:
		title += ", as it is now"
	}
	for _, old := range b.OldPaths {
		title += ", earlier " + p.path(old)
	}
	if b.Count() == 0 {
		return title + ": it is empty."
	}
	return title + ":"
}

// blameLegend explains each mark once, oldest first. Steps come last, under their prompts, as in list.
func (p Page) blameLegend(b *history.Blame) string {
	var out lines
	told := map[string]bool{}
	prompt := ""
	works := slices.DeleteFunc(slices.Clone(b.Origins), func(o *history.Origin) bool { return !isWork(o) })
	for _, o := range slices.Backward(append(works, slices.DeleteFunc(slices.Clone(b.Origins), isWork)...)) {
		row := "  " + textfmt.Pad(originMark(o), markWidth) + " " + p.describeOrigin(o)
		if told[row] {
			continue
		}
		if len(told) == 0 {
			out.add("")
		}
		told[row] = true
		asked := ""
		if o.Work.Step != nil {
			asked = o.Work.Step.Prompt
		}
		if asked != prompt {
			out.add(p.promptLine("  ", cmp.Or(asked, "(no prompt is known)")))
		}
		prompt = asked
		out.add(p.clip(row))
	}
	return out.String()
}

func (p Page) promptLine(indent, prompt string) string {
	return p.Style.Yellow(p.clip(indent + "> " + textfmt.Quote(strings.Join(strings.Fields(prompt), " "))))
}

func (p Page) describeOrigin(o *history.Origin) string {
	until := "now"
	if o.To != nil {
		until = textfmt.Clock(o.To.Time, p.Now)
	}
	switch o.Kind {
	case history.FromWork:
		return textfmt.Clock(o.Work.From.Time, p.Now) + "  " + describeWork(o.Work)
	case history.FromSeveral:
		var ids []snap.ID
		for _, work := range o.Candidates {
			ids = append(ids, work.ID())
		}
		return until + "  " + someIDs(ids) + ", which ran at the same time"
	case history.FromRestore:
		return textfmt.Clock(o.From.Time, p.Now) + "  by " + strings.TrimPrefix(savedBefore(o.From), "saved before ") + ", or by hand before the next snapshot"
	case history.FromTheStart:
		return until + "  already there in the oldest snapshot"
	case history.FromNoCall:
		return "by you or another program, while no known call ran"
	default:
		return "written when the snapshots are damaged, or do not cover the file"
	}
}

// describeWork names a tool call or, where there is none, the session.
func describeWork(work history.Work) string {
	words := "session " + string(work.Session.ID) + "  " + textfmt.Command(work.Session.Command)
	step := work.Step
	if step != nil && step.Tool != "" {
		words = report.Call(step.Step)
	}
	if step != nil && (step.Merged || step.Missed > 0) {
		return "(or a later call, whose checkpoint is missing) " + words
	}
	return words
}

func (p Page) blameHints(b *history.Blame, hide bool) string {
	var hints lines
	if hide {
		hints.addf("  It may hold a secret. See its lines: %s", p.command("blame", "--secrets").Paths(b.Path))
	}
	switch newest := slices.IndexFunc(b.Origins, isWork); {
	case b.Snapshot != nil:
		hints.addf("  Bring it back: %s", p.command("restore").ID(b.Snapshot.ID).Paths(b.Path))
	case newest >= 0 && b.Origins[newest].Path == b.Path:
		id := b.Origins[newest].Work.ID()
		hints.addf("  See what %s did: %s", id, p.command("diff", "-p", "--step").ID(id).PathsAfterDashes(b.Path))
		hints.addf("  Take that back: %s", p.command("undo").ID(id).PathsAfterDashes(b.Path))
	case len(b.Origins) > 0 && b.Origins[0].Existed:
		hints.addf("  Bring back the version before: %s", p.command("restore").ID(b.Origins[0].From.ID).Paths(b.Path))
	default:
		hints.addf("  See its versions: %s", p.command("log", "-p").Paths(b.Path))
	}
	return "\n" + hints.String()
}

func (p Page) blameFailure(err error) *Failure {
	switch e := err.(type) { //nolint:errorlint // reword unwraps.
	case *history.UncoveredError:
		return failure(NotCovered, "some versions of %s are not covered (%s), so there is no telling who wrote what in them.\n  See which with: %s",
			p.path(e.Path), e.Reason, p.command("log").Paths(e.Path))
	case *history.NotTextError:
		what := "is binary"
		switch {
		case e.Entry.Kind == snap.Dir:
			what = "is a directory"
		case e.Entry.Kind == snap.Symlink:
			what = "is a symlink to " + textfmt.Quote(e.Entry.Target)
		case e.Entry.Kind != snap.File:
			what = "is a special file"
		case e.Entry.Size > merge.MaxSize:
			what = "is larger than " + textfmt.Size(merge.MaxSize)
		}
		return failure(Failed, "%s %s, so blame cannot tell of its lines.\n  See the steps that changed it with: %s", p.path(e.Path), what, p.command("log").Paths(e.Path))
	}
	return nil
}
