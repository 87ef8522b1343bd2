package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/allclear"
	"github.com/snapguard/snapguard/internal/capture"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/session/child"
	"github.com/snapguard/snapguard/internal/session/hook"
	"github.com/snapguard/snapguard/internal/ui/suggest"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/internal/upkeep"
	"github.com/snapguard/snapguard/internal/vault"
	"github.com/snapguard/snapguard/snap"
)

// Variable names the session that a process runs in.
const Variable = allclear.Variable

// A Setup is what the command line has found out for a session.
type Setup struct {
	Env *env.Env
	// Dir is the current directory, and ShellDir the shell's name for it, or "".
	Dir, ShellDir string
	// Hook is how an agent reaches the store.
	Hook agents.Hook
}

func (s Setup) locate() (history.Location, error) { return history.Locate(s.Env, s.Dir, s.ShellDir) }

// A helper is the process that works on the store for wrap.
type helper struct {
	*link[reply, order]
	req   Request
	setup Setup
	env   *env.Env
	// wrapPID is the process that the user started, which is the command's parent.
	wrapPID int
	// agent, if set, is expected to call the hook: one attached, or its permanent one.
	agent    *agents.Agent
	attached bool
	// mu guards the notes. Once quiet is set the command owns the terminal, and
	// they wait for the summary.
	mu    sync.Mutex
	quiet bool
	notes []string
}

// Help is the helper process, with the link to wrap as its standard input. The
// end of ctx cuts short only what follows the end snapshot. An error of open's is told as it is.
func Help(ctx context.Context, open func() (Setup, error)) {
	child.CloseInherited()
	h := &helper{link: newLink[reply, order](os.Stdin), wrapPID: os.Getppid()}
	first := <-h.in
	h.req = first.Request
	if len(h.req.Command) == 0 { // Wrap has gone without a word.
		return
	}
	setup, err := open()
	if err != nil {
		h.send(reply{Failure: err.Error()})
		return
	}
	h.setup, h.env = setup, setup.Env
	h.env.Warn = func(err error) { h.warn(h.page().Explain(err).Message) }
	if err := h.serve(ctx); err != nil {
		h.send(reply{Failure: h.page().Explain(err).Message})
	}
}

func (h *helper) serve(ctx context.Context) error {
	steady := context.WithoutCancel(ctx)
	outer := snap.ID(os.Getenv(Variable))
	if h.join(steady, outer) {
		h.release(h.command(outer, true))
		return nil
	}
	at, err := h.setup.locate()
	if err != nil {
		return err
	}
	starting, abandon := context.WithCancel(steady)
	defer abandon()
	hurry, ended := make(chan struct{}), make(chan *term.Style, 1)
	go h.listen(sync.OnceFunc(func() { close(hurry) }), abandon, ended)
	runner, err := startSession(starting, h.env, capture.BeginRequest{
		At: at, Command: h.req.Command, NoHome: h.req.NoHome, Hurry: hurry, Hooked: h.firstCallCanWait(at),
		Waiting:  func() { h.send(reply{Waiting: true}) },
		Announce: h.announce,
	})
	if err != nil {
		return err
	}
	defer runner.finish(ctx)
	for _, message := range h.page().StartGaps(runner.SavedBeforeCommand()) {
		h.tell(message)
	}
	if runner.delivery != nil {
		h.send(reply{Sending: true})
		runner.delivery.start(starting, runner.Start.Snapshot, h.env.Config.Vault.Wait)
	}
	command := h.command(runner.ID, false)
	if h.attached {
		runner.server.ExpectHook()
	}
	runner.server.AnswerDescendants(h.wrapPID)
	h.release(command)
	_ = os.Chdir("/") // Or the workspace could not be unmounted while home is being captured.

	style := <-ended
	runner.Ending = snap.Ending{Killed: style == nil, Outlived: len(allclear.Outliving(runner.ID, h.wrapPID)) > 0}
	runner.thin(steady)
	end, failure := runner.end(steady)
	if style == nil {
		return nil
	}
	if failure != nil {
		failure = fmt.Errorf("the end snapshot failed: %w", h.page().Explain(failure))
		h.warn(failure.Error())
	}
	outcome, err := h.summarise(steady, runner, end, *style)
	if err != nil {
		err = fmt.Errorf("what changed during session %s is NOT known:\n  %w", runner.ID, cmp.Or(failure, err))
		if runner.delivery != nil && runner.delivery.hasStart {
			err = fmt.Errorf("%w\n  %s", err, h.page().VaultHasTheStart())
		}
		return err
	}
	h.send(reply{Outcome: &outcome})
	return nil
}

