package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/snapguard/snapguard/internal/testing/world"
)

func checkWhen(w *world.World, when, want string, paths ...string) {
	w.T.Helper()
	args := append([]string{"restore", "--json", "--dry-run", when}, paths...)
	if got := world.Decode[world.Restore](w.Run(args...)).Source; got != want {
		w.T.Errorf("%s means %s, want %s", when, got, want)
	}
}

// between returns the time that is this share of the way from a to b.
func between(a, b world.Snapshot, share float64) string {
	return a.Time.Add(time.Duration(share * float64(b.Time.Sub(a.Time)))).Format(time.RFC3339Nano)
}

func TestTheMainJob(t *testing.T) {
	w := begin(t, repository+`mkdir public; for d in drivers/d{1..40}; do mkdir -p $d; touch $d/f{1..5}; done`)
	want := w.Tree()
	w.Wrap(`rm -rf drivers .git .env; mkdir -p public/blog; echo x >>b`).Says(".env", "snapguard undo")
	r := w.Run("diff").Says("drivers", ".git", ".env", "public/blog")
	if lines := strings.Count(r.Stdout, "\n"); lines > 24 {
		t.Errorf("%d lines do not fit a screen: %s", lines, r)
	}
	w.Run("restore", "--yes", "5m-ago").Says(newest(w, "session-start").ID)
	w.Check(want)
}

func TestFormsOfWhen(t *testing.T) {
	w := begin(t, `echo a >a`)
	labelled := w.Snapshot("-m", "Before lunch")
	w.Wrap(`echo b >a`)
	start, end := newest(w, "session-start"), newest(w, "session-end")
	w.Sh(`echo c >a`)
	later := end.Time.Add(time.Second).Truncate(time.Second)
	time.Sleep(time.Until(later))
	for when, want := range map[string]string{
		labelled.ID: labelled.ID, strings.ToUpper(end.ID): end.ID, "@before LUNCH": labelled.ID,
		"start": start.ID, "END": end.ID, "0s-ago": end.ID, "0 minutes ago": end.ID,
		later.In(time.FixedZone("", 5*3600+1800)).Format(time.RFC3339): end.ID,
		between(labelled, start, 0):                                    labelled.ID,
	} {
		checkWhen(w, when, want)
	}
	tokyo := later.In(time.FixedZone("", 9*3600))
	checkWhen(w.With("TZ=Asia/Tokyo"), tokyo.Format(time.DateTime), end.ID)
	w.With("TZ=Europe/Berlin").Try("restore", "--yes", "2025-10-26 02:30").Exits(2).Says("+02:00", "+01:00")
}

func TestTimeNearANewSessionMeansItsStart(t *testing.T) {
	w := begin(t, `echo 1 >a`)
	w.Wrap(`echo 2 >a`)
	old := newest(w, "session-end")
	w.Sh(`echo "by hand" >a`)
	want := w.Tree()
	w.Wrap(`rm a`)
	start := newest(w, "session-start")
	checkWhen(w, between(old, start, 0.1), old.ID)
	w.Run("restore", "--yes", between(old, start, 0.9)).Says(start.ID, old.ID)
	w.Check(want)
}

func TestTimeNearAManualSnapshotMeansTheOlderOne(t *testing.T) {
	w := begin(t, `echo 1 >a`)
	older := w.Snapshot()
	w.Sh(`echo 2 >a`)
	checkWhen(w, between(older, w.Snapshot(), 0.9), older.ID)
	w.Try("restore", "--yes", "2d-ago").Exits(1).Says("snapguard restore " + older.ID)
}

func TestTimeDuringALiveSessionNeverMeansALaterStart(t *testing.T) {
	w := begin(t, `echo 1 >a`)
	finish := session(w, `rm a`+pause)
	first := newest(w, "session-start")
	w.Wrap(`true`)
	checkWhen(w, between(first, newest(w, "session-start"), 0.9), first.ID)
	finish().Exits(0)
}

func TestTimeSkipsSafetySnapshotsAndOtherWorkspaces(t *testing.T) {
	w := begin(t, `echo 1 >a; mkdir ~/other`)
	_, id := mark(w)
	w.Sh(`echo 2 >a`)
	w.Restore(id)
	w.In("~/other").Snapshot()
	checkWhen(w, "0s-ago", id)
	checkWhen(w.In("/"), "0s-ago", id, w.Path("a"))
}

func TestRestoreAfterAMassDeletionNamesTheLastGoodSnapshot(t *testing.T) {
	w := begin(t, `touch f{1..30}`)
	good := w.Snapshot().ID
	w.Sh(`rm f{1..25}`)
	bad := w.Snapshot().ID
	w.Sh(`touch new`)
	w.Run("restore", "--dry-run", "0s-ago").Says(bad, good)
}
