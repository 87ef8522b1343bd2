// Package setup tests setup and its removal, with real shells and stand-ins for the
// agents and for systemd.
package setup

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestMain(m *testing.M) { world.Main(m) }

const (
	// fakeAgent says how it was started.
	fakeAgent = `echo "agent($*) ${SNAPGUARD_SESSION:+wrapped}."`
	noSystemd = `echo 'Failed to connect to bus' >&2; exit 1`
	// fakeSystemd only keeps track. e2e/service runs the unit under the real one.
	fakeSystemd = `case $2 in restart) echo >>"$0.starts"; : >"$0.active" ;; stop) rm -f "$0.active" ;; is-active) test -e "$0.active" ;; esac`

	unit = "~/.config/systemd/user/snapguard.service"
)

// newUser has bash, Claude Code and no systemd. PATH has none of this machine's agents.
func newUser(t *testing.T) *world.World {
	t.Parallel()
	w := world.New(t)
	w.Sh(`mkdir "$1"/tools; for p in bash zsh fish sh rm ln mv cp mkdir chmod uname stat cat; do
		if found=$(command -v $p); then ln -s "$found" "$1"/tools; fi; done; mkdir -p ~/.local/share`, w.Top)
	w = w.With("SHELL=/bin/bash", "PATH="+w.Top+"/bin:"+w.Top+"/tools")
	program(w, w.Top+"/tools/claude", fakeAgent)
	program(w, w.Top+"/tools/systemctl", noSystemd)
	return w
}

// program has a shell write the script, since one that this process had open could not be run yet.
func program(w *world.World, path, script string) {
	w.Sh(`mkdir -p "${1%/*}"; printf '#!/bin/sh\n%s\n' "$2" >"$1"; chmod +x "$1"`, w.Path(path), script)
}

// dotfiles reads all of home but the store, with no times.
func dotfiles(w *world.World) treecmp.Tree {
	tree := treecmp.Read(w.T, w.Home, ".local/share")
	for path, entry := range tree {
		entry.Mtime = treecmp.Entry{}.Mtime
		tree[path] = entry
	}
	return tree
}

func interactive(w *world.World, shell, line string) world.Result {
	return w.TrySh(`exec "$1" -ic "$2"`, shell, line)
}

func TestOnePlanOneQuestionAndNothingTheSecondTime(t *testing.T) {
	w := newUser(t)
	w.Write("~/.gemini/settings.json", "{}")
	before := dotfiles(w)
	w.Run("setup", "--dry-run").Says("Claude Code", "Gemini CLI", "+  _snapguard_is_free claude", "no systemd").Omits("Codex")
	w.Try("setup").Exits(2).Says("--yes")
	treecmp.Equal(t, before, dotfiles(w))
	if w.Exists(w.Store) {
		t.Error("a store was made without consent")
	}

	w.Run("setup", "--yes").Says("Snapshots and restores work", "vault install")
	if !strings.Contains(w.Read("~/.claude/settings.json"), "--tell") || !w.Exists("~/.claude/skills/snapguard/SKILL.md") {
		t.Error("the hook does not tell, or the skill is missing")
	}
	after := treecmp.Read(t, w.Home, ".local/share").WithoutDirTimes()
	w.Run("setup").Says("Nothing to do")
	treecmp.Equal(t, after, treecmp.Read(t, w.Home, ".local/share").WithoutDirTimes())

	program(w, w.Top+"/tools/opencode", fakeAgent)
	type part struct{ Kind, Name, State string }
	got := world.Decode[struct{ Parts []part }](w.Run("setup", "--yes", "--json")).Parts
	want := []part{
		{"hook", "claude", "unchanged"}, {"hook", "gemini", "unchanged"}, {"hook", "opencode", "done"},
		{"shell", "bash", "done"}, {"snapshot", w.Home, "unchanged"}, {"service", "snapguard.service", "skipped"},
	}
	if !slices.Equal(got, want) {
		t.Errorf("parts: %v, want %v", got, want)
	}

	w.Run("purge", "--dry-run").Says("strand", "Claude Code", "opencode", "bash", "snapguard setup --remove")
	w.Run("setup", "--remove", "--yes").Says("The snapshots stay", "snapguard purge")
	treecmp.Equal(t, before, dotfiles(w))
	w.Run("show", "latest", w.Path("~/.gemini/settings.json")).Says("{}")
	w.Run("purge", "--dry-run").Omits("strand")
}

