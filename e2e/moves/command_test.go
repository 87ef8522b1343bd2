package moves

import (
	"reflect"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/world"
)

type moved struct {
	DryRun              bool `json:"dry_run"`
	Roots               []struct{ Old, New world.Path }
	Snapshots, Sessions int
}

func TestHistoryGoesToACopyAndBack(t *testing.T) {
	w, want := damaged(t)
	before := w.List()
	w.Sh(`cp -a ~/proj ~/copy`)
	plan := world.Decode[moved](w.Run("moved", "--json", "--dry-run", ".", "../copy"))
	if !plan.DryRun || plan.Sessions != 1 || plan.Snapshots != 2 || len(plan.Roots) != 1 || plan.Roots[0].New.Text != w.Path("~/copy") {
		t.Fatalf("the plan is %+v", plan)
	}
	w.Try("moved", ".", "../copy").Exits(2).Says("--yes")
	hasNoSession(w, "~/copy")

	w.Run("moved", "--yes", ".", "../copy").Says("snapguard moved ~/copy ~/proj")
	w.Run("moved", "--yes", ".", "../copy").Says("Nothing to do")
	hasNoSession(w, "~/proj")
	w.Run("moved", "--yes", "../copy", ".")
	if after := w.List(); !reflect.DeepEqual(before, after) {
		t.Fatalf("the history was %+v, and is %+v", before, after)
	}

	w.Run("moved", "--yes", ".", "../copy")
	undoes(w, "~/copy", want)
	w.In("~/copy").Restore("start", "--all")
	prints(w, `ls -A`, ".git src")
}

func TestMoveIsTakenBackThoughTheOldDirectoryIsGone(t *testing.T) {
	w, want := damaged(t)
	home := w.In("~")
	home.Sh(`rm -rf proj; mkdir wrong; snapguard moved --yes proj wrong; snapguard moved --yes wrong proj`)
	home.Run("-C", w.Work, "restore", "--yes", "start")
	w.Check(want)
}

func TestMoveToAnotherDiskIsNoMassDeletion(t *testing.T) {
	w, want := damaged(t)
	home := w.In("~")
	home.Sh(`cp -a proj ../app; rm -rf proj`)
	runDaemonUntilSnapshotOf(home, "~/proj")
	home.Snapshot()
	home.Run("status").Says("mass deletion")
	home.Run("moved", "--yes", "proj", "../app")
	home.Run("moved", "--yes", "proj", "../app").Says("Nothing to do")
	home.Run("status").Omits("mass deletion")
	w.In("~/../app").Restore("0s-ago")
	undoes(w, "~/../app", want)
}

func TestMovedAfterAPlainRename(t *testing.T) {
	w, want := damaged(t)
	w.Sh(`mv ~/proj ~/app; cd ~/app; snapguard moved --yes ~/proj .`)
	undoes(w, "~/app", want)
}

func TestSnapshotsOfTheCopyContinueTheHistory(t *testing.T) {
	w, _ := damaged(t)
	first := w.List().Sessions[0].ID
	w.Sh(`cp -a ~/proj ~/copy; snapguard -C ~/copy wrap touch new; snapguard moved --yes ~/proj ~/copy`)
	w.In("~/copy").Undo(first)
	prints(w, `ls -A ~/copy`, ".env .git new src")
}

func TestNewHome(t *testing.T) {
	w := begin(t, project+`echo notes >~/notes`)
	w = w.With("SNAPGUARD_STORE=" + w.Top + "/store")
	want := w.Tree()
	w.Wrap(`rm .env ~/notes`)
	w.Sh(`cp -a ~ ~/../new`)
	next := w.With("HOME=" + w.Top + "/new").In(w.Top + "/new/proj")
	next.Run("moved", "--yes", w.Home, w.Top+"/new")
	next.Undo("--all")
	undoes(next, next.Dir, want)
	prints(next, `cat ~/notes`, "notes")
	prints(w, `ls ~`, "proj")
}

func TestNonsenseIsRefused(t *testing.T) {
	w := begin(t, project+`mkdir ~/used ~/fresh; echo a >~/used/a`)
	used := w.In("~/used").Snapshot().ID
	w.Wrap(`rm .env`)
	before := w.List("--all")
	w.Try("moved", "--yes", ".", "../nowhere").Exits(1).Says("there is no directory ~/nowhere")
	w.Try("moved", "--yes", ".", "../used/a").Exits(1).Says("there is no directory")
	w.Try("moved", "--yes", "../typo", ".").Exits(1).Says("no snapshot of ~/typo")
	w.Try("moved", "--yes", ".", "../used").Exits(1).Says("of its own", "snapguard delete "+used)
	w.Try("moved", "--yes", ".", w.Store).Exits(1).Says("part of the store")
	for _, args := range [][]string{{".", "."}, {".", "src"}, {".", ".."}, {"."}, {"", "."}} {
		w.Try(append([]string{"moved", "--yes"}, args...)...).Exits(2)
	}
	if after := w.List("--all"); !reflect.DeepEqual(before, after) {
		t.Fatalf("the history was %+v, and is %+v", before, after)
	}
	w.Try("wrap", "snapguard", "moved", "--yes", ".", "../fresh").Exits(1).Says("still running")
}

func TestOldPathIsCompleted(t *testing.T) {
	w, _ := damaged(t)
	w.Run("__complete", "moved", "").Says(w.Work)
}

func TestRedoInACopy(t *testing.T) {
	w, _ := damaged(t)
	w.Sh(`seq 20 | tee plain merged edited gone; rm -rf .git; git init -q; git add .; git -c user.name=u -c user.email=u@x commit -qm first`)
	w.Wrap(`sed -i 2s/.*/agent/ plain merged edited; rm gone; git -c user.name=u -c user.email=u@x commit -qam agent`)
	w.Sh(`sed -i 18s/.*/mine/ merged`)
	w.Run("undo", "--yes")
	w.Sh(`sleep 0.02; cp -a ~/proj ~/copy; echo mine >~/copy/edited`)
	w.Run("moved", "--yes", ".", "../copy")
	copied := w.In("~/copy")
	copied.Try("redo", "--yes").Exits(3).Says("edited: changed again")
	prints(copied, `git log -1 --format=%s; grep -h '[a-z]' plain merged edited; test ! -e gone`, "agent agent agent mine mine")
}
