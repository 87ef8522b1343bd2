package suggest

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestCommands(t *testing.T) {
	plain := Builder{Home: "/home/u"}
	flagged := Builder{Home: "/home/u", Flags: []string{"-C", "my dir", "--store", "../s"}}
	for _, c := range []struct{ got, want string }{
		{Builder{}.Command("status").String(), "snapguard status"},
		{plain.Command("restore").ID("kqzt").Paths("/home/u", "/home/u/a b", "/srv").String(), "snapguard restore kqzt ~ ~/'a b' /srv"},
		{plain.Command("undo").PathsAfterDashes().String(), "snapguard undo"},
		{flagged.Command("restore").ID("kqzt").Paths("/srv").String(), "snapguard restore kqzt /srv -C 'my dir' --store ../s"},
		{flagged.Command("undo").PathsAfterDashes("/srv").Words("--all").String(), "snapguard undo --all -C 'my dir' --store ../s -- /srv"},
		{flagged.Wrap("claude"), "snapguard wrap -C 'my dir' --store ../s claude"},
		{Builder{Home: "/home/u", Program: "/home/u/s/bin/snapguard", Store: "/home/u/s"}.Command("diff").String(), "~/s/bin/snapguard diff --store ~/s"},
		{Builder{Flags: []string{"--store", "/typed"}, Store: "/found"}.Command("diff").String(), "snapguard diff --store /typed"},
	} {
		if c.got != c.want {
			t.Errorf("got %s, want %s", c.got, c.want)
		}
	}
}

func TestCommandsWithOneBeginningStayApart(t *testing.T) {
	beginning := Builder{}.Command("undo", "a", "b")
	first, second := beginning.Words("--all"), beginning.Words("--force")
	got := []string{beginning.String(), first.String(), second.String()}
	want := []string{"snapguard undo a b", "snapguard undo a b --all", "snapguard undo a b --force"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAShellReadsBackEveryWord(t *testing.T) {
	const home = "/home/u"
	for _, name := range []string{"a b", "it's", "$(echo run)", "`echo run`", "*", "~", "a\nb", "\x1b[2J", "\xff", `back\slash`, "#;&|"} {
		path := home + "/" + name
		command := Builder{Home: home, Flags: []string{"-C", name}, Store: path}.Command("diff", name).Paths(path).PathsAfterDashes(path)
		shell := exec.Command("bash", "--norc", "-c", `snapguard() { printf '%s\0' "$@"; }; `+command.String())
		shell.Env = []string{"HOME=" + home}
		out, err := shell.Output()
		if err != nil {
			t.Fatalf("%s: %v", command, err)
		}
		got := strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")
		want := []string{"diff", name, path, "-C", name, "--store", path, "--", path}
		if !slices.Equal(got, want) {
			t.Errorf("%s was read as %q", command, got)
		}
	}
}
