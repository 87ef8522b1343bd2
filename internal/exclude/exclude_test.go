package exclude

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

// leftOut asks about each directory on the way to a path, as a walk does. A
// path that ends in a slash is a directory.
func leftOut(m *Matcher, path string) bool {
	at, names := m.root, snap.Steps(m.root, path)
	for i, name := range names {
		if at = snap.Join(at, name); m.Excluded(at, i < len(names)-1 || strings.HasSuffix(path, "/")) {
			return true
		}
	}
	return false
}

func compile(t testing.TB, rules snap.Rules) *Matcher {
	t.Helper()
	m, err := Compile(rules)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func home(patterns ...string) snap.Rules {
	return snap.Rules{Root: "/h", Home: "/h", InHome: true, HomeExclude: patterns}
}

func TestExcluded(t *testing.T) {
	withWorkspaces := home("*.log", "data/")
	withWorkspaces.Workspaces, withWorkspaces.Exclude = []string{"/h", "/h/proj", "/h/.cache/w/x"}, []string{"/build", "~/Videos"}
	for name, c := range map[string]struct {
		rules   snap.Rules
		out, in string
	}{
		"built in": {home(),
			"/h/.cache/ /h/.cargo/registry/ /h/go/pkg/mod/x /h/.var/app/a.b/cache/ /h/.local/share/Trash/files/a",
			"/h/.cache /h/a/.cache/ /h/.cargo/config.toml /h/.cargo/credentials.toml /h/.npmrc /h/.m2/settings.xml " +
				"/h/.gradle/gradle.properties /h/.docker/config.json /h/go/src/a.go /h/.ssh/id /h/.codex/auth.json /h/p/node_modules/a"},
		"not in a workspace": {snap.Rules{Root: "/h/proj", Home: "/h", HomeExclude: []string{"*.log"}},
			"", "/h/proj/.cache/ /h/proj/a.log"},
		"taken back whole": {home("!~/.cache"), "/h/.npm/_cacache/", "/h/.cache/a/b"},
		"taken back in part": {home("*.log", "!~/.cache/a/keep", "!/.cargo/registry/*/src/"),
			"/h/.cache/b/ /h/.cache/f /h/.cache/a/other /h/.cache/a/keep/x.log /h/.cargo/registry/i/cache/ /h/.cargo/registry/f",
			"/h/.cache/a/keep /h/.cache/a/keep/deep/f /h/.cargo/registry/i/src/f"},
		"taken back at any depth":   {home("!~/.cache/**/token"), "/h/.cache/a/b/c", "/h/.cache/a/b/token /h/.cache/token"},
		"a name takes nothing back": {home("!keep"), "/h/.cache/keep", "/h/keep"},
		"the last pattern wins":     {home("!~/a/keep", "~/a"), "/h/a/keep", ""},
		"home spelt out":            {home("/h/a", "$HOME/b/", "./c"), "/h/a /h/b/ /h/c", "/h/x/a /h/b /h/x/c"},
		"workspaces in home": {withWorkspaces,
			"/h/a.log /h/data/ /h/build /h/proj/build /h/Videos/ /h/.cache/w/y /h/.cache/z",
			"/h/proj/a.log /h/proj/data/f /h/proj/sub/build /h/other/build /h/proj/Videos /h/.cache/w/x/a.log"},
		"never the root": {snap.Rules{Root: "/h/build", Exclude: []string{"build", "~/build"}, Home: "/h"}, "/h/build/build", "/h/build/a"},
	} {
		m := compile(t, c.rules)
		for want, paths := range map[bool]string{true: c.out, false: c.in} {
			for path := range strings.FieldsSeq(paths) {
				if leftOut(m, path) != want {
					t.Errorf("%s: %s is left out: %v", name, path, !want)
				}
			}
		}
	}
}

func TestCacheDir(t *testing.T) {
	rules := home("!~/a", "!~/b/target/keep")
	rules.Workspaces = []string{"/h/proj", "/h/c/proj"}
	m := compile(t, rules)
	for dir, want := range map[string]bool{
		"/h": false, "/h/x/target": true, "/h/a": false, "/h/a/target": false, "/h/b/target": false,
		"/h/proj/target": false, "/h/c": false, "/h/c/target": true,
	} {
		if m.CacheDir(dir) != want {
			t.Errorf("CacheDir(%s) = %v", dir, !want)
		}
	}
	if compile(t, home("!CACHEDIR.TAG")).CacheDir("/h/x") || compile(t, snap.Rules{Root: "/w"}).CacheDir("/w/x") {
		t.Error("the tag counts where it was taken back, or outside home")
	}
}

func TestBadPatterns(t *testing.T) {
	for _, text := range []string{"[a", `a\`, "../a", "!", "/", "~", "~/", ".", "*x[", "[]"} {
		if CheckPattern(text) == nil {
			t.Errorf("%q was accepted", text)
		}
		if _, err := Compile(home(text)); err == nil {
			t.Errorf("%q was compiled", text)
		}
	}
}

func TestAgreesWithGit(t *testing.T) {
	testenv.NeedPrograms(t, "git")
	dir := t.TempDir()
	git := func(args ...string) string {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Env = dir, []string{"GIT_CONFIG_NOSYSTEM=1"}
		out, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		return string(out)
	}
	git("init", "-q")
	var files []string
	for _, parent := range []string{"", "a/", "b/", "a/a/", "a/b/", "b/a/b/", "a/x.o/"} {
		for _, name := range []string{"c", "ab", "1.o", "-", "]", "#c", "c ", "!c"} {
			files = append(files, parent+name)
			path := filepath.Join(dir, parent, name)
			if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil || os.WriteFile(path, nil, 0o600) != nil {
				t.Fatal("cannot make", path)
			}
		}
	}
	names := rapid.SampledFrom([]string{
		"a", "b", "c", "*", "**", "*.o", "a*", "?", "[ab]", "[!a]", "[]-]", "[[:digit:]].o", "[a-c]*", `\#c`, "#c", `c\ `, `\!c`,
	})
	patterns := rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom([]string{"", "", "/", "!", "!/"}).Draw(t, "prefix") +
			strings.Join(rapid.SliceOfN(names, 1, 3).Draw(t, "names"), "/") +
			rapid.SampledFrom([]string{"", "", "/", " "}).Draw(t, "suffix")
	})
	for seed := range 300 {
		list := rapid.SliceOfN(patterns, 1, 4).Example(seed)
		if err := os.WriteFile(dir+"/.git/patterns", []byte(strings.Join(list, "\n")+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		kept := strings.Split(git("ls-files", "-oz", "-X", ".git/patterns"), "\x00")
		m := compile(t, snap.Rules{Root: "/w", Exclude: list})
		for _, file := range files {
			if got := leftOut(m, "/w/"+file); got == slices.Contains(kept, file) {
				t.Fatalf("%q leave out %q: %v, unlike git", list, file, got)
			}
		}
	}
}

func TestOwner(t *testing.T) {
	env := map[string]string{"CLAUDE_CONFIG_DIR": "/h/cc/", "CODEX_HOME": "~/cx", "GEMINI_CLI_HOME": "/h/g", "ZDOTDIR": "relative"}
	state := NewAppState("/h", func(name string) string { return env[name] }, agents.Footprints())
	for want, paths := range map[Owner]string{
		{Name: "Claude Code"}:   "/h/.claude/projects /h/.claude/projects/a/b.jsonl /h/cc/history.jsonl /h/.claude/plugins/store/a /h/.claude.json /h/cc/.claude.json",
		{Name: "Codex"}:         "/h/.codex/state_5.sqlite-wal /h/cx/sessions/a",
		{Name: "Gemini CLI"}:    "/h/.gemini/tmp/a /h/g/.gemini/state.json",
		{Name: "opencode"}:      "/h/.local/state/opencode/a /h/proj/.git/opencode",
		{Name: "shell history"}: "/h/.bash_history /h/.local/share/fish/fish_history",
		{"Firefox", true}:       "/h/.mozilla/firefox/a.default/places.sqlite",
		{"Chrome", true}:        "/h/.config/google-chrome-beta/Default",
		{}: "/ /h /h/.claude /h/.claude/settings.json /h/.claude/CLAUDE.md /h/.claude/plugins/cache/a /h/.claude/projects2 /h/cx/config.toml " +
			"/h/.codex/hooks.json /h/.gemini/settings.json /h/.config/opencode/a /h/proj/.bash_history /h/.bashrc",
	} {
		for path := range strings.FieldsSeq(paths) {
			if got, ok := state.Owner(path); got != want || ok != (want != Owner{}) {
				t.Errorf("Owner(%s) = %v, %v; want %v", path, got, ok, want)
			}
		}
	}
}

func FuzzPattern(f *testing.F) {
	for _, text := range []string{"!~/.cache/**/a", "[!a-]*/", `a\ `, "/**", "[[:alpha:]]"} {
		f.Add(text, ".cache/b/a")
	}
	f.Fuzz(func(t *testing.T, text, path string) {
		m, err := Compile(home(text))
		if err != nil {
			return
		}
		path = filepath.Join("/h", filepath.Join("/", path))
		m.CacheDir(path)
		if strings.HasPrefix(text, "!") && leftOut(m, path) && !leftOut(compile(t, home()), path) {
			t.Errorf("%q leaves out %q", text, path)
		}
	})
}

func BenchmarkExcludedInHome(b *testing.B) {
	m := compile(b, home())
	var paths []string
	for i := range 1000 {
		paths = append(paths, fmt.Sprintf("/h/src/project/internal/file%d.go", i))
	}
	for i := 0; b.Loop(); i++ {
		m.Excluded(paths[i%len(paths)], false)
	}
}
