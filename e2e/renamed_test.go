package e2e

import (
	"slices"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/treecmp"
)

// copyAway moves the project as mv does between disks, so that its history cannot be found.
const copyAway = `cp -a ~/proj ~/app; rm -rf ~/proj`

func TestRenamedProjectIsNotRemoved(t *testing.T) {
	w := begin(t, repository)
	w.Wrap(`rm .env`)
	start := newest(w, "session-start")
	w.Sh(copyAway)
	app := w.In("~/app")
	want := treecmp.Read(t, app.Dir)
	for _, args := range [][]string{
		{"restore", "0s-ago"},
		{"restore", "0s-ago", "--force"},
		{"restore", start.ID, "--all"},
		{"restore", start.ID, "."},
		{"restore", "-C", "src", start.ID, app.Dir},
		{"undo", start.Session, "--", "."},
	} {
		app.Try(slices.Insert(args, 1, "--yes")...).Exits(1).Says("has no directory ~/app")
	}
	treecmp.Check(t, want, app.Dir)
}

func TestRemovingARenamedProjectIsNotSuggested(t *testing.T) {
	w := begin(t, repository)
	w.Wrap(`rm .env`)
	w.Sh(copyAway)
	for _, args := range [][]string{{"undo", "--yes"}, {"diff"}, {"restore", "--yes", "5d-ago"}} {
		w.In("~/app").Try(args...).Exits(1).Says("another name", "snapguard moved OLD NEW").Omits("snapguard restore", "Go back")
	}
}

func TestDirectoryThatIsNamedFromOutsideIsRemoved(t *testing.T) {
	w := begin(t, repository)
	_, id := mark(w)
	w.Sh(`mkdir new; echo new >new/f`)
	w.In("new").Try("restore", "--yes", id, ".").Exits(1)
	w.Restore(id, "new")
	holds(w, "new", "")
}

func TestSessionOutsideARepositoryHasItsOwnDirectory(t *testing.T) {
	w := begin(t, `mkdir -p ~/code/{a,b}; echo old >~/code/a/f`)
	w.In("~/code").Wrap(`true`)
	a := w.In("~/code/a")
	a.Wrap(`rm f`)
	w.Sh(`echo mine >~/code/b/new`)
	a.Restore("start")
	holds(w, "~/code/a/f", "old", "~/code/b/new", "mine")
}
