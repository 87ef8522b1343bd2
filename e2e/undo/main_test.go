// Package undo tests, from outside, that undo takes back an agent's work and nobody else's.
package undo

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestMain(m *testing.M) { world.Main(m) }

func begin(t *testing.T, script string) *world.World {
	t.Helper()
	t.Parallel()
	w := world.New(t)
	w.Sh(script)
	return w
}

// An agent is a wrapped process that speaks to the hook as Claude Code does, and
// runs what the test tells it to.
type agent struct {
	w       *world.World
	process *world.Process
	orders  io.WriteCloser
	replies *bufio.Reader
	calls   int
	// ID is its session's.
	ID string
}

// agentScript runs each line that it reads, and answers with the exit status.
const agentScript = `echo "$SNAPGUARD_SESSION"; while read -r line; do (eval "$line") >&2 </dev/null; echo $?; done`

// startShell starts a session that has no hook.
func startShell(w *world.World, flags ...string) *agent {
	w.T.Helper()
	cmd := w.Command("snapguard", slices.Concat([]string{"wrap"}, flags, []string{"bash", "-c", agentScript})...)
	orders, err := cmd.StdinPipe()
	testenv.Must(w.T, err)
	replies, err := cmd.StdoutPipe()
	testenv.Must(w.T, err)
	a := &agent{w: w, orders: orders, replies: bufio.NewReader(replies), process: w.Start(cmd)}
	a.ID = a.reply()
	return a
}

// startAgent starts a session whose hook has reported a prompt.
func startAgent(w *world.World, flags ...string) *agent {
	w.T.Helper()
	a := startShell(w, flags...)
	a.ask("begin")
	return a
}

func (a *agent) reply() string {
	a.w.T.Helper()
	line, err := a.replies.ReadString('\n')
	if err != nil {
		a.w.T.Fatalf("the agent has ended: %s", a.process.Wait())
	}
	return strings.TrimSpace(line)
}

// run runs one line of shell in the session, with no word to the hook.
func (a *agent) run(line string) {
	a.w.T.Helper()
	_, err := fmt.Fprintln(a.orders, "set -e; "+line)
	testenv.Must(a.w.T, err)
	if status := a.reply(); status != "0" {
		a.w.T.Fatalf("%s exited %s: %s", line, status, a.end())
	}
}

type event struct {
	Name   string            `json:"hook_event_name"`
	Chat   string            `json:"session_id"`
	Dir    string            `json:"cwd"`
	Prompt string            `json:"prompt,omitempty"`
	Tool   string            `json:"tool_name,omitempty"`
	CallID string            `json:"tool_use_id,omitempty"`
	Input  map[string]string `json:"tool_input,omitempty"`
}

func (a *agent) tell(e event) {
	a.w.T.Helper()
	e.Chat, e.Dir = a.ID, a.w.Dir
	payload, err := json.Marshal(e)
	testenv.Must(a.w.T, err)
	a.run("echo " + base64.StdEncoding.EncodeToString(payload) + " | base64 -d | snapguard hook claude --deadline 2m")
}

func (a *agent) ask(prompt string) { a.tell(event{Name: "UserPromptSubmit", Prompt: prompt}) }

// open begins a tool call, which lasts until the function returned is called.
func (a *agent) open(command string) (closeCall func()) {
	a.w.T.Helper()
	a.calls++
	e := event{Name: "PreToolUse", Tool: "Bash", CallID: strconv.Itoa(a.calls), Input: map[string]string{"command": command}}
	a.tell(e)
	return func() {
		e.Name = "PostToolUse"
		a.tell(e)
	}
}

// call makes a tool call for each command.
func (a *agent) call(commands ...string) {
	a.w.T.Helper()
	for _, command := range commands {
		closeCall := a.open(command)
		a.run(command)
		closeCall()
	}
}

func (a *agent) end() world.Result {
	a.w.T.Helper()
	testenv.Must(a.w.T, a.orders.Close())
	return a.process.Wait()
}

// session runs a whole session of tool calls.
func session(w *world.World, commands ...string) *agent {
	w.T.Helper()
	a := startAgent(w)
	a.call(commands...)
	a.end().Exits(0)
	return a
}

// steps returns the ids of the session's tool calls that changed something.
func (a *agent) steps() (ids []string) {
	a.w.T.Helper()
	for _, step := range a.listSteps() {
		ids = append(ids, step.ID)
	}
	return ids
}

type listedStep struct{ ID, Tool, Call string }

func (a *agent) listSteps() []listedStep {
	a.w.T.Helper()
	list := world.Decode[struct {
		Sessions []struct{ Steps []listedStep }
	}](a.w.Run("list", "--json", a.ID))
	return slices.DeleteFunc(list.Sessions[0].Steps, func(s listedStep) bool { return s.Tool == "" })
}

// An outcome is what undo and redo print with --json.
type outcome struct {
	world.Restore
	Marked, Left world.Paths
	Unowned      world.Paths `json:"between_calls"`
	Kept         []struct{ Path, Session string }
	Skipped      []struct{ Path, Reason, Message string }
}

// undo runs undo --yes, which must end with this status.
func undo(w *world.World, status int, args ...string) outcome {
	w.T.Helper()
	return world.Decode[outcome](w.Try(append([]string{"undo", "--json", "--yes"}, args...)...).Exits(status))
}

// repeatsNothing requires that an undo ends with this status, and touches nothing.
func repeatsNothing(w *world.World, status int, args ...string) {
	w.T.Helper()
	if again := undo(w, status, args...); len(again.Written)+len(again.Removed) > 0 || again.Safety != "" {
		w.T.Fatalf("undo %q did %+v, want nothing", args, again)
	}
}

// conflict returns the message for a path that must be listed as a conflict.
func (o outcome) conflict(w *world.World, path string) string {
	w.T.Helper()
	for _, skipped := range o.Skipped {
		if skipped.Path == w.Path(path) && skipped.Reason == "conflict" {
			return skipped.Message
		}
	}
	w.T.Fatalf("%s is no conflict: %+v", path, o)
	return ""
}

// keeps requires that a path is listed as kept for this session.
func (o outcome) keeps(w *world.World, path, session string) {
	w.T.Helper()
	if !slices.Contains(o.Kept, struct{ Path, Session string }{w.Path(path), session}) {
		w.T.Fatalf("%s is not kept for session %q: %+v", path, session, o.Kept)
	}
}

// prints requires that a script prints this, with each run of white space as one space.
func prints(w *world.World, script, want string) {
	w.T.Helper()
	if got := strings.Join(strings.Fields(w.Sh(script)), " "); got != want {
		w.T.Fatalf("%s printed %q, want %q", script, got, want)
	}
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Fatalf("want %q in %q", want, text)
		}
	}
}

// twenty makes a file f of the numbers 1 to 20, and edited prints those of its lines that are none.
const twenty, edited = `seq 20 >f`, `grep -v '^[0-9]*$' f || true`
