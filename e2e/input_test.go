package e2e

import (
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/internal/testing/world"
)

// refused requires a short message on stderr that names the cause, and the same as JSON.
func refused(w *world.World, cause string, args ...string) {
	w.T.Helper()
	refusedWith(w, 1, cause, args...)
}

// misused is refused for wrong usage.
func misused(w *world.World, cause string, args ...string) {
	w.T.Helper()
	refusedWith(w, 2, cause, args...)
}

func refusedWith(w *world.World, status int, cause string, args ...string) {
	w.T.Helper()
	r := w.Try(args...).Exits(status).Says(cause)
	if r.Stdout != "" || strings.Count(r.Stderr, "\n") > 5 {
		w.T.Errorf("want one short message on stderr, but %s", r)
	}
	r = w.Try(append([]string{args[0], "--json"}, args[1:]...)...).Exits(r.Code)
	if failure := world.Decode[world.Failure](r).Error; failure.Reason == "" || !strings.Contains(failure.Message, cause) {
		w.T.Errorf("want a reason and a message, but %s", r)
	}
}

func TestBadInputChangesNothing(t *testing.T) {
	w := begin(t, `echo a >a`)
	_, id := mark(w)
	w.Sh(`echo b >a`)
	want := w.Tree()
	misused(w, "5x-ago", "restore", "--yes", "5x-ago")
	misused(w, "25:61", "restore", "--yes", "25:61")
	misused(w, "2999", "restore", "--yes", "2999-01-01 00:00")
	refused(w, "zzzzzzzz", "restore", "--yes", "zzzzzzzz")
	refused(w, "nothing", "restore", "--yes", "@nothing")
	misused(w, "now", "restore", "--yes", "now")
	refused(w, "session", "restore", "--yes", "start")
	refused(w, "session", "undo", "--yes")
	refused(w, "typo", "restore", "--yes", id, "a", "typo")
	refused(w, "elsewhere", "restore", "--yes", id, w.Top+"/elsewhere")
	misused(w, "empty", "restore", "--yes", id, "")
	misused(w, "5m-ago", "restore", "--yes")
	misused(w, "--frobnicate", "restore", "--frobnicate", id)
	refused(w, "typo", "snapshot", "typo")
	refused(w, "typo", "snapshot", "-C", "../typo")
	refused(w, "directory", "snapshot", "a")
	misused(w, "ntfs", "snapshot", "--backend", "ntfs")
	refused(w, "zzzzzzzz", "diff", "zzzzzzzz")
	refused(w, "typo", "diff", id, "--", "typo")
	refused(w, "typo", "show", id, "typo")
	refused(w, "typo", "log", "typo")
	w.Try("restore", "--frobnicate").Exits(2)
	w.Try("frobnicate").Exits(2)
	w.Check(want)
	if n := len(w.List().Snapshots); n != 1 {
		t.Errorf("there are %d snapshots", n)
	}
}

func TestNothingRecordedYet(t *testing.T) {
	w := begin(t, ``)
	refused(w, "snapguard ", "restore", "--yes", "5m-ago")
	refused(w, "snapguard ", "diff")
	if list := w.List(); list.Snapshots == nil || list.Sessions == nil {
		t.Errorf("a list is null: %+v", list)
	}
}

func TestTopOfTheFilesystemIsNoWorkspace(t *testing.T) {
	w := begin(t, ``)
	refused(w.In("/"), "/", "snapshot")
	w.In("/").Try("wrap", "touch", w.Path("ran")).Exits(125)
	holds(w, "ran", "")
}

func TestStoreThatCannotBeWritten(t *testing.T) {
	w := begin(t, `touch ~/file; mkdir -m 555 ~/closed`)
	stores := []string{"~/file", "~/file/store"}
	if !testenv.Privileged() {
		stores = append(stores, "~/closed/store")
	}
	for _, store := range stores {
		refused(w, strings.TrimPrefix(store, "~"), "snapshot", "--store", w.Path(store))
		w.Try("wrap", "--store", w.Path(store), "touch", "ran").Exits(125)
	}
	holds(w, "ran", "")
}

func TestStoreOfANewerFormat(t *testing.T) {
	w := begin(t, `echo a >a`)
	_, id := mark(w)
	w.Sh(`rm a; chmod -R u+rwx "$1" || true; sed -i s/1/9/ "$(find "$1" -name format)"`, w.Store)
	refused(w, "newer", "restore", "--yes", id)
	refused(w, "newer", "snapshot")
	refused(w, "newer", "prune", "--yes")
	holds(w, "a", "")
	w.Sh(`chmod -R u+rwx "$1" || true; sed -i s/9/1/ "$(find "$1" -name format)"`, w.Store)
	w.Restore(id)
	holds(w, "a", "a")
}

