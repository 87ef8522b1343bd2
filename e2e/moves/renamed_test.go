package moves

import (
	"testing"

	"github.com/snapguard/snapguard/internal/testing/treecmp"
)

func TestEveryCommandWorksUnderTheNewName(t *testing.T) {
	w, want := damaged(t)
	session := w.List().Sessions[0].ID
	w.Sh(`mv ~/proj ~/app`)
	app := w.In("~/app")
	app.Run("list").Says(session).Omits("~/proj")
	app.Run("status").Says("~/app").Omits("~/proj")
	app.Run("log", ".env").Says("deleted")
	app.Run("show", "start", ".env").Says("secret")
	w.In("~").Run("show", "start", "app/.env").Says("secret")
	if changes := app.Diff().Changes; len(changes) == 0 || changes[len(changes)-1].Text != app.Path(".env") {
		t.Fatalf("diff lists %+v", changes)
	}
	undoes(w, "~/app", want)
	app.Run("redo", "--yes")
	prints(app, `ls -A`, ".git src")
	app.Restore("start", "--all")
	treecmp.Check(t, want, app.Dir)
	prints(app, `ls ~`, "app")
	app.Wrap(`echo new >new`).Omits("moved", "deleted")
	app.Run("verify")
}

func TestWaysToMoveAProject(t *testing.T) {
	for name, c := range map[string]struct{ script, dir string }{
		"into new directories":   {`mkdir -p ~/a/b; mv ~/proj ~/a/b/c`, "~/a/b/c"},
		"out of home":            {`mv ~/proj ~/../app`, "~/../app"},
		"with a link left":       {`mv ~/proj ~/app; ln -s app ~/proj`, "~/app"},
		"into its own old path":  {`mv ~/proj ~/t; mkdir ~/proj; mv ~/t ~/proj/v1`, "~/proj/v1"},
		"twice":                  {`mv ~/proj ~/b; snapguard -C ~/b snapshot; mv ~/b ~/c`, "~/c"},
		"there and back":         {`mv ~/proj ~/b; snapguard -C ~/b snapshot ~; mv ~/b ~/proj`, "~/proj"},
		"in exchange":            {`mkdir ~/b; snapguard -C ~/b wrap touch x; cd; mv proj t; mv b proj; mv t b`, "~/b"},
		"where it is not sought": {`mkdir ~/.a; mv ~/proj ~/.a/b; snapguard -C ~ snapshot`, "~/.a/b"},
	} {
		t.Run(name, func(t *testing.T) {
			w, want := damaged(t)
			w.Sh(c.script)
			undoes(w, c.dir, want)
			w.In(c.dir).Run("status").Omits("mass deletion")
		})
	}
}

func TestDirectoryAboveIsMoved(t *testing.T) {
	w := begin(t, `mkdir -p ~/code/{a,b}; echo a >~/code/a/f; echo b >~/code/b/f`)
	w.In("~/code/a").Wrap(`rm f`)
	w.In("~/code/b").Wrap(`rm f`)
	w.Sh(`mv ~/code ~/src`)
	w.In("~/src/a").Run("status").Says("~/src/a", "~/src/b").Omits("~/code")
	w.In("~/src/a").Undo()
	w.In("~/src/b").Undo()
	prints(w, `cat ~/src/*/f`, "a b")
}

func TestSnapshotOfHomeShowsTheNewName(t *testing.T) {
	w := begin(t, project)
	w.Snapshot()
	w.Sh(`echo later >later`)
	want := w.Tree()
	w.In("~").Snapshot()
	w.Sh(`mv ~/proj ~/app; rm -r ~/app/src; mkdir ~/proj; echo other >~/proj/other`)
	w.In("~/app").Restore("0s-ago")
	treecmp.Check(t, want, w.Path("~/app"))
	w.In("~").Restore("0s-ago")
	prints(w, `ls -A ~/proj`, "other")
}

func TestAnotherDirectoryInheritsNothing(t *testing.T) {
	t.Run("at the old path", func(t *testing.T) {
		w, want := damaged(t)
		w.Sh(`mv ~/proj ~/app; mkdir ~/proj; echo mine >~/proj/mine`)
		hasNoSession(w, "~/proj")
		w.Try("restore", "--yes", "0s-ago").Exits(1)
		w.Wrap(`true`)
		undoes(w, "~/app", want)
		prints(w, `ls -A ~/proj`, "mine")
	})
	t.Run("with the same inode", func(t *testing.T) {
		w, _ := damaged(t)
		// Where inodes are reused, one of these soon gets the project's.
		dir := w.Sh(`inode=$(stat -c %i .); cd; rm -rf proj; mkdir new{1..100}; find ~/new* -inum $inode | grep . || echo ~/new1`)
		hasNoSession(w, dir)
	})
	t.Run("in the trash", func(t *testing.T) {
		w, _ := damaged(t)
		want := w.Tree()
		w.Wrap(`mkdir -p ~/.local/share/Trash/files; mv ~/proj ~/.local/share/Trash/files`)
		w.In("~").Run("-C", w.Work, "undo", "--yes")
		w.Check(want)
	})
}

func TestSnapshotNamedByItsIDServesAtTheOldPath(t *testing.T) {
	for name, take := range map[string]string{"of the workspace": `snapguard snapshot`, "of home": `cd; snapguard snapshot`, "of both": `snapguard wrap true`} {
		t.Run(name, func(t *testing.T) {
			w := begin(t, project)
			want := w.Tree()
			w.Sh(take)
			id := w.List("--all").Snapshots[0].ID
			w.Wrap(`true`)
			w.Sh(`cd; cp -a proj new; mv proj proj.old; mv new proj; cd proj; snapguard snapshot; rm .env`)
			w.Run("show", id, ".env").Says("secret")
			w.Run("diff", id).Says(".env").Omits("src")
			w.Sh(`echo later >~/proj.old/.env`)
			w.Run("restore", "--yes", id).Omits("damage", "proj.old")
			w.Check(want)
			prints(w, `cat ~/proj.old/.env`, "later")
		})
	}
}

