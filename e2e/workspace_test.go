package e2e

import (
	"testing"

	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/internal/testing/world"
)

func checkWorkspace(w *world.World, want string, args ...string) {
	w.T.Helper()
	if roots := w.Snapshot(args...).Roots; len(roots) != 1 || roots[0].Path != w.Path(want) {
		w.T.Errorf("in %s the roots are %v, want %s", w.Dir, roots, want)
	}
}

func TestWhichDirectoryIsTheWorkspace(t *testing.T) {
	w := begin(t, repository+`git init -q ~; mkdir -p ~/plain/sub ~/other; git init -q src/inner`)
	checkWorkspace(w.In("src"), "~/proj")
	checkWorkspace(w.In("src/inner"), "~/proj/src/inner")
	checkWorkspace(w.In("~/plain"), "~/plain")
	checkWorkspace(w.In("~/plain/sub"), "~/plain/sub")
	checkWorkspace(w, "~/other", "-C", "../other")
	checkWorkspace(w, "~/other", "../other")
}

func TestWorkspaceIsFoundAfterGitIsGone(t *testing.T) {
	w := begin(t, repository+`git init -q ~`)
	want, _ := mark(w)
	w.Sh(`rm -rf .git a`)
	w.In("src").Restore("0s-ago")
	w.Check(want)
}

func TestHomeSnapshotDoesNotMakeHomeTheWorkspace(t *testing.T) {
	w := begin(t, `mkdir ~/fresh`)
	w.In("~").Snapshot()
	checkWorkspace(w.In("~/fresh"), "~/fresh")
}

func TestRestoreFromADeletedDirectory(t *testing.T) {
	for name, script := range map[string]string{
		"the workspace":   `rm -rf ../proj`,
		"a subdirectory":  `cd src; rm -rf ~/proj`,
		"moved away":      `mv ../proj ../moved`,
		"made anew":       `rm -rf ../proj; mkdir ~/proj`,
		"replaced by one": `rm -rf ../proj; echo file >~/proj`,
	} {
		t.Run(name, func(t *testing.T) {
			w := begin(t, repository)
			want, id := mark(w)
			w.Sh(script+`; snapguard diff "$1"; snapguard restore --yes "$1"`, id)
			w.Check(want)
		})
	}
}

func TestWorkspaceWhoseParentsAreGone(t *testing.T) {
	w := begin(t, `mkdir -p ~/src/org/app; echo a >~/src/org/app/a`).In("~/src/org/app")
	want, id := treecmp.Read(t, w.Dir), w.Snapshot().ID
	w.Sh(`rm -rf ~/src; snapguard restore --yes "$1"`, id)
	treecmp.Check(t, want, w.Dir)
}

func TestRootThatBecameASymlinkIsReplaced(t *testing.T) {
	w := begin(t, `echo mine >a; mkdir ~/victim; echo theirs | tee ~/victim/{a,b}`)
	victim := treecmp.Read(t, w.Path("~/victim"))
	want, id := mark(w)
	w.Sh(`cd; rm -r proj; ln -s victim proj; cd proj; snapguard restore --yes "$1"`, id)
	w.Check(want)
	treecmp.Check(t, victim, w.Path("~/victim"))
}

func TestWorkspaceReachedThroughASymlink(t *testing.T) {
	w := begin(t, repository+`ln -s proj ~/link`)
	linked := w.In("~/link/src")
	want, id := w.Tree(), linked.Snapshot().ID
	w.Sh(`rm a src/main.c`)
	linked.Restore(id, "main.c")
	holds(w, "src/main.c", "code", "a", "")
	linked.Restore("0s-ago")
	w.Check(want)
	w.Sh(`rm a; test -L ~/link`)
	w.Restore("0s-ago")
	w.Check(want)
}

func TestStalePWDIsNotBelieved(t *testing.T) {
	w := begin(t, `echo a >a; mkdir ~/other; echo b >~/other/b`)
	w.In("~/other").Snapshot()
	want, _ := mark(w)
	// A program that changes directory without a shell passes on its old $PWD.
	w.Sh(`rm a; echo new >~/other/new; env PWD=$HOME/other snapguard restore --yes 0s-ago`)
	w.Check(want)
	holds(w, "~/other/new", "new")
}

func TestWorkspaceWithAnOddName(t *testing.T) {
	w := begin(t, `mkdir ~/$'it\'s \xff\n*'; cd ~/it*; echo a >a`).In("~/it's \xff\n*")
	want := treecmp.Read(t, w.Dir)
	w.Wrap(`rm a`)
	w.Restore("start")
	treecmp.Check(t, want, w.Dir)
}

func TestSiblingWithALongerNameIsAnotherWorkspace(t *testing.T) {
	w := begin(t, `echo a >a; mkdir ~/proj2; echo b >~/proj2/b`)
	_, id := mark(w)
	w.Sh(`rm a`)
	w.In("~/proj2").Try("restore", "--yes", "0s-ago").Exits(1)
	w.In("~/proj2").Try("restore", "--yes", id, ".").Exits(1)
	holds(w, "a", "", "~/proj2/b", "b")
}

func TestSeveralRoots(t *testing.T) {
	w := begin(t, `mkdir ~/other; echo old | tee a ~/other/a`)
	id := w.Snapshot(".", "../other").ID
	w.Sh(`rm a ~/other/a`)
	r := w.Run("restore", "--yes", id)
	holds(w, "a", "old", "~/other/a", "")
	w.Sh(printed(r, "--all") + " --yes")
	holds(w, "~/other/a", "old")
	w.Sh(`echo new >~/other/a`)
	w.Restore(id, "--all")
	holds(w, "~/other/a", "old")
}

func TestStoreInsideTheWorkspace(t *testing.T) {
	w := begin(t, `echo a >a`)
	w = w.With("SNAPGUARD_STORE=" + w.Path("deep/store"))
	id := w.Snapshot().ID
	w.Sh(`rm a`)
	checkChanges(w, w.Diff(id), map[string]string{"a": "deleted"})
	w.Restore(w.Restore(id).Safety)
	w.Restore(id)
	holds(w, "a", "a")
}
