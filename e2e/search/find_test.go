package search

import (
	"fmt"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestFindGivesTheLastSnapshotThatHasEachName(t *testing.T) {
	w := begin(t, `mkdir src ~/docs; echo 1 | tee a-report src/Report.go ~/docs/REPORT.txt other`)
	home := w.Snapshot(w.Home).ID
	after(w, `echo 2 >src/Report.go`)
	last := after(w, `echo 2 >other`)
	newest := after(w, `rm src/Report.go ~/docs/REPORT.txt`)

	finds(w, words("report"), "src/Report.go "+last+" true", "~/docs/REPORT.txt "+home+" true", "a-report "+newest+" false")
	finds(w.In("/"), words("--deleted", "*.GO"), "src/Report.go "+last+" true")
	finds(w, words("~/docs/*"), "~/docs/REPORT.txt "+home+" true")
	finds(w, words("nothing"))

	// Deleted is against the disk, not against the newest snapshot.
	w.Sh(`rm a-report; echo 3 >src/Report.go`)
	finds(w, words("--deleted"), "a-report "+newest+" true", "~/docs/REPORT.txt "+home+" true")
	w.Try("log", "report.go").Exits(1).Says("snapguard log ~/proj/src/Report.go")
}

func TestWhatCannotBeLookedAtIsNotLost(t *testing.T) {
	w := begin(t, `mkdir locked; echo word | tee locked/inner shut`)
	id := w.Snapshot().ID
	w.Sh(`chmod 0 locked shut`)
	finds(w, words("inner"), "locked/inner "+id+" false")
	greps(w, words("word"), "locked/inner:1:word "+id+" false", "shut:1:word "+id+" false")
	w.Run("grep", "--gone", "word").Says("locked/inner and 1 more file cannot be read")
}

func TestSafetySnapshotsAreSearched(t *testing.T) {
	w := begin(t, `mkdir dir; echo kept >dir/kept; echo old >dir/old`)
	whole := w.Snapshot().ID
	w.Sh(`rm dir/old; echo unsaved >dir/new`)
	safety := w.Restore(whole).Safety
	finds(w, words("dir/new"), "dir/new "+safety+" true")
	finds(w, words("dir/old"), "dir/old "+whole+" false")
	greps(w, words("unsaved"), "dir/new:1:unsaved "+safety+" true")
	w.Run("ls", safety, "dir").Says("new", "there may have been more").Omits("  old")
	paste(w, w.Run("grep", "unsaved"))
	w.Sh(`grep unsaved dir/new; rm -r dir`)
	// The safety snapshot has only a part of the directory.
	finds(w, words("proj/dir"), "dir "+whole+" true")
}

func TestMovedProjectIsSearchedUnderItsNewPath(t *testing.T) {
	w := begin(t, `git init -q; echo word | tee lost stays`)
	w.Wrap(`rm lost`)
	w.In("~").Sh(`mv proj moved`)
	w = w.In("~/moved")
	w.Snapshot()
	check(w, ask(w, "find", "--deleted").Matches, func(r row) string { return short(w, r) }, words("~/moved/lost"))
	check(w, ask(w, "grep", "--gone", "word").Matches, func(r row) string { return short(w, r) }, words("~/moved/lost"))
	paste(w, w.Run("find", "lost"))
	w.Sh(`grep word lost`)
}

func TestTheLastLineBringsBackAnyName(t *testing.T) {
	const name = "-it's $(a) *\n\x1b[2J\xff"
	w := begin(t, `:`)
	w.Write(name, "word \x1b[2J\n")
	id := w.Snapshot().ID
	want := w.Read(name)
	for _, args := range [][]string{{"find", "--", "-IT'S"}, {"grep", "word"}, {"ls", id}, {"du"}} {
		w.Sh(`rm -- "$1"`, name)
		paste(w, w.Run(args...).Omits("\x1b", "\xff"))
		if w.Read(name) != want {
			t.Fatalf("%s did not bring it back", args[0])
		}
	}
	if got := ask(w, "find", "it's").Matches[0].String(); got != w.Path(name) {
		t.Fatalf("the JSON has %q", got)
	}
}

func TestLongAnswersFitAScreen(t *testing.T) {
	w := begin(t, `mkdir dir; for i in {1..40}; do echo word$i | tee file$i dir/file$i; done`)
	id := w.Snapshot().ID
	w.Sh(`rm file*`)
	for _, args := range [][]string{{"find", "file"}, {"grep", "word"}, {"ls", id}} {
		page := w.Run(args...).Says("more, which --all lists").Stdout
		if lines := strings.Count(page, "\n"); lines >= 24 {
			t.Errorf("%s takes %d lines", args[0], lines)
		}
		w.Run(append(args, "--all")...).Says("file1", "file9").Omits("more, which")
	}
	if got := ask(w, "grep", "word").Matches; len(got) != 80 || !got[39].Gone || got[40].Gone {
		t.Errorf("the JSON has %v", got)
	}
	w.Sh(`rm -r dir`)
	w.Run("find", "--deleted").Says("81 paths", "dir/  with 40 more in it")
	paste(w, w.Run("ls", id))
	w.Sh(`test -f file40 -a -f dir/file40`)
}

func TestLs(t *testing.T) {
	w := begin(t, `mkdir -p dir/sub cache; echo four >dir/file; ln -s file dir/link`)
	w.Configure(`exclude = ["cache"]`)
	id := w.Snapshot().ID
	after(w, `rm dir/file; touch dir/later`)
	entry := func(r row) string {
		return fmt.Sprint(r.Name, " ", r.Kind, r.Target, r.Reason, " ", r.Size, " ", r.Deleted)
	}
	inDir := words("file file 5 true", "link symlinkfile 0 false", "sub dir 0 false")
	check(w, ask(w, "ls", id, "dir").Entries, entry, inDir)
	check(w, ask(w.In("dir"), "ls", id).Entries, entry, inDir)
	check(w, ask(w, "ls", id, "dir/file").Entries, entry, inDir[:1])
	check(w, ask(w, "ls", id).Entries, entry, words("cache direxcluded 0 false", "dir dir 0 false"))
	w.Run("ls", "--json", id, "dir/sub").Says(`"entries":[]`)
	for path, reason := range map[string]string{"dir/later": "not-found", "cache": "not-covered", "cache/x": "not-covered", "/": "not-covered"} {
		if got := world.Decode[world.Failure](w.Try("ls", "--json", id, path).Exits(1)).Error.Reason; got != reason {
			t.Errorf("ls of %s fails with %s", path, got)
		}
	}
	w.Run("__complete", "ls", "").Says(id)
}

func TestBadRequests(t *testing.T) {
	w := begin(t, `echo word >file`)
	w.Try("find", "file").Exits(1).Says("no snapshot")
	w.Try("grep", "word").Exits(1).Says("no snapshot")
	w.Run("du", "--json").Says(`"paths":[]`)
	w.Snapshot()
	for _, args := range [][]string{{"find", "["}, {"find", "a", "b"}, {"grep"}, {"grep", "f("}, {"grep", "-i", "*"}, {"ls"}, {"ls", "25:61"}} {
		w.Try(append(args, "--json")...).Exits(2).Says(`"reason":"usage"`)
	}
	w.Try("grep", "word", "--", "file", "typo").Exits(1).Says("typo is in no snapshot")
	w.Try("grep", "word", "--", w.Top+"/tmp").Exits(1).Says("no snapshot")
}
