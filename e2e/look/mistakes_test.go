package look

import (
	"slices"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestMistakenCommandsPointToTheRightOne(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Run("--version").Says(w.Run("version").Stdout)
	w.Run("--version", "--json").Says(`"store_format"`)
	w.Run().Says("Start here:\n")
	w.Try("claude", "-p", "two words").Exits(2).Says("snapguard wrap claude -p 'two words'")
	w.Try("-C", ".", "aider").Exits(2).Says("snapguard wrap -C . aider")
	w.Try("rm", "file").Exits(2).Omits("wrap rm")
	for _, word := range []string{"rollback", "revert", "recover"} {
		w.Try(word).Exits(2).Says("snapguard undo")
	}
	w.Try("install").Exits(2).Says("snapguard setup\n")
	w.Try("uninstall").Exits(2).Says("snapguard setup --remove")
	w.Try("setup", "remove").Exits(2).Says("--remove")
	w.Run("help", "when").Says("5m-ago", "kqztwv:start").Omits("Unknown")
	w.Try("wrap", "rm -rf x").Exits(127).Says("one word", "snapguard wrap sh -c 'rm -rf x'")
	w.Try("wrap", "rm -rf ./a/b").Exits(127).Says("one word")
	w.Try("wrap", "A=1", "ls").Exits(127).Says("snapguard wrap env 'A=1' ls")
	w.Try("wrap", "no-such-program").Exits(127).Says("command not found")
}

func TestPathInThePlaceOfAMomentGetsTheRightForm(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Sh("mkdir src docs; echo a >src/a; echo b >notes.txt; echo c >docs/c")
	w.Wrap("rm -r notes.txt docs")
	for _, path := range []string{"notes.txt", "docs", "src", "src/a"} {
		w.Try("undo", path).Says("snapguard undo -- " + path + "\n")
		w.Try("diff", path).Says("snapguard diff -- " + path + "\n")
		w.Try("restore", path).Says("snapguard restore start " + path + "\n")
		w.Try("restore", path, "5m-ago").Says("snapguard restore 5m-ago " + path + "\n")
	}
	session := w.List().Sessions[0].ID
	w.Try("undo", session, "docs").Exits(1).Says("snapguard undo " + session + " -- docs\n")
	w.Try("undo", "qqqq").Exits(1).Omits("the path")
	if w.Exists("notes.txt") {
		t.Error("a mistaken command was carried out")
	}
}

func TestTheRightFormNamesASnapshotThatHasThePath(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Sh("echo a >kept; echo b >notes.txt")
	held := w.Snapshot().ID
	w.Sh("rm notes.txt")
	w.Snapshot()
	w.Try("restore", "kept").Says("snapguard restore latest kept\n")
	w.Try("restore", "notes.txt").Says("snapguard restore " + held + " notes.txt\n")
	w.Try("undo", "notes.txt").Says("snapguard undo -- notes.txt\n", "snapguard log notes.txt")
	w.Wrap("true")
	w.Try("restore", "notes.txt").Says("snapguard restore " + held + " notes.txt\n")
}

func TestCompletionOffersDeletedPathsAndOnlyIDsThatTheCommandTakes(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Sh(`mkdir -p docs/old; touch docs/old/plan.md notes.txt now.txt '$(boom)'`)
	pinned := w.Snapshot().ID
	w.Run("pin", pinned)
	w.Wrap(`rm -r docs notes.txt '$(boom)'`)
	all := w.List()
	session, start, end := all.Sessions[0].ID, all.Snapshots[1].ID, all.Snapshots[len(all.Snapshots)-1].ID
	offered := func(words ...string) []string {
		lines := strings.Split(w.Run(append([]string{"__completeNoDesc"}, words...)...).Stdout, "\n")
		return slices.DeleteFunc(lines, func(line string) bool { return line == "" || line[0] == ':' })
	}
	for line, want := range map[string][]string{
		"restore start no": {"notes.txt", "now.txt"},
		"log ":             {"docs/", "notes.txt", "now.txt"},
		"undo -- docs/":    {"docs/old/"},
		"log docs/old/p":   {"docs/old/plan.md"},
		"log now":          nil,
		"list ":            {session},
	} {
		if got := offered(strings.Split(line, " ")...); !slices.Equal(got, want) {
			t.Errorf("%q offers %q, want %q", line, got, want)
		}
	}
	if got := offered("undo", ""); !slices.Contains(got, session) || !slices.Contains(got, start) || slices.Contains(got, pinned) || slices.Contains(got, end) {
		t.Errorf("undo offers %q", got)
	}
	if got := offered("unpin", ""); !slices.Contains(got, pinned) || slices.Contains(got, end) {
		t.Errorf("unpin offers %q", got)
	}
	if got := offered("delete", ""); slices.Contains(got, pinned) || !slices.Contains(got, end) {
		t.Errorf("delete offers %q", got)
	}
}