func TestEachShell(t *testing.T) {
	for _, c := range []struct{ shell, env, file, own, complete string }{
		{"bash", "A=1", "~/.bashrc", `claude() { command claude own "$@"; }`,
			`COMP_WORDS=(snapguard setu) COMP_CWORD=1 COMP_LINE='snapguard setu' COMP_POINT=14; __start_snapguard; echo "${COMPREPLY[@]}"`},
		{"zsh", "ZDOTDIR=HOME/z", "~/z/.zshrc", `claude() { command claude own "$@"; }`, `[[ $_comps[snapguard] == _snapguard ]] && echo setup`},
		{"fish", "XDG_CONFIG_HOME=HOME/c", "~/c/fish/config.fish", `function claude; command claude own $argv; end`, `complete -C 'snapguard setu'`},
	} {
		t.Run(c.shell, func(t *testing.T) {
			testenv.NeedPrograms(t, c.shell)
			w := newUser(t)
			w = w.With("SHELL=/bin/"+c.shell, strings.Replace(c.env, "=HOME", "="+w.Home, 1))
			// Without this directory, fish starts to make completions in the background.
			w.Sh(`mkdir -p ~/.local/share/fish/generated_completions ~/.cache/fish/generated_completions`)
			w.Run("setup", "--yes")
			interactive(w, c.shell, "claude 'a b'; "+c.complete).Says("a b) wrapped.", "setup")

			moved := w.Top + "/it's $here/snapguard"
			w.Sh(`mkdir "${1%/*}"; cp "$2" "$1"; "$1" setup --yes`, moved, world.Binary())
			interactive(w, c.shell, "claude").Says("wrapped.")
			testenv.Must(t, os.Remove(moved))
			interactive(w, c.shell, "claude x").Exits(0).Says("agent(x) .").Omits("snapguard")

			w.Run("setup", "--remove", "--yes")
			w.Write(c.file, c.own)
			w.Run("setup", "--yes")
			interactive(w, c.shell, "claude x").Exits(0).Says("agent(own x)")
		})
	}
}

func TestTheUsersAliasesKeepWorking(t *testing.T) {
	for _, shell := range []string{"bash", "zsh"} {
		t.Run(shell, func(t *testing.T) {
			testenv.NeedPrograms(t, shell)
			w := newUser(t).With("SHELL=" + shell)
			file := map[string]string{"bash": "~/.bashrc", "zsh": "~/z/.zshrc"}[shell]
			w.Write("~/.zshenv", "ZDOTDIR=~/z; echo noise")
			program(w, "~/.claude/local/claude", `echo "local($*) ${SNAPGUARD_SESSION:+wrapped}."`)
			program(w, w.Top+"/tools/gemini", `echo "gemini($KEY)"`)
			w.Write(file, "alias claude='~/.claude/local/claude --own'\nalias gemini='KEY=a/gemini gemini'\n")
			w.Run("setup", "--yes")
			interactive(w, shell, ". "+file+"; eval claude x; gemini").Exits(0).Says("local(--own x) wrapped.", "gemini(a/gemini)")
		})
	}
}

func TestALoginShellThatMissesTheAliasesIsToldOf(t *testing.T) {
	w := newUser(t)
	w.Write("~/.bash_profile", "export A=1\n")
	w.Write("~/.profile", ". ~/.bashrc\n")
	w.Run("setup", "--yes").Says("add this line to ~/.bash_profile").Omits("each new shell")
	w.Write("~/.bash_profile", ". ~/.profile\n")
	w.Sh("rm ~/.bashrc")
	w.Run("setup", "--yes").Says("each new shell")
}

