package agents

import (
	"regexp"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestEachCommandOfTheSkillWorks(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Run("hooks", "install", "claude", "--tell", "--yes")
	commands := regexp.MustCompile("`(snapguard [^`]+)`").FindAllStringSubmatch(w.Read("~/.claude/skills/snapguard/SKILL.md"), -1)
	if len(commands) < 10 {
		t.Fatalf("the skill has only %q", commands)
	}
	w.Write("notes", "my notes\n")
	w.Wrap(standIn + `call "rm notes"`)
	values := strings.NewReplacer("ID", string(steps(w)[0].From.ID), "PATTERN", "notes", "PATH", "notes")
	for _, command := range commands {
		repairs := strings.Contains(command[1], "--yes") && !strings.Contains(command[1], "redo")
		if repairs {
			w.Sh("rm -f notes")
		}
		w.TrySh(values.Replace(command[1])).Exits(0)
		if got := w.Sh("cat notes 2>/dev/null || true"); (got == "my notes") != repairs {
			t.Errorf("after %s the file holds %q", command[1], got)
		}
	}
}
