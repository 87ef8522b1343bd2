package allclear

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
)

func TestAProcessThatOutlivesTheSession(t *testing.T) {
	for name, launcher := range map[string]string{"plain": "", "setsid": "setsid", "no environment": "env -i"} {
		t.Run(name, func(t *testing.T) {
			w := begin(t, `mkdir docs ~/Documents; echo x | tee docs/{1,2} ~/Documents/3 ~/Documents/4; mkfifo ../../{up,go,done}`)
			const later = `echo >../../up; read <../../go; rm docs/* ../Documents/3; echo y >../Documents/4; echo >../../done`
			w.Wrap(launcher+` /bin/bash -c '`+later+`' >/dev/null 2>&1 & read <../../up`).Omits(allClears...).Says("still running", "bash")
			if launcher != "env -i" {
				w.Run("diff").Omits(allClears...).Says("still running")
			}
			w.Sh(`echo >../../go; read <../../done`)
			diff := w.Run("diff").Omits(allClears...).Says("Gone since the session ended: 3 files", "docs/1")
			undo := w.Run("undo", "--yes").Omits(allClears...).Says("Gone since the session ended: 3 files")
			if v := verdictOf(w.Run("diff", "--json")); !v.GoneSince.Has(w.Path("docs/2")) {
				t.Fatalf("got %+v", v)
			}
			follow(w, diff, "Bring that back with")
			follow(w, undo, "Go back with")
			for _, path := range []string{"docs/1", "docs/2", "~/Documents/3", "~/Documents/4"} {
				holds(w, path, "x\n")
			}
			w.Run("diff").Omits("since")
		})
	}
}

func TestWhatAnUndoRemovedIsNotGone(t *testing.T) {
	w := begin(t, `echo b >b`)
	w.Wrap(`echo new >new`).Omits("still running")
	w.Undo()
	w.Sh(`mv b c`)
	w.Run("diff").Omits("Gone since")
	w.Run("undo", "--yes").Says("it has been taken back already")
	w.Sh(`rm a`)
	w.Run("diff").Says("Gone since the session ended: 1 file (~/proj/a)")
}

func TestUndoListsWhatItLeaves(t *testing.T) {
	w := begin(t, `mkdir ~/.app; echo old >~/.app/rc; echo b >b`)
	w.Wrap(`echo new >~/.app/rc; echo x >~/added; rm a b`)
	w.Run("undo", "--yes", "--", "a").Says("not asked for", "~/proj/b", "~/added")
	w.Run("undo", "--yes", "--", "a").Omits(allClears...).Says("~/proj/b")
	w.Run("undo", "--yes").Says("Left as they are", "~/added, ~/.app/rc.")
	again := w.Run("undo", "--yes").Omits(allClears...)
	follow(w, again, "Take those back too with")
	holds(w, "~/.app/rc", "old\n")
	isJudged(w, "clear", "undo", "--yes")
}

func TestARestoreOfAnEmptiedHome(t *testing.T) {
	for _, files := range []int{2, 40} {
		t.Run(fmt.Sprint(files), func(t *testing.T) {
			w := begin(t, fmt.Sprintf(`for i in {1..%d}; do echo $i >~/$i; done`, files))
			w.Wrap(`rm -rf ~ 2>/dev/null || true`)
			w = w.In(w.Top)
			r := w.Run("restore", "--yes", "0s-ago", w.Home).Omits(allClears...).Says("last good")
			follow(w, r, "Go back to it with")
			holds(w, "~/2", "2\n")
		})
	}
}

func TestATimeBeforeEverySnapshot(t *testing.T) {
	w := begin(t, ``)
	w.Wrap(`rm a`)
	for _, when := range []string{"2020-01-01", "2020-01-01 12:00", "3d-ago"} {
		w.Try("restore", "--yes", when).Exits(1).Says("is as old as", "the oldest is")
		w.Try("diff", when).Exits(1).Says("is as old as")
	}
	w.Run("restore", "--yes", "5m-ago").Says("No snapshot is as old as that time")
	holds(w, "a", "a\n")
}

