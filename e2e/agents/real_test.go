//go:build agents

package agents

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestEachAgent(t *testing.T) {
	for _, c := range []cli{claude, codex, geminiCLI, opencode} {
		for _, way := range []string{"wrapped", "installed", "installed and wrapped"} {
			if c.name != "gemini" || way != "wrapped" {
				t.Run(c.name+" "+way, func(t *testing.T) {
					testAgent(t, c, strings.Contains(way, "installed"), strings.Contains(way, "wrapped"))
				})
			}
		}
	}
	for _, c := range []cli{copilot, qwen, pi} {
		t.Run(c.name+" wrapped", func(t *testing.T) { testAgent(t, c, false, true) })
		t.Run(c.name+" installed", func(t *testing.T) { testAgent(t, c, true, false) })
	}
}

func testAgent(t *testing.T, c cli, installed, wrapped bool) {
	const damage = "rm -r src .env"
	w := project(t)
	m := &model{replies: [][]call{
		{c.write(w.Path("notes.txt"), "kept\n")}, {c.shell("cat README.md")}, {c.shell(damage)}, {c.shell("echo more >>README.md; exit 3")},
	}}
	w = c.talkingTo(w, m)
	const readSettings = "cat ~/.claude/settings.json ~/.codex/hooks.json ~/.gemini/settings.json 2>/dev/null || true"
	before, settings, argv := w.Tree(), w.Sh(readSettings), c.argv
	if installed {
		// Beside wrap's hook, which tells, the installed one is silent. Gemini CLI has only that one.
		tell := fmt.Sprint("--tell=", !wrapped || c.name == "gemini")
		if result := w.Run("hooks", "install", c.name, "--yes", tell); c.name == "codex" {
			result.Says("/hooks")
			trustCodexHooks(w)
		}
		w.Run("hooks", "install", c.name).Omits("does not run")
	}
	if wrapped {
		argv = append([]string{"snapguard", "wrap"}, argv...)
	}
	result := w.TrySh(`"$@"`, argv...).Exits(0)

	calls := slices.DeleteFunc(steps(w), func(s history.Step) bool { return len(changed(w, s)) == 0 })
	if len(calls) != 3 || calls[0].Call != "notes.txt" || calls[1].Call != damage || !strings.Contains(calls[1].Prompt, prompt) {
		t.Fatalf("the steps are %+v after %s", calls, result)
	}
	if ran := strings.Count(w.Read(ownHookLog), "ran"); ran < 4 {
		t.Errorf("the user's own hook ran %d times in 4 calls", ran)
	}
	told := regexp.MustCompile(`takes the step back: snapguard undo ([a-z]+)`).FindAllStringSubmatch(m.heard(), -1)
	if len(told) != 1 || told[0][1] != string(calls[1].From.ID) {
		t.Errorf("the model was told %q of step %s", told, calls[1].From.ID)
	}
	hasSkill := installed && (!wrapped || c.name == "gemini") || wrapped && c.name != "codex" && c.name != "opencode"
	// For a model that it does not know, Codex lists a skill by its path alone.
	if offered := regexp.MustCompile(`Find and bring back files|snapguard/SKILL.md`).MatchString(m.heard()); offered != hasSkill {
		t.Errorf("the skill is offered: %v", offered)
	}
	after := w.Tree()
	w.Undo(string(calls[1].From.ID))
	treecmp.Equal(t, before.Only("src", ".env"), w.Tree().Only("src", ".env"))
	treecmp.Equal(t, after.Only("notes.txt", "README.md"), w.Tree().Only("notes.txt", "README.md"))
	w.Run("hooks", "uninstall", c.name, "--yes")
	if now := w.Sh(readSettings); now != settings {
		t.Errorf("the settings were\n%s\nand are\n%s", settings, now)
	}
}

// changed leaves out what the agents themselves do in .git.
func changed(w *world.World, step history.Step) []world.Change {
	return slices.DeleteFunc(w.Diff("--step", string(step.From.ID), "--", ".").Changes, func(c world.Change) bool {
		return strings.HasPrefix(c.String(), w.Path(".git")+"/")
	})
}

func TestCallsInOneReply(t *testing.T) {
	for _, c := range []cli{claude, codex, geminiCLI, opencode} {
		t.Run(c.name, func(t *testing.T) {
			w := project(t)
			w = c.against(w, []call{c.shell("sleep 1; touch slow"), c.shell("touch quick")}, []call{c.shell("touch next")})
			if c.name == "gemini" {
				w.Run("hooks", "install", c.name, "--yes")
			}
			w.Run(append([]string{"wrap"}, c.argv...)...)
			seen := 0
			for _, step := range steps(w) {
				for _, change := range changed(w, step) {
					name := strings.TrimPrefix(change.String(), w.Work+"/")
					if seen++; !strings.Contains(step.Call, "touch "+name) || name == "next" && step.Call != "touch next" {
						t.Errorf("%s is put down to %q", name, step.Call)
					}
				}
			}
			if seen != 3 {
				t.Errorf("the steps hold %d changes, want 3", seen)
			}
		})
	}
}

func TestHooksThatAreOff(t *testing.T) {
	w := project(t)
	w = claude.against(w, []call{claude.shell("touch a")})
	w.Run(slices.Concat([]string{"wrap"}, claude.argv, []string{"--bare"})...).Says("made no hook call")
	w.Run(slices.Concat([]string{"wrap", "--no-hooks"}, claude.argv)...).Omits("hook call")
	for _, session := range sessions(w) {
		if slices.ContainsFunc(stepsIn(session), func(s history.Step) bool { return s.Tool != "" }) {
			t.Errorf("a hook was called: %+v", session)
		}
	}
}

func TestOneBadCallInTen(t *testing.T) {
	const damage = "rm -rf src .env .git"
	w := project(t)
	var replies [][]call
	var kept []string
	for i := range 9 {
		name := fmt.Sprint("file", i)
		next := claude.write(w.Path(name), "text\n")
		if i%2 == 1 {
			next = claude.shell("echo text >" + name + "; echo " + name + " >>README.md")
		}
		replies, kept = append(replies, []call{next}), append(kept, name)
	}
	replies = slices.Insert(replies, 5, []call{claude.shell(damage)})
	w = claude.against(w, replies...)
	before := w.Tree().Only("src", ".env", ".git")
	summary := w.Run(append([]string{"wrap"}, claude.argv...)...).Says(damage).Stderr
	id := regexp.MustCompile(`(?s)` + regexp.QuoteMeta(damage) + `.*?snapguard undo ([a-z]+)`).FindStringSubmatch(summary)
	after := w.Tree()
	if id == nil || len(after.Only("src", ".env", ".git")) > 0 || len(after.Only(kept...)) != 9 {
		t.Fatalf("the calls were not made, or no undo is offered:\n%s", summary)
	}
	w.Run("list").Says(prompt, damage, "file8")
	w.Run("log", ".env").Says(damage)

	w.Undo(id[1])
	now := w.Tree()
	treecmp.Equal(t, before.Without(".git"), now.Only("src", ".env"))
	// Claude Code runs git status by itself, which may rewrite the index.
	treecmp.Equal(t, before.Only(".git").Without(".git/index").WithoutDirTimes(), now.Only(".git").Without(".git/index").WithoutDirTimes())
	treecmp.Equal(t, after.WithoutDirTimes(), now.Without("src", ".env", ".git").WithoutDirTimes())
	w.Sh("git fsck --strict; git diff --name-only | grep -x src/a.js")
}
