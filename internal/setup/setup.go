// Package setup turns protection on in one go, and off again: the agents' hooks, the
// shell's aliases and completions, the first snapshot of home, and the service. It
// returns plans, whose words are in ui/text. A ledger lets it leave each file as it was.
package setup

import (
	"bytes"
	"context"
	"os"
	"slices"
	"sync"

	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/capture"
	"github.com/snapguard/snapguard/internal/daemon/service"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/upkeep"
	"github.com/snapguard/snapguard/snap"
)

// A Kind is what a part is about.
type Kind string

// The kinds, in the order in which they are set up.
const (
	Hook     Kind = "hook"
	Shell    Kind = "shell"
	Snapshot Kind = "snapshot"
	Service  Kind = "service"
)

// A State is how things stand with a part.
type State string

// The states.
const (
	Planned State = "planned"
	Done    State = "done"
	// Unchanged means that there was nothing to do.
	Unchanged State = "unchanged"
	// Kept means that the user has installed it in another way, so it is theirs to change.
	Kept State = "kept"
	// Skipped means that this machine has no place for it.
	Skipped State = "skipped"
	Failed  State = "failed"
)

// A Part is one thing that is set up or taken away. It fails by itself.
type Part struct {
	Kind Kind
	// Name is that of the agent, the shell or the unit, or the path of home.
	Name  string
	State State
	// Err is why it has failed, or why systemd did not answer.
	Err error
	// Paths are the files that it changes. Edits say how, except for the service.
	Paths []string
	Edits []*agents.Edit
	// Agent is set for a hook, and Aliases for a shell.
	Agent   *agents.Agent
	Aliases []string
	// DeafProfile is the file that a login shell reads in place of the one with the aliases.
	DeafProfile string
	// Taken is the snapshot, once it is done.
	Taken *capture.Taken
	// Stays says that a removal leaves the hook that the user had before setup.
	Stays bool

	apply func(context.Context) error
}

func (p *Part) fail(err error) *Part {
	p.State, p.Err = Failed, err
	return p
}

// Options are the circumstances of a setup.
type Options struct {
	Env  *env.Env
	Hook agents.Hook
	// Program is the path of this program, and Flags are those that the aliases give it.
	Program string
	Flags   []string
	// ConfigHome is the user's directory of configuration files.
	ConfigHome string
	// Daemon is how the service is to run the daemon.
	Daemon service.Command
}

// A Plan is the parts of a setup, or of its removal.
type Plan struct {
	Parts   []*Part
	Removal bool

	Options
	ledger *ledger
	// copyIsCurrent and renewCopy are about the store's copy of snapguard, which the hooks run.
	copyIsCurrent bool
	renewCopy     func() error
}

// Install plans to set up what is not. It changes nothing.
func Install(ctx context.Context, opts Options) (*Plan, error) {
	ledger, err := readLedger(opts.Env.Home)
	if err != nil {
		return nil, err
	}
	p := &Plan{Options: opts, ledger: ledger, copyIsCurrent: isThisProgram(opts.Hook.Binary)}
	p.renewCopy = sync.OnceValue(func() error { return upkeep.PrepareHook(ctx, opts.Env) })
	var aliases []string
	for _, agent := range agents.All {
		if agent.Found() {
			p.Parts = append(p.Parts, p.planHook(agent))
			aliases = append(aliases, agent.Command())
		}
	}
	p.Parts = append(p.Parts, p.planShell(ctx, aliases), p.planSnapshot(), p.planService(ctx))
	return p, nil
}

// Count returns how many parts are in a state.
func (p *Plan) Count(state State) (n int) {
	for _, part := range p.Parts {
		if part.State == state {
			n++
		}
	}
	return n
}

// Apply carries out each planned part, whatever became of those before it. A removal
// that has nothing planned still has its ledger to put away.
func (p *Plan) Apply(ctx context.Context) error {
	for _, part := range p.Parts {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if part.State != Planned {
			continue
		}
		part.State = Done
		if err := part.apply(ctx); err != nil {
			part.fail(err)
		}
	}
	if p.Removal {
		return p.closeLedger()
	}
	return nil
}

func (p *Plan) planHook(agent *agents.Agent) *Part {
	part := &Part{Kind: Hook, Name: agent.Name, Agent: agent}
	edits, err := agent.Install(p.Hook)
	if err != nil {
		return part.fail(err)
	}
	part.plan(edits)
	if part.State == Unchanged && !p.copyIsCurrent {
		part.State, part.Paths = Planned, []string{p.Hook.Binary}
	}
	part.apply = func(context.Context) error {
		if err := p.renewCopy(); err != nil {
			return err
		}
		return p.ledger.edit(key{Hook, agent.Name, agent.SettingsDir()}, edits, agent.Uninstall)
	}
	return part
}

// isThisProgram reports whether a file is known to hold the running program.
func isThisProgram(path string) bool {
	self, selfErr := os.ReadFile("/proc/self/exe")
	other, otherErr := os.ReadFile(path)
	return selfErr == nil && otherErr == nil && bytes.Equal(self, other)
}

func (p *Plan) planSnapshot() *Part {
	e := p.Env
	part := &Part{Kind: Snapshot, Name: e.Home, State: Planned}
	timeline, err := history.Records(e.Repo)
	if err != nil {
		return part.fail(err)
	}
	targets := capture.Surroundings(e)
	switch {
	case !slices.ContainsFunc(targets, func(t env.Target) bool { return t.Role == snap.Home }):
		part.State = Skipped
	case timeline.LastWhole(func(s *snap.Snapshot) bool { return isAllOfHome(s, e.Home) }) != nil:
		part.State = Unchanged
	}
	part.apply = func(ctx context.Context) (err error) {
		part.Taken, err = capture.Snapshot(ctx, e, capture.Request{Targets: []env.Target{{Path: e.Home, Role: snap.Home}}, Trigger: snap.Manual})
		return err
	}
	return part
}

// isAllOfHome is false for a snapshot that a session cut short.
func isAllOfHome(s *snap.Snapshot, home string) bool {
	root := history.RootAt(s, home)
	return root != nil && root.Totals().Pending == 0
}