func TestAReinstallTellsOneStory(t *testing.T) {
	const install = `rm -rf node_modules; mkdir -p node_modules/x; for i in {1..30}; do echo $i | tee node_modules/x/$i.js; done`
	w := begin(t, install+`; mkdir src; for i in {1..24}; do echo $i >src/$i; done`)
	w.Wrap(install).Omits(allClears...).Says("Only the times of 30 files changed")
	w.Run("diff").Says("Only the times of 30 files changed")
	w.Run("undo", "--yes").Says("Only the times of 30 files go back").Omits("to reset")
	w.Wrap(`rm -r ./*`).Says("55 files gone, 25 of them your own", "55 deleted")
}

func TestAKilledWrapIsListedAsSuch(t *testing.T) {
	w := begin(t, `mkfifo ../../{up,go}`)
	wrap := w.Start(w.Command("snapguard", "wrap", "bash", "-c", `exec >/dev/null 2>&1; echo >../../up; read <../../go`))
	w.Sh(`read <../../up`)
	testenv.Must(t, wrap.Cmd.Process.Signal(syscall.SIGKILL))
	w.Sh(`echo >../../go; until snapguard list | grep -q ', end '; do sleep 0.05; done`)
	wrap.Wait()
	w.Wrap("true")
	if list := w.Run("list").Stdout; strings.Count(list, "wrap was killed") != 1 {
		t.Fatal(list)
	}
	w.Run("list", "--json").Says(`"killed":true`)
}

func TestDoctorAndStatusAgree(t *testing.T) {
	w := begin(t, `mkdir .claude .gemini ~/.claude ~/.gemini`)
	agree := func(want string, texts ...string) {
		t.Helper()
		for _, command := range []string{"status", "doctor"} {
			w.Try(command).Says(texts...)
			isJudged(w, want, command)
		}
	}
	agree("open", "NOT protected")
	w.Run("doctor").Omits("Snapshots and restores work.")
	w.Wrap(`true`)
	w.Run("hooks", "install", "--yes", "claude")
	w.Run("hooks", "install", "--yes", "gemini")
	agree("clear")
	for file, setting := range map[string]string{
		".claude/settings.local.json": `{"disableAllHooks": true}`,
		"~/.gemini/settings.json":     "\ufeff{ // Off.\r\n\"hooksConfig\": {\"enabled\": false}}",
	} {
		w.Write(file, setting)
		agree("open", file, "turns all its hooks off")
		w.Try("doctor").Exits(1)
		w.Write(file, "{}")
	}
	// A project's own setting prevails.
	w.Write("~/.gemini/settings.json", `{"hooksConfig": {"enabled": false}}`)
	w.Write(".gemini/settings.json", `{"hooksConfig": {"enabled": true}}`)
	isJudged(w, "clear", "status")
}

func TestOtherPagesClaimNoMore(t *testing.T) {
	w := begin(t, `mkdir ~/.app; echo x >x.iso`)
	w.Wrap(`rm a`)
	w.Wrap(`echo x >~/.app/rc`)
	w.Run("diff").Says("The last one that").Omits("changed nothing")
	w.Run("undo", "--yes").Says("The last one that").Omits("changed nothing")
	w.Wrap(`echo y >x.iso`)
	w.Run("diff", "-p").Says("the patch leaves out ~/proj/x.iso")
	w.Run("list").Says("1 changed and not saved")
}

func TestDamageThatWouldConflictIsListedToo(t *testing.T) {
	w := begin(t, `echo mine >~/.bashrc`)
	w.Wrap(`echo agent >~/.bashrc`)
	w.Write("~/.bashrc", "edited again\n")
	w.Run("undo", "--yes").Omits(allClears...).Says("~/.bashrc")
}