func TestAFailingPartStopsNoOther(t *testing.T) {
	w := newUser(t)
	w.Write("~/.claude/settings.json", `{"model": `)
	w.Write("~/.bashrc", "true\n")
	w.Sh(`chmod 444 ~/.bashrc; mkdir ~/.gemini`)
	before := dotfiles(w)
	w.Try("setup", "--yes").Exits(1).Says("not JSON", "read-only", "NOT done: Claude Code, bash")
	w.Run("show", "latest", w.Path("~/.gemini/extensions/snapguard/gemini-extension.json"))
	w.Run("setup", "--remove", "--yes")
	treecmp.Equal(t, before, dotfiles(w))
}

func TestAFailedRemovalCanBeFinishedEvenAfterAPurge(t *testing.T) {
	w := newUser(t)
	w.Write("~/.bashrc", "true")
	before := dotfiles(w)
	w.With("CLAUDE_CONFIG_DIR="+w.Home+"/elsewhere").Run("setup", "--yes")
	w.Sh(`chmod u-w ~/.bashrc`)
	w.Try("setup", "--remove", "--yes").Exits(1).Says("read-only")
	w.Run("purge", "--yes")
	w.Sh(`chmod u+w ~/.bashrc`)
	w.Run("setup", "--remove", "--yes").Omits("snapshots stay")
	treecmp.Equal(t, before, dotfiles(w))
}

func TestLaterEditsAreKept(t *testing.T) {
	w := newUser(t)
	w.Write("~/.bashrc", "first")
	w.Run("setup", "--yes")
	w.Write("~/.bashrc", strings.Replace(w.Read("~/.bashrc"), "# <<<", "inside\n# <<<", 1)+"last\n")
	w.Write("~/.claude/settings.json", strings.Replace(w.Read("~/.claude/settings.json"), "{", `{"model": "m",`, 1))
	w.Run("setup", "--remove", "--yes")
	if got := w.Read("~/.bashrc"); got != "first\ninside\nlast\n" {
		t.Errorf(".bashrc is %q", got)
	}
	if got := w.Read("~/.claude/settings.json"); !strings.Contains(got, `"model": "m"`) || strings.Contains(got, "hooks") {
		t.Errorf("the settings are %q", got)
	}
}

func TestWhatTheUserHadInstalledStays(t *testing.T) {
	w := newUser(t)
	program(w, w.Top+"/tools/systemctl", fakeSystemd)
	w.Run("hooks", "install", "claude", "--yes")
	w.Run("service", "install", "--listen", "127.0.0.1:1")
	before := dotfiles(w)
	w.Run("setup", "--yes").Says("left as it is")
	w.Run("setup", "--remove", "--yes").Says("snapguard hooks uninstall claude", "snapguard service uninstall")
	treecmp.Equal(t, before, dotfiles(w))
	w.Run("purge", "--dry-run").Says("snapguard hooks uninstall claude && snapguard service uninstall")
	w.Run("snapshot", "--store", w.Top+"/other")
	w.Run("purge", "--dry-run", "--store", w.Top+"/other").Omits("strand")
}

func TestTheServiceIsStartedOnceRenewedAndRemoved(t *testing.T) {
	w := newUser(t)
	systemctl := w.Top + "/tools/systemctl"
	program(w, systemctl, fakeSystemd)
	before := dotfiles(w)
	w.Run("setup", "--yes")
	w.Run("setup").Says("Nothing to do")
	w.Sh(`cp "$1" "$2"; echo newer >>"$2"; "$2" setup --yes`, world.Binary(), w.Top+"/newer")
	if starts := w.Read(systemctl + ".starts"); starts != "\n\n" || !strings.Contains(w.Read(unit), " daemon --store "+w.Store) {
		t.Errorf("%d starts, of this unit:\n%s", len(starts), w.Read(unit))
	}
	w.Run("setup", "--remove", "--yes")
	treecmp.Equal(t, before, dotfiles(w))
	if w.Exists(systemctl + ".active") {
		t.Error("the service was not stopped")
	}
}