// firstCallCanWait reports whether the command will have a hook, so that it need not wait for
// home itself. A vault is to have the whole start before the command runs.
func (h *helper) firstCallCanWait(at history.Location) bool {
	agent := agents.Recognize(h.req.Command)
	_, hasVault := vault.AddressOf(h.env)
	hasStore := h.env.Repo.CheckExists() == nil // The hook's files go there.
	if agent == nil || h.req.NoHooks || hasVault || !hasStore || !agent.WillRunHook(h.req.Command, []string{at.Dir, at.Workspace}) {
		return false
	}
	_, _, err := agent.Attach(h.hook(), string(hook.In(h.env.Repo.Dir())), h.req.Command, os.Environ())
	return err == nil
}

// join takes a checkpoint in an outer wrap's session, if that is still live and
// in this workspace.
func (h *helper) join(ctx context.Context, outer snap.ID) (joined bool) {
	if outer == "" {
		return false
	}
	past, err := history.OpenReadOnly(ctx, h.env)
	if err != nil {
		return false // Beginning a session will say what is wrong.
	}
	past.Close()
	s, err := past.FindSession(string(outer))
	here := past.Locate(h.setup.Dir, h.setup.ShellDir, h.env.Home)
	if err != nil || !s.Live || s.Workspace != here.Workspace {
		return false
	}
	return hook.In(h.env.Repo.Dir()).Checkpoint(outer) == nil
}

// listen follows wrap's orders, and tells when the command has ended. If wrap
// has gone by then, there is no style, and no one to summarise for.
func (h *helper) listen(hurry, abandon func(), ended chan<- *term.Style) {
	defer close(ended)
	pid := 0
	p := h.env.Progress
	for o := range h.in {
		switch {
		case o.Poll:
			h.send(reply{Work: &term.Work{Files: p.Files.Load(), Bytes: p.Bytes.Load(), TotalBytes: p.TotalBytes.Load()}})
		case o.Hurry:
			hurry()
		case o.Ended != nil:
			pid = 0
			p.Files.Store(0)
			p.Bytes.Store(0)
			p.TotalBytes.Store(0)
			ended <- o.Ended
		default:
			pid = o.Child
		}
	}
	abandon()
	for pid != 0 && child.Running(pid) {
		time.Sleep(200 * time.Millisecond)
	}
}

// page returns the means to word what the helper has to say.
func (h *helper) page() text.Page {
	commands := suggest.Builder{Program: program(h.env), Home: h.env.Home, Flags: h.req.Flags}
	return text.Page{Home: h.env.Home, Store: h.env.Repo.Path(), Now: h.env.Now(), Suggest: commands}
}

// program returns the snapguard that printed commands should run, or "" if the
// shell will find it by name. If the user's is gone, that is the store's copy.
func program(e *env.Env) string {
	own, _ := os.Executable() // If it cannot be named, it counts as gone.
	if !exists(own) {
		if exists(e.Repo.Binary()) {
			return e.Repo.Binary()
		}
		return ""
	}
	if _, err := exec.LookPath("snapguard"); err != nil {
		return own
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// announce says what a first capture of home is about to store, unless that is
// too little to notice.
func (h *helper) announce(s capture.Survey) {
	if s.Complete && s.Files < 1000 && s.Bytes < 50<<20 {
		return
	}
	run := text.FirstRun{Survey: s, ConfigFile: h.env.Config.Path}
	space, err := upkeep.Space(h.env)
	if err == nil {
		run.Space = &space
	}
	h.tell(h.page().FirstRun(run))
}

func (h *helper) warn(message string) { h.tell(text.Warning(message)) }

func (h *helper) tell(message string) {
	const mostNotes = 5
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.quiet {
		h.send(reply{Say: message})
	} else if len(h.notes) < mostNotes && !slices.Contains(h.notes, message) {
		h.notes = append(h.notes, message)
	}
}

// command says how to run the command, with the hook if it is a known agent.
func (h *helper) command(id snap.ID, nested bool) *begun {
	environ := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, Variable+"=") })
	b := &begun{Argv: h.req.Command, Env: append(environ, Variable+"="+string(id)), Nested: nested}
	if agent := agents.Recognize(b.Argv); agent != nil && !h.req.NoHooks {
		h.attach(agent, b)
	}
	return b
}

func (h *helper) hook() agents.Hook {
	call := h.setup.Hook
	call.Tell = true
	if !exists(call.Binary) { // The disk was too small for a copy.
		call.Binary, _ = os.Executable()
	}
	return call
}

func (h *helper) attach(agent *agents.Agent, b *begun) {
	var err error
	b.Argv, b.Env, err = agent.Attach(h.hook(), string(hook.In(h.env.Repo.Dir())), b.Argv, b.Env)
	switch {
	case err == nil:
		h.agent, h.attached = agent, true
	case errors.Is(err, agents.ErrNoAttach):
		h.agent = agent
	default:
		h.warn(text.HookNotAttached(agent, err))
	}
}

// release lets wrap start the command.
func (h *helper) release(b *begun) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.quiet = true
	h.send(reply{Begun: b})
}
