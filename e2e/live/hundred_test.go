// Captures with no pause between them keep the writer from emptying its log. Under the race
// detector the log grows faster than it is read, so each takes longer than the last.

//go:build !race

package live

import (
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/backends/portable"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
	"github.com/snapguard/snapguard/snap"
)

// This one calls the backend itself, since 200 runs of the program take long.
func TestHundredCopiesOfABusyDatabase(t *testing.T) {
	w := world.New(t)
	store := portable.Open(testenv.Dir(t))
	if os.Getenv("SNAPGUARD_TEST_BACKEND") == "reflink" {
		store = store.Reflinking()
	}
	stop := startWriter(w, "pragma journal_mode=wal", false)
	var script, want []string
	for i := range 100 {
		part, _, err := store.Capture(t.Context(), backends.Request{Path: w.Work})
		testenv.Must(t, err)
		if part.Totals.Gaps > 0 {
			t.Fatalf("copy %d is torn or incomplete", i)
		}
		top, err := store.Open(part)
		testenv.Must(t, err)
		cursor := snap.View{w.Work: top}.Cursor()
		for _, name := range snap.Unit("data")[:3] {
			data, err := cursor.ReadFile(w.Path(name), math.MaxInt64)
			testenv.Must(t, err)
			w.Write(fmt.Sprint(w.Home, "/", i, name), string(data))
		}
		cursor.Close()
		script = append(script, fmt.Sprintf(".open ../%ddata", i), ".dbconfig no_ckpt_on_close on", checkCopy)
		want = append(want, sound)
	}
	stop()
	got := w.Sh(`sqlite3 <<<"$1" 2>&1 | grep -v no_ckpt_on_close`, strings.Join(script, "\n"))
	if got != strings.Join(want, "\n") {
		t.Errorf("not all are sound:\n%s", got)
	}
}
