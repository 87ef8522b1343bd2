package agents

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var savedSettings = []string{
	"{}", "{}\n", `{"model":"opus"}`, `{ "a": 1.0, "b": "\u00e9<" }`,
	"{\n    \"z\": 1,\n    \"a\": [1,\n 2]\n}\n",
	byteOrderMark + "{\r\n\t\"model\": \"opus\"\r\n}\r\n",
	"// mine\n{\n  \"model\": \"opus\" // why\n  /* more */\n} // end",
	"{\n  \"model\": \"opus\",\n}\n",
	"{\n  // nothing yet\n}\n",
	"{\n  \"hooks\": {\n    // off for now\n  }\n}\n",
	`{"hooks":{"PreToolUse":[{"matcher":"Bash","hooks":[{"type":"command","command":"snapguard hook claude; mine"}]}]},"z":1}`,
	"{\n  \"hooks\": {\n    \"Stop\": [],\n    \"PreToolUse\": [\n      {\"hooks\": [7]} // mine\n    ]\n  },\n  \"z\": 1\n}\n",
	`{"hooks": 1, "hooks": {"Stop": []}}`,
}

func TestUninstallGivesBackEveryByte(t *testing.T) {
	claude := All[0]
	for _, before := range savedSettings {
		installed := must(claude.withHook([]byte(before), testHook))
		if n := strings.Count(string(installed), literal(claude.command(testHook))); n != len(claude.eventsOf(testHook)) {
			t.Errorf("%d hooks in %s", n, installed)
		}
		if crlf := strings.Count(string(installed), "\r\n"); crlf > 0 && crlf != strings.Count(string(installed), "\n") {
			t.Errorf("line ends are mixed in %q", installed)
		}
		moved := must(claude.withHook(installed, Hook{Binary: "/b", Store: "/s", Config: "/c"}))
		if again := must(claude.withHook(moved, testHook)); string(again) != string(installed) || string(moved) == string(installed) {
			t.Errorf("installing again turned\n%s\ninto\n%s", installed, again)
		}
		if after := must(claude.withoutHook(moved)); string(after) != before {
			t.Errorf("got back %q, want %q", after, before)
		}
	}
}

func TestInstallFollowsTheFilesLayout(t *testing.T) {
	a := &Agent{Name: "a", events: []event{{"E", Before}}, timeout: 9}
	got := must(a.withHook([]byte("{\n\t\"x\": 1 // c\n}\n"), Hook{Binary: "/b", Store: "/s"}))
	want := `{
	"x": 1, // c
	"hooks": {
		"E": [
			{
				"hooks": [
					{
						"type": "command",
						"command": "/b hook a --store /s >/dev/null 2>&1 || true",
						"timeout": 9
					}
				]
			}
		]
	}
}
`
	if string(got) != want {
		t.Errorf("got\n%s", got)
	}
}

func TestUninstallKeepsAHookAddedBesideOurs(t *testing.T) {
	ours := `{"command":` + literal(All[0].command(testHook)) + `}`
	got := must(All[0].withoutHook([]byte(`{"hooks":{"PreToolUse":[{"hooks":[` + ours + `,{"command":"mine"},` + ours + `]}]}}`)))
	if string(got) != `{"hooks":{"PreToolUse":[{"hooks":[{"command":"mine"}]}]}}` {
		t.Errorf("got %s", got)
	}
}

func FuzzSettings(f *testing.F) {
	for _, text := range append(savedSettings, "", byteOrderMark, `{"hooks":null}`, `{"hooks":{"PreToolUse":[ ]}}`) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, before string) {
		claude := All[0]
		installed, err := claude.withHook([]byte(before), testHook)
		if _, bad := parseDocument([]byte(before)); err != nil {
			if bad == nil && !strings.Contains(err.Error(), "does not begin with") {
				t.Fatal(err)
			}
			return
		}
		if again := must(claude.withHook(installed, testHook)); string(again) != string(installed) {
			t.Errorf("installing again changed %q", installed)
		}
		if strings.Contains(before, "--store") {
			return
		}
		rest := string(installed)
		for _, word := range strings.Fields(strings.ReplaceAll(before, "null", " ")) {
			for i := range len(word) {
				_, after, ok := strings.Cut(rest, word[i:i+1])
				if rest = after; !ok {
					t.Fatalf("%q lacks some of %q", installed, before)
				}
			}
		}
		if after := must(claude.withoutHook(installed)); strings.Contains(string(after), "--store") {
			t.Errorf("the hook is still in %q", after)
		}
	})
}