func TestBrokenConfigurationNeverBlocksARestore(t *testing.T) {
	w := begin(t, `echo a >a`)
	w.Wrap(`rm a`)
	w.Configure("exclud = [\"x\"]\n")
	refused(w, "exclud", "snapshot")
	for _, args := range [][]string{{"list"}, {"diff"}, {"log", "a"}, {"show", "start", "a"}, {"undo", "--dry-run"}, {"restore", "--yes", "start"}} {
		w.Run(args...).Says("exclud")
	}
	holds(w, "a", "a")
}

func TestAgentCannotNarrowItsOwnSession(t *testing.T) {
	w := begin(t, `mkdir src; echo a >src/a; echo 'exclude = ["*"]' | tee .snapguard.toml config.toml`)
	w.Wrap(`mkdir -p ~/.config/snapguard; cp config.toml ~/.config/snapguard/; echo b >src/a; snapguard wrap true; echo c >src/a`).Says("config")
	if got := w.Run("show", "end", "src/a").Stdout + w.Run("show", newest(w, "checkpoint").ID, "src/a").Stdout; got != "c\nb\n" {
		t.Errorf("the end and the checkpoint hold %q", got)
	}
	w.Undo()
	holds(w, "src/a", "a")
}

// everyView is each command that prints names from the last session.
var everyView = [][]string{
	{"diff"}, {"diff", "--full"}, {"diff", "--stat"}, {"list"}, {"status"}, {"undo", "--dry-run"}, {"restore", "--yes", "start"},
}

func TestNothingInAWorkspaceIsRun(t *testing.T) {
	w := begin(t, repository+`
		printf '#!/bin/sh\ntouch "$TMPDIR/ran"\n' >trap; chmod +x trap; ln -s "$PWD/trap" ../../bin/git
		for key in core.fsmonitor core.pager diff.external filter.x.clean; do git config $key "$PWD/trap"; done
		echo '* filter=x' >.gitattributes`)
	w.Wrap(`echo x >>b; rm a untracked`)
	w.Run("diff", "-p")
	for _, args := range everyView {
		w.Run(args...)
	}
	holds(w, "../../tmp/ran", "")
}

func TestTrapsInARepositoryDoNotHang(t *testing.T) {
	w := begin(t, repository)
	want := w.Tree()
	w.Wrap(`rm a untracked; for f in .gitignore .git/{HEAD,config,index,packed-refs,commondir}; do rm -f $f; mkfifo $f; done
		ln -sf /dev/zero .git/refs/heads/main; mkdir sub; mkfifo sub/.git; mkdir big; truncate -s 50G big/.git big/.gitignore`)
	for _, args := range everyView {
		w.Run(args...)
	}
	w.Check(want)
}

func TestGitPointerCannotWidenARestore(t *testing.T) {
	w := begin(t, `mkdir ~/Documents; echo old >~/Documents/f; echo "gitdir: $HOME/Documents" >.git; echo . >~/Documents/commondir`)
	_, id := mark(w)
	w.Sh(`echo new | tee ~/Documents/{f,g} a`)
	want := treecmp.Read(t, w.Path("~/Documents"))
	w.Restore(id)
	treecmp.Check(t, want, w.Path("~/Documents"))
}

func TestControlBytesAreQuoted(t *testing.T) {
	w := begin(t, `echo a >$'gone\e[2J'; mkdir $'dir\e[2J'`)
	raw := []string{"\x1b", "\a", "\r", "\xff", "\u009b", "\u202e"}
	w.Snapshot("-m", "label\x1b[2J")
	w.Wrap("rm gone*; touch 'new\x1b]0;x\a' 'cr\r' '\xff' '\u009b2J' '\u202etxt'; ln -s '\x1b[2J' link; cd dir*; touch {1..30} .env").Omits(raw...)
	w.Run("log", "gone\x1b[2J").Omits(raw...)
	w.Try("show", "start", "typo\x1b[2J").Exits(1).Omits(raw...)
	for _, args := range everyView {
		w.Run(args...).Omits(raw...)
	}
}

func TestPatchAppliesWithGit(t *testing.T) {
	w := begin(t, `mkdir d; seq 50 >d/edited; echo a >gone; echo a >run; printf x >'no newline'; seq 9 >moved; ln -s a link; : >empty; cp -a . ~/copy`)
	w.Wrap(`sed -i s/25/x/ d/edited; rm gone empty; chmod +x run; printf y >>'no newline'; mv moved d/; ln -sfn b link
		echo new >$'new\t中文'; printf 'a\r\n' >crlf; : >blank`)
	w.In("d").Sh(`snapguard diff -p >"$TMPDIR/patch"; cd ~/copy; git apply "$TMPDIR/patch"`)
	if left := treecmp.Changes(w.Tree(), treecmp.Read(t, w.Path("~/copy"))); len(left) > 0 {
		t.Errorf("the patch left %q:\n%s", left, w.Read("../../tmp/patch"))
	}
}
