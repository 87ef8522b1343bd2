package upkeep

import (
	"fmt"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/world"
)

type status struct {
	Roots []struct {
		Path      string
		Protected bool
		Last      struct{ ID string } `json:"last_snapshot"`
		Uncovered world.Paths
		Totals    []struct {
			Reason       string
			Paths, Bytes int
		} `json:"uncovered_totals"`
		Stored  int64 `json:"stored_bytes"`
		History int64 `json:"history_bytes"`
	}
	Store struct {
		Exists, Sealed bool
		Bytes          int64
		Budget         int64 `json:"budget_bytes"`
	}
}

func TestWithNoStore(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Run("status").Says("~/proj  NOT protected", "~  NOT protected", "none yet")
	for _, command := range []string{"status", "prune", "verify", "purge"} {
		w.Run(command, "--json").Omits("null")
	}
	w.Try("pin", "start").Exits(1).Says("no snapshot")
	if w.Exists(w.Store) {
		t.Error("a store was made")
	}
}

func TestStatus(t *testing.T) {
	t.Parallel()
	w := byCopy(t)
	w.Configure("home.max_file_size = '2MiB'\nstore.max_size = '1GiB'\nroots = ['~/notes']")
	w.Sh(`cd; mkdir -p .cache notes Music/album; truncate -s 3M a; truncate -s 5M $'b\e[2J'; head -c 2M /dev/urandom > Music/album/song`)
	w.Run("snapshot", w.Home)
	w.Run("status").Says("~/proj  only as part of ~")
	snapshot(w)
	newest := snapshot(w)

	text := w.Run("status").Says(
		"~/proj  "+newest, "by copy", "too-large: 2 paths, 8.0 MiB", "(5.0 MiB), ~/a (3.0 MiB)", "~/.cache",
		"4.0 MiB of a budget of 1.0 GiB", "~/Music/album/song (2.0 MiB)", "(1.0 MiB of it history)",
	).Omits("\x1b", "! ").Stdout
	if lines := strings.Count(text, "\n"); lines > 23 {
		t.Errorf("%d lines:\n%s", lines, text)
	}

	st := world.Decode[status](w.Run("status", "--json").Omits("null"))
	work, home := st.Roots[0], st.Roots[2]
	if !work.Protected || work.Last.ID != newest || work.Stored>>20 != 1 || work.History>>20 != 1 || home.Stored>>20 != 2 ||
		fmt.Sprint(home.Totals) != "[{too-large 2 8388608} {excluded 1 0}]" || home.Uncovered.Reason(w.Path("~/a")) != "too-large" ||
		!st.Store.Sealed || st.Store.Bytes>>20 != 4 || st.Store.Budget != 1<<30 {
		t.Errorf("got %+v", st)
	}
}

func TestStatusClaimsNoProtectionThatIsGone(t *testing.T) {
	t.Parallel()
	w := byCopy(t)
	snapshot(w)
	w.Sh(`chmod 700 "$1"/sealed; rm "$1"/sealed/store/packs/*`, w.Store)
	w.Run("status").Says("cannot be read", "not sealed")
	if world.Decode[status](w.Run("status", "--json")).Roots[0].Protected {
		t.Error("the workspace is said to be protected")
	}
}

func TestVerify(t *testing.T) {
	t.Parallel()
	w := byCopy(t)
	id := snapshot(w)
	want := w.Tree()
	w.Sh(`chmod 700 "$1"/sealed; : > "$1"/sealed/store/catalog.a`, w.Store)
	w.Run("verify").Says("no data is missing", "catalog", "seal")
	w.Run("verify").Omits("catalog", "seal")

	w.Sh(`echo rotten | dd of="$(ls -S "$1"/sealed/store/packs/* | head -1)" bs=1 seek=500000 conv=notrunc`, w.Store)
	w.Try("verify").Exits(1).Says("DAMAGED", id, "~/proj/churn")
	w.Run("status").Says("The last verify found damage")
	verdict := world.Decode[struct {
		Sound   bool
		Damaged []struct{ Paths world.Paths }
	}](w.Try("verify", "--json").Exits(1))
	if verdict.Sound || len(verdict.Damaged) != 1 || !verdict.Damaged[0].Paths.Has(w.Path("churn")) {
		t.Errorf("got %+v", verdict)
	}

	w.Run("snapshot")
	w.Run("verify")
	w.Run("status").Omits("damage")
	w.Sh("rm churn")
	w.Restore(id)
	w.Check(want)
}

func TestBadConfiguration(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	id := snapshot(w)
	w.Configure("\ufeff[keep]\r\ndayly = 3\r\n")
	const problem = "line 2: unknown key keep.dayly = 3; the nearest is keep.daily"
	for _, command := range []string{"status", "prune -y", "verify", "purge -y", "pin " + id, "unpin " + id, "delete -y " + id, "snapshot"} {
		w.Try(strings.Fields(command)...).Exits(1).Says(problem)
	}
	w.Run("restore", "--yes", id).Says(problem)
	left(w, id)
}
