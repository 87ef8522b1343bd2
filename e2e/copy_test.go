package e2e

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
)

func TestCopyOfALinkedWorktreeIsNotWiredToIt(t *testing.T) {
	w := begin(t, repository+`git worktree add -q ../side; git branch other`)
	side := w.In("~/side")
	side.Wrap(`echo agent >a`)
	side.Run("restore", "--yes", "end", "--to", "../copy").Says("~/copy/.git")
	holds(w, "~/copy/a", "agent")
	w.In("~/copy").TrySh(`git checkout other`).Exits(128)
	if head := side.Sh(`git symbolic-ref --short HEAD`); head != "side" {
		t.Errorf("the live worktree is on %s", head)
	}
}

func TestCopyOfARepositoryHasNoLinksToTheOriginal(t *testing.T) {
	w := begin(t, repository+`
		git worktree add -q .worktrees/task; mkdir linked; ln -s "$PWD/.git" linked/.git
		git init -q pinned; git -C pinned config core.worktree "$PWD/pinned"
		git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add "$HOME/lib" lib`)
	w.Restore(w.Snapshot().ID, "--to", "../copy")
	copied := w.In("~/copy")
	holds(copied, ".worktrees/task/.git", "", ".git/worktrees/task", "", "linked/.git", "", "pinned/.git/config", "")
	if got := copied.Sh(`git -C lib rev-parse --absolute-git-dir`); got != copied.Path(".git/modules/lib") {
		t.Errorf("the submodule's repository is %s", got)
	}
}

func TestCopyIsWrittenWhileTheCatalogIsLocked(t *testing.T) {
	w := begin(t, repository+`chmod 555 src; mkdir ~/empty`)
	want, id := mark(w)
	lock := must[*os.File](t)(os.Open(w.Sh(`echo "$1"/sealed/store/catalog.lock`, w.Store)))
	defer lock.Close()
	testenv.Must(t, unix.Flock(int(lock.Fd()), unix.LOCK_EX))
	for _, dir := range []string{"~/new", "~/empty"} {
		w.Restore(id, "--to", w.Path(dir))
		treecmp.Check(t, want, w.Path(dir))
	}
}

func TestCopyIsWrittenFromAReadOnlyStore(t *testing.T) {
	w := begin(t, repository).With("SNAPGUARD_BACKEND=copy")
	want := w.Tree()
	w.Run("snapshot")
	w.Sh(`chmod -R a-w "$1/sealed/store"`, w.Store)
	w.Restore("0s-ago", "--to", "../copy")
	treecmp.Check(t, want, w.Path("~/copy"))
	if testenv.Privileged() {
		return // Modes do not keep root from saving what it replaces.
	}
	w.Sh(`echo mine >~/copy/a`)
	w.Try("restore", "--yes", "0s-ago", "--to", "../copy").Exits(1).Says("cannot write to the store")
	holds(w, "~/copy/a", "mine")
}