func TestDirectoryMadeAnewKeepsTheHistoryOfItsPath(t *testing.T) {
	w, want := damaged(t)
	w.Sh(`cd; rm -rf proj; mkdir proj`)
	w.Restore("start")
	w.Check(want)
	w.Sh(`rm -r src; mv ~/proj ~/app`)
	w.In("~/app").Restore("start")
	treecmp.Check(t, want, w.Path("~/app"))
}

func TestExcludedPathsStayExcluded(t *testing.T) {
	w := begin(t, project+`mkdir out; echo old >out/a`)
	w.Configure(`exclude = ["/out"]`)
	w.Wrap(`rm .env`)
	w.Sh(`mv ~/proj ~/app; echo new >~/app/out/a; touch ~/app/out/b`)
	app := w.In("~/app")
	app.Try("show", "start", "out/a").Exits(1).Says("excluded")
	app.Snapshot()
	app.Restore("start", "--all")
	prints(app, `cat .env out/a; ls out`, "secret new a b")
}

func TestReadingNeedsNoWrite(t *testing.T) {
	w, _ := damaged(t)
	files := w.Store + "/sealed/store"
	const chmod = `find "$1" -name btrfs -prune -o -exec chmod "$2" {} +`
	defer w.In("~").Sh(chmod, files, "u+w")
	w.Sh(`mv ~/proj ~/app; `+chmod, files, "a-w")
	w.In("~/app").Run("show", "start", ".env").Says("secret")
	w.In("~/app").Run("undo", "--dry-run").Says(".env")
}

func TestRenameIsNoDamageInAnotherSession(t *testing.T) {
	for name, target := range map[string]string{"in home": "~/app", "out of home": "~/../app"} {
		t.Run(name, func(t *testing.T) {
			w, _ := damaged(t)
			w.Sh(`mkdir ~/other`)
			other := w.In("~/other")
			script := `touch ~/proj/x; mv ~/proj ` + target
			if name == "out of home" { // It is not sought there, but found when it is next used.
				script += `; snapguard snapshot ` + target
			}
			other.Wrap(script).Says("~/proj was moved to").Omits("deleted", "Bring it all back")
			other.Undo("--all")
			prints(other, `ls `+target+`; test ! -e ~/proj`, "src x")
			other.Run("status").Omits("mass deletion")
			w.In("~").Run("diff", "0s-ago").Omits("mass deletion", "last good")
		})
	}
}

func TestDaemonFollowsARename(t *testing.T) {
	w, _ := damaged(t)
	home := w.In("~")
	w.Sh(`mv ~/proj ~/app; echo new >~/app/new`)
	runDaemonUntilSnapshotOf(home, "~/app").Omits("mass deletion")
	home.Run("status").Omits("mass deletion", "~/proj")
}

func TestAgentRenamesItsWorkspace(t *testing.T) {
	for name, from := range map[string]string{"undo in the new place": "~/app", "undo in the old place": "~/proj"} {
		t.Run(name, func(t *testing.T) {
			w := begin(t, project)
			want := w.Tree()
			const advice = "mv -T ~/app ~/proj"
			w.Wrap(`rm .env; mv ~/proj ~/app; echo new >new`).Says(advice).Omits("Bring it all back")
			home := w.In("~")
			home.Run("-C", w.Path(from), "undo", "--yes", "--all").Says(advice)
			treecmp.Check(t, want, w.Path("~/app"))
			home.Sh(advice)
			w.Run("undo", "--yes").Says("Nothing to do").Omits("was moved")
			w.Run("redo", "--yes")
			prints(w, `ls -A`, ".git new src")
		})
	}
}

func TestCheckpointsFollowTheWorkspace(t *testing.T) {
	w := begin(t, project)
	want := w.Tree()
	// A wrap inside a session takes a checkpoint.
	w.Wrap(`rm .env; snapguard wrap true; mv ~/proj ~/../app; echo new >new; snapguard wrap true; rm src/f1`).Says("was moved to")
	app := w.In("~/../app")
	if list := app.List(); len(list.Sessions) != 1 || len(list.Snapshots) != 4 {
		t.Fatalf("want one session of four snapshots, got %+v", list)
	}
	undoes(w, app.Dir, want)
}

func TestAgentPutsAnotherDirectoryInItsWorkspacesPlace(t *testing.T) {
	w := begin(t, project)
	want := w.Tree()
	w.Wrap(`cd; mv proj old; mkdir proj; echo new >proj/new`)
	hasNoSession(w, "~/old")
	undoes(w, "~/proj", want)
}

func TestLinkToTheWorkspaceComesBack(t *testing.T) {
	for name, from := range map[string]string{"undo in the new directory": "~/link", "undo in the workspace": "~/../x"} {
		t.Run(name, func(t *testing.T) {
			w := begin(t, `mkdir ~/../x; echo a >~/../x/a; ln -s ../x ~/link`)
			w.In("~/link").Wrap(`rm a ~/link; mkdir ~/link; echo new >~/link/new`)
			w.In(from).Undo()
			prints(w, `readlink ~/link; ls ~/link/`, "../x a")
			w.In("~/link").Run("redo", "--yes")
			prints(w, `ls ~/link/`, "new")
		})
	}
}
