package cli

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/doctor"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/session/hook"
	"github.com/snapguard/snapguard/internal/ui/jsonout"
	"github.com/snapguard/snapguard/internal/ui/text"
)

func newDoctor(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "doctor",
		Short:   "Test that you are protected, and say how to fix what is not",
		GroupID: groupSetUp,
		Long: `For the workspace, home and each configured root: find which backend it gets and
why no better one, then snapshot, damage and restore a scratch directory near it.
Also check the store's seal, free space, inotify limits, the daemon and the hooks.
Your files are not touched, and no snapshot is recorded.

Exit status: 0 nothing is wrong, though there may be advice; 1 there is a problem;
2 wrong usage.`,
		Example: `  snapguard doctor
  snapguard doctor -C ~/proj --backend zfs     why does this one not work?`,
		Args: cobra.NoArgs,
		RunE: a.run(func(ctx context.Context, _ []string) error { return a.doctor(ctx) }),
	}
}

func (a *app) doctor(ctx context.Context) error {
	e, err := a.open(strict)
	if err != nil {
		return err
	}
	at, _ := a.location(e) // Examine tells what is wrong with the store.
	findings, healthy, err := a.examine(ctx, e, at)
	if err != nil {
		return err
	}
	if a.json {
		err = jsonout.Doctor(a.stdout, findings, healthy)
	} else {
		a.print(a.page(e).Doctor(findings, healthy))
	}
	if err == nil && !healthy {
		return exitFailed
	}
	return err
}

func (a *app) examine(ctx context.Context, e *env.Env, at history.Location) (findings []text.Finding, healthy bool, err error) {
	stop := a.bar(text.Testing)
	found, err := doctor.Examine(ctx, e, at)
	stop()
	if err != nil {
		return nil, false, err
	}
	page := a.page(e)
	findings = append(page.Findings(found), page.HookFindings(checkHooks(e, at))...)
	return findings, !slices.ContainsFunc(findings, func(f text.Finding) bool { return f.Level == doctor.Problem }), nil
}

func checkHooks(e *env.Env, at history.Location) text.Hooks {
	var hooks text.Hooks
	// A hook prints nothing, so this is the only place where its failure shows.
	const worthTelling = 7 * 24 * time.Hour
	failure, failedAt := hook.In(e.Repo.Dir()).LastFailure()
	if e.Now().Sub(failedAt) < worthTelling {
		hooks.Failure, hooks.FailedAt = failure, failedAt
	}
	for _, name := range agents.Names() {
		agent, _ := agents.Named(name) // Every one of those names is known.
		hooks.Agents = append(hooks.Agents, text.AgentHook{Agent: agent, Status: agent.Check(hookFor(e), at.Dir, at.Workspace)})
	}
	return hooks
}
