package blame

import (
	"strings"
	"testing"
	"time"
)

func TestTheEndsOfStepsAndSessions(t *testing.T) {
	w := begin(t, `echo 0 >f; mkdir ~/other`)
	first := w.RunAgent("echo 1 >f", "echo 2 >f")
	w.Sh(`echo 3 >f`)
	second := w.RunAgent("echo 4 >f")
	w.Sh(`echo 5 >f`)
	labelled := w.Snapshot("-m", "friday")
	w.Sh(`echo 6 >f`)
	w.Restore(first.ID+":end", "f") // Neither its safety snapshot nor another project's is the latest.
	w.In("~/other").Snapshot()
	for when, want := range map[string]string{
		first.ID + ":start": "0", first.ID + ":end": "2", strings.ToUpper(second.ID + ":end"): "4",
		first.Steps[0].ID + ":start": "0", first.Steps[0].ID + ":end": "1", first.Steps[1].ID + ":start": "1", first.Steps[1].ID + ":end": "2",
		"latest": "5", "today": "5", "@friday": "5",
	} {
		if got := w.Run("show", when, "f").Stdout; got != want+"\n" {
			t.Errorf("at %s f is %q, want %s", when, got, want)
		}
	}
	if d := w.Diff(first.ID + ":start"); d.From != first.Start || d.To != "now" {
		t.Errorf("one end of a session is compared with now, not %+v", d)
	}
	w.Run("diff", first.ID, second.ID).Says("starts", "snapguard diff "+first.ID+":end "+second.ID+":end")
	w.Run("diff", "--json", first.ID, second.ID).Says("starts")
	w.Run("diff", "-p", first.ID+":end", second.ID+":end").Says("-2\n+4").Omits("starts")
	w.Try("show", labelled.ID+":end", "f").Exits(1).Says("no step")
	w.Try("undo", "--yes", first.ID+":end").Exits(2)
	w.Try("show", "last week", "f").Exits(1).Says("as old as")
	w.Run("__complete", "show", first.ID+":").Says(first.ID+":start", first.ID+":end")

	before := len(w.List().Snapshots)
	w.Run("delete", "--yes", second.ID+":end")
	if after := len(w.List().Snapshots); after != before-1 {
		t.Errorf("deleting a session's end left %d of %d snapshots", after, before)
	}
	w.Try("show", second.ID+":end", "f").Exits(1).Says("has no end")
}

func TestADayStandsForItsLastSnapshot(t *testing.T) {
	w := begin(t, `echo 0 >f`)
	w.Snapshot()
	w.Sh(`echo 1 >f`)
	taken := w.Snapshot().Time.UTC()
	for _, layout := range []string{time.DateOnly, "Monday", "Jan 2", "Jan 2 15:04:05"} {
		if got := w.Run("show", taken.Format(layout), "f").Stdout; got != "1\n" {
			t.Errorf("at %s f is %q", taken.Format(layout), got)
		}
	}
}
