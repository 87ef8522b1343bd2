package review

import (
	"strings"
	"testing"
)

func TestFindWhatAnEarlierSessionLost(t *testing.T) {
	w := session(t, files+"; seq 100 >src/Invoice; echo the total >>src/Invoice", "rm src/Invoice")
	w.Wrap("echo two >a")
	s := open(t, w, "")
	s.sees("+two")
	s.press("F t o t a l Enter").sees("1 line for total, 1 gone", "src/Invoice:101: the total")
	s.press("Enter").sees("~/proj/src/Invoice in snapshot", "> 101 the total")
	s.press("F ( Enter").sees("missing closing")
	s.press("Left Left Left").sees("+two")

	s.press("F h u n t e r Enter")
	if shown := s.sees(".env:1:", "Press s"); strings.Contains(shown, "hunter2") {
		t.Errorf("a secret is shown:\n%s", shown)
	}
	s.press("Enter").sees("It may hold a secret")
	s.press("s").sees("1 KEY=hunter2")
	s.press("Left").sees(".env:1: KEY=hunter2")

	s.press("f i n v o Enter").sees("1 path", "deleted", "~/proj/src/Invoice")
	s.press("r").sees("Invoice", "Go ahead?")
	s.press("y Enter").sees("ended with 0")
	if got := w.Read("src/Invoice"); !strings.HasSuffix(got, "100\nthe total\n") || w.Read("a") != "two\n" {
		t.Errorf("it brought back %q", got)
	}
}

func TestBrowseTheFilesBeforeAStep(t *testing.T) {
	s := open(t, session(t, files, "rm -r src"), "")
	s.sees("deleted", "src/")
	s.press("BTab Space b").sees("~/proj in snapshot", ".git/", "deleted", "src/")
	s.press("G Enter").sees("~/proj/src in snapshot", "main")
	s.press("Enter").sees("~/proj/src/main in snapshot", "1 main")
	s.press("r").sees("Some changes are marked")
	s.press("q").sees("ended with 0")
}
