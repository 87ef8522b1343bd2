package follow

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

// A scene is a world with another disk, $D, which is in no root.
type scene struct {
	*world.World
	disk string
}

func newScene(t *testing.T, script string) scene {
	t.Helper()
	t.Parallel()
	w := world.New(t)
	s := scene{World: w.With("D=" + w.Top + "/disk"), disk: w.Top + "/disk"}
	s.Sh(`mkdir -p $D/old/sub; echo a >$D/old/a.txt; echo b >$D/old/b.log; echo c >$D/old/sub/c.log; echo keep >$D/keep; ` + script)
	return s
}

// tell returns the line of shell that reports an event as Claude Code does.
func (s scene) tell(event, tool, key, value string) string {
	payload, err := json.Marshal(map[string]any{
		"hook_event_name": event, "session_id": "chat", "cwd": s.Dir, "tool_name": tool, "tool_input": map[string]string{key: value},
	})
	testenv.Must(s.T, err)
	return "echo " + base64.StdEncoding.EncodeToString(payload) + " | base64 -d | snapguard hook claude --deadline 2m\n"
}

// call returns the lines of shell that make a tool call of each command.
func (s scene) call(commands ...string) (script string) {
	for _, command := range commands {
		script += s.tell("PreToolUse", "Bash", "command", command) + "(" + command + "\n)\n" + s.tell("PostToolUse", "Bash", "command", command)
	}
	return script
}

// edit returns the lines of shell with which an editing tool writes a file.
func (s scene) edit(path, text string) string {
	path = s.Path(path)
	return s.tell("PreToolUse", "Write", "file_path", path) + "echo " + text + " >" + path + "\n" + s.tell("PostToolUse", "Write", "file_path", path)
}

func (s scene) session(script string, flags ...string) world.Result {
	s.T.Helper()
	return s.Run(slices.Concat([]string{"wrap"}, flags, []string{"bash", "-ec", script})...)
}

type listedSession struct {
	Live  bool
	Steps []struct{ ID, Tool string }
}

func (s scene) lastSession() listedSession {
	s.T.Helper()
	sessions := world.Decode[struct{ Sessions []listedSession }](s.Run("list", "--json")).Sessions
	return sessions[len(sessions)-1]
}

// steps returns the ids of the tool calls that changed something, of which there must be so many.
func (s scene) steps(want int) (ids []string) {
	s.T.Helper()
	for _, step := range s.lastSession().Steps {
		if step.Tool != "" {
			ids = append(ids, step.ID)
		}
	}
	if len(ids) != want {
		s.T.Fatalf("want %d steps, but %s", want, s.Run("list"))
	}
	return ids
}

// prints requires that a script prints this, with each run of white space as one space.
func (s scene) prints(script, want string) {
	s.T.Helper()
	if got := strings.Join(strings.Fields(s.Sh(script)), " "); got != want {
		s.T.Fatalf("%s printed %q, want %q", script, got, want)
	}
}

// state describes the names, modes, links and bytes in a directory.
func (s scene) state(dir string) string {
	s.T.Helper()
	return s.Sh(`cd "$1"; find . -printf '%p %y %m %l\n' | sort; find . -type f -exec cksum {} + | sort`, s.Path(dir))
}

func (s scene) requireState(dir, want string) {
	s.T.Helper()
	if got := s.state(dir); got != want {
		s.T.Fatalf("%s holds\n%s\nwant\n%s", dir, got, want)
	}
}

// roots returns the paths that any snapshot has as roots of a role.
func (s scene) roots(role string) (paths []string) {
	s.T.Helper()
	list := world.Decode[struct {
		Snapshots []struct {
			Roots []struct{ Path, Role string }
		}
	}](s.Run("list", "--json"))
	for _, snapshot := range list.Snapshots {
		for _, root := range snapshot.Roots {
			if root.Role == role && !slices.Contains(paths, root.Path) {
				paths = append(paths, root.Path)
			}
		}
	}
	return paths
}
