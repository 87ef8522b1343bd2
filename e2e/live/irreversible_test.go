package live

import (
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/world"
)

// agent gives a script `call TEXT [COMMAND]`, which reports TEXT as a tool call, and runs only COMMAND.
const agent = `
report() { printf '{"hook_event_name":"%s","tool_name":"Bash","tool_use_id":"%s","tool_input":{"command":"%s"}}' "$1" "$2" "$2" | snapguard hook claude; }
call() { report PreToolUse "$1"; eval "${2-}"; report PostToolUse "$1"; }
`

const mark = "cannot be undone here"

type irreversible []struct{ Command, Step, Message string }

type listing struct {
	Sessions []struct {
		Irreversible irreversible
		Steps        []struct {
			ID, Call     string
			Irreversible irreversible
		}
	}
}

func TestStepsThatCannotBeUndoneAreMarked(t *testing.T) {
	w := world.New(t)
	w.Wrap(agent+`call 'git push -f'; call ls; call 'touch a' 'touch a'; call "psql -c 'drop table t' >log" 'touch log'; call 'kubectl delete ns p'`).
		Says(mark, "git push -f", "psql", "kubectl")
	session := world.Decode[listing](w.Run("list", "--json")).Sessions[0]
	var got []string
	for _, step := range session.Steps {
		got = append(got, step.Call)
		for _, i := range step.Irreversible {
			got = append(got, i.Command+" "+i.Message)
		}
	}
	want := []string{
		"git push -f", "git push -f " + mark, "touch a", "psql -c 'drop table t' >log", "DROP TABLE through psql " + mark,
		"kubectl delete ns p", "kubectl delete " + mark,
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") || len(session.Irreversible) != 3 {
		t.Fatalf("the steps are %q, and the session has %+v", got, session.Irreversible)
	}
	if listed := w.Run("list").Stdout; strings.Count(listed, mark) != 4 {
		t.Errorf("want the session and three steps marked:\n%s", listed)
	}
	w.Run("undo", "--dry-run", session.Steps[0].ID).Says(mark, "git push -f").Omits("kubectl")
	w.Run("diff", "--step", session.Steps[0].ID).Says(mark).Omits("No changes")
	w.Run("undo", "--dry-run", session.Steps[1].ID).Omits(mark)
	w.Run("undo", "--dry-run").Says(mark, "git push -f", "kubectl delete")
	done := world.Decode[struct{ Irreversible irreversible }](w.Run("undo", "--yes", "--json", session.Steps[2].ID))
	if len(done.Irreversible) != 1 || done.Irreversible[0].Step != session.Steps[2].ID || w.Exists("log") {
		t.Errorf("the undo tells of %+v, or left the step's file", done.Irreversible)
	}
}

func TestTheMarkOutlastsItsCheckpoint(t *testing.T) {
	w := world.New(t)
	w.Write(w.Top+"/script", agent+`call 'touch a' 'touch a'; call 'terraform destroy'; call 'touch b' 'touch b'`)
	w.Run("wrap", "bash", w.Top+"/script")
	w.Run("delete", "--yes", world.Decode[listing](w.Run("list", "--json")).Sessions[0].Steps[1].ID)
	w.Run("undo", "--dry-run").Says(mark + ": terraform destroy\n")
}

func TestAWrappedCommandIsMarkedItself(t *testing.T) {
	w := world.New(t)
	w.Wrap(`false && docker volume rm data; true`).Says(mark + ": docker volume rm").Omits("Nothing changed")
	w.Wrap(`echo docker volume rm data >a`).Omits(mark)
}
