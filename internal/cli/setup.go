package cli

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/daemon/service"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/setup"
	"github.com/snapguard/snapguard/internal/ui/jsonout"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/internal/vault"
)

func newSetup(a *app) *cobra.Command {
	var agree consent
	var remove bool
	cmd := &cobra.Command{
		Use:     "setup",
		Short:   "Turn protection on, or with --remove off again",
		GroupID: groupSetUp,
		Long: `Show one plan, ask once, and set up: the hook of each agent that is on PATH or has
settings, aliases and completions for your shell (bash, zsh or fish), the first
snapshot of home, and the service if there is systemd. Then test it, as doctor does.
Run it again after you install an agent, or upgrade or move snapguard.

--remove leaves each file that setup edited as it was, but for your own edits since.
It keeps the snapshots, and a hook or a service that you installed yourself.

Exit status: 0 done, 1 a part failed, though the others are done, 2 wrong usage.`,
		Example: `  snapguard setup
  snapguard setup --dry-run     also shows the edits to your files
  snapguard setup --remove`,
		Args:              setupTakesNoArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              a.run(func(ctx context.Context, _ []string) error { return a.setup(ctx, &agree, remove) }),
	}
	agree.addFlags(cmd)
	cmd.Flags().BoolVar(&remove, "remove", false, "take away what setup has installed")
	return cmd
}

func (a *app) setup(ctx context.Context, agree *consent, remove bool) error {
	how, makePlan, question := strict, setup.Install, text.AskToSetUp
	if remove {
		how, makePlan, question = lenient, setup.Remove, text.AskToRemove
	}
	e, err := a.open(how)
	if err != nil {
		return err
	}
	opts, err := a.setupOptions(e)
	if err != nil {
		return err
	}
	plan, err := makePlan(ctx, opts)
	if err != nil {
		return err
	}
	if a.showsPlan(agree) {
		a.print(a.page(e).SetupPlan(plan, agree.dryRun))
	}
	var facts *text.SetupFacts
	if agree.dryRun && !a.json {
		a.print(text.SetupDryRun)
	}
	if !agree.dryRun {
		if err := a.applySetup(ctx, e, plan, agree, question); err != nil {
			return err
		}
		if remove {
			a.print(a.page(e).RemovalEnd(plan, e.Repo.Inventory().Exists))
		} else if facts, err = a.endSetup(ctx, e, plan); err != nil {
			return err
		}
	}
	if a.json {
		err = jsonout.Setup(a.stdout, a.page(e), plan, agree.dryRun, facts)
	}
	if err == nil && plan.Count(setup.Failed) > 0 {
		return exitFailed
	}
	return err
}

func (a *app) applySetup(ctx context.Context, e *env.Env, plan *setup.Plan, agree *consent, question string) error {
	planned := slices.DeleteFunc(slices.Clone(plan.Parts), func(part *setup.Part) bool { return part.State != setup.Planned })
	if len(planned) == 0 {
		return plan.Apply(ctx)
	}
	if err := a.confirm(ctx, agree, question); err != nil {
		return err
	}
	stop := a.bar(text.SettingUp)
	err := plan.Apply(ctx)
	stop()
	a.print(a.page(e).SetupApplied(plan, planned))
	return err
}

// endSetup has doctor look at home, since setup is not about the current directory.
func (a *app) endSetup(ctx context.Context, e *env.Env, plan *setup.Plan) (*text.SetupFacts, error) {
	at, _ := history.Locate(e, e.Home, "") // Examine tells what is wrong with the store.
	findings, healthy, err := a.examine(ctx, e, at)
	if err != nil {
		return nil, err
	}
	facts := text.SetupFacts{Findings: findings, Healthy: healthy}
	_, facts.OnPath = thisProgram()
	facts.SudoFinds = slices.Contains([]string{"/usr/bin/snapguard", "/usr/local/bin/snapguard"}, plan.Program)
	_, facts.HasVault = vault.AddressOf(e)
	a.print(a.page(e).SetupEnd(plan, facts))
	return &facts, nil
}

func (a *app) setupOptions(e *env.Env) (opts setup.Options, err error) {
	opts = setup.Options{Env: e, Hook: hookFor(e), ConfigHome: configHome(), Daemon: a.daemonCommand(e)}
	opts.Hook.Tell = true
	opts.Program, _ = thisProgram()
	if cmp.Or(a.store, os.Getenv("SNAPGUARD_STORE")) != "" {
		opts.Flags = append(opts.Flags, "--store", e.Repo.Path())
	}
	if file, named := a.configPath(a.where); named {
		opts.Flags = append(opts.Flags, "--config", file)
	}
	chosen, err := a.chosenFlags()
	opts.Flags = append(opts.Flags, chosen...)
	opts.Daemon.Flags = append(opts.Daemon.Flags, chosen...)
	var isSafe bool
	if opts.Daemon.Binary, isSafe = service.SystemBinary(e.Home); !isSafe {
		opts.Daemon.Binary = e.Repo.Binary()
	}
	return opts, err
}

// thisProgram prefers the name that PATH has for this program, which may be a link that
// outlasts an upgrade.
func thisProgram() (path string, onPath bool) {
	self, _ := os.Executable() // It fails only without /proc, where nothing else works either.
	found, err := exec.LookPath("snapguard")
	if err != nil {
		return self, false
	}
	if target, err := filepath.EvalSymlinks(found); err != nil || target != self {
		return self, false
	}
	return found, true
}
