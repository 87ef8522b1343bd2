package setup

import (
	"bytes"
	"context"
	"slices"

	"github.com/snapguard/snapguard/internal/agents"
)

// Remove plans to take away what setup has installed. What the user has installed in
// another way is listed as Kept. It changes nothing.
func Remove(ctx context.Context, opts Options) (*Plan, error) {
	ledger, err := readLedger(opts.Env.Home)
	if err != nil {
		return nil, err
	}
	p := &Plan{Options: opts, Removal: true, ledger: ledger}
	for _, agent := range agents.All {
		for _, k := range ledger.places(key{Hook, agent.Name, agent.SettingsDir()}) {
			p.Parts = append(p.Parts, p.planUnhook(k, agent.In(k.Dir)))
		}
	}
	for _, sh := range shells {
		for _, k := range ledger.places(key{Shell, sh.name, sh.dir(ctx, opts)}) {
			p.Parts = append(p.Parts, p.planUnshell(k, sh))
		}
	}
	for _, k := range ledger.places(p.serviceKey()) {
		p.Parts = append(p.Parts, p.planUnservice(ctx, k))
	}
	p.Parts = slices.DeleteFunc(p.Parts, func(part *Part) bool { return part.State == Unchanged })
	return p, nil
}

// places returns where a part would be installed now, and wherever else it has been.
func (l *ledger) places(now key) []key {
	keys := []key{now}
	for _, e := range l.Entries {
		if e.Kind == now.Kind && e.Name == now.Name && e.key != now {
			keys = append(keys, e.key)
		}
	}
	return keys
}

func (p *Plan) planUnhook(k key, agent *agents.Agent) *Part {
	part := &Part{Kind: Hook, Name: agent.Name, Agent: agent, State: Unchanged}
	e := p.ledger.find(k)
	isInstalled := agent.Check(p.Hook).Installed
	if e != nil {
		part.planTakeBack(e, agent.Uninstall)
	}
	part.Stays = isInstalled && (e == nil || e.Earlier)
	if part.Stays && part.State == Unchanged {
		part.State = Kept
	}
	return part
}

func (p *Part) planTakeBack(e *entry, cut cutter) {
	edits, err := e.takeBack(cut)
	if err != nil {
		p.fail(err)
		return
	}
	p.plan(edits)
	p.apply = func(context.Context) error { return applyAll(edits) }
}

// closeLedger keeps the entries of the parts that are still to be removed.
func (p *Plan) closeLedger() error {
	return p.ledger.keepOnly(func(e *entry) bool {
		return slices.ContainsFunc(p.Parts, func(part *Part) bool {
			return part.State == Failed && part.Kind == e.Kind && part.Name == e.Name
		})
	})
}

// Stranded returns the parts that count on the store, as a removal would list them.
func Stranded(ctx context.Context, opts Options) ([]*Part, error) {
	p, err := Remove(ctx, opts)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(p.Parts, func(part *Part) bool { return !p.usesStore(part) }), nil
}

func (p *Plan) usesStore(part *Part) bool {
	switch part.Kind {
	case Hook:
		return part.Agent.HooksInto(p.Hook)
	case Shell:
		// An alias names no store unless setup was told of one.
		wrap := []byte(p.wrapCommand() + " ")
		return slices.ContainsFunc(part.Edits, func(edit *agents.Edit) bool {
			return bytes.Contains(edit.Old, wrap) && (len(p.Flags) > 0 || !bytes.Contains(edit.Old, append(wrap, "--store"...)))
		})
	default:
		return len(part.Paths) > 0 && p.serviceUsesStore(part.Paths[0])
	}
}