func scratchHome(t *testing.T) string {
	home := t.TempDir()
	t.Setenv("HOME", home)
	for _, a := range All {
		if a.home.variable != "" {
			t.Setenv(a.home.variable, "")
		}
	}
	return home
}

func apply(edits []*Edit, err error) error {
	for _, e := range edits {
		err = errors.Join(err, e.Apply())
	}
	return err
}

func TestInstallCheckUninstall(t *testing.T) {
	home := scratchHome(t)
	h := Hook{Binary: must(os.Executable()), Store: "/s"}
	for _, a := range All {
		if got := a.Check(h); got != (Status{}) {
			t.Errorf("%s at first: %+v", a.Name, got)
		}
		gone := Hook{Binary: "/gone", Store: "/s"}
		if err := apply(a.Install(gone)); err != nil || !strings.Contains(a.Check(gone).Problem, "missing") || !strings.Contains(a.Check(h).Problem, "another store") {
			t.Errorf("%s with a missing binary: %v, %+v", a.Name, err, a.Check(gone))
		}
		if err := apply(a.Install(h)); err != nil || a.Check(h) != (Status{Used: true, Installed: true, Problem: a.Advice}) {
			t.Errorf("%s installed: %v, %+v", a.Name, err, a.Check(h))
		}
		if err := apply(a.Uninstall()); err != nil || a.Check(h) != (Status{Used: true}) {
			t.Errorf("%s uninstalled: %v, %+v", a.Name, err, a.Check(h))
		}
	}
	if left := must(os.ReadDir(home + "/.gemini/extensions")); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestInstallThroughASymlink(t *testing.T) {
	dir := scratchHome(t)
	t.Setenv("CLAUDE_CONFIG_DIR", dir)
	link, target := filepath.Join(dir, "settings.json"), filepath.Join(dir, "dotfile")
	if err := os.Symlink("dotfile", link); err != nil {
		t.Fatal(err)
	}
	h := Hook{Binary: must(os.Executable()), Store: "/s"}
	if err := apply(All[0].Install(h)); err == nil {
		t.Error("a dangling link was replaced")
	}
	stale := must(All[0].Install(h))
	if err := errors.Join(os.WriteFile(target, []byte(`{"disableAllHooks":true}`), 0o600), os.Chmod(target, 0o640)); err != nil {
		t.Fatal(err)
	}
	if err := apply(stale, nil); err == nil {
		t.Error("a file that had changed was overwritten")
	}
	if err := apply(All[0].Install(h)); err != nil {
		t.Fatal(err)
	}
	if must(os.Readlink(link)) != "dotfile" || must(os.Stat(target)).Mode() != 0o640 || !strings.Contains(All[0].Check(h).Problem, "disableAllHooks") {
		t.Errorf("got mode %v, %+v", must(os.Stat(target)).Mode(), All[0].Check(h))
	}
}

func TestBadSettingsAreLeftAlone(t *testing.T) {
	dir := scratchHome(t)
	t.Setenv("CODEX_HOME", dir)
	for text, want := range map[string]string{
		"{\n\"a\" 1}": "line 2", "[]": "not a JSON object", `{"hooks":[]}`: `"hooks"`, `{"hooks":{"PreToolUse":{}}}`: `"PreToolUse"`,
		strings.Repeat(" ", maxSettings+1): "1 MiB",
	} {
		if err := os.WriteFile(dir+"/hooks.json", []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if edits, err := must(Named("codex")).Install(testHook); edits != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v", text, err)
		}
	}
}
