package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/ui/jsonout"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/internal/upkeep"
)

func newHooks(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "hooks",
		Short:   "Give an agent snapguard's hook for good, or take it away",
		GroupID: groupSetUp,
		Long: `With the hook installed, an agent gets sessions and steps without wrap, as when an
editor starts it. The edit to its settings is shown first, and all else in them stays.` + hooksHelpEnd(),
		Example: `  snapguard hooks install claude
  snapguard hooks uninstall claude`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return errors.New("say install or uninstall") },
	}
	cmd.AddCommand(
		newHooksVerb(a, "install", "Add the hook to an agent's settings"),
		newHooksVerb(a, "uninstall", "Take the hook out of an agent's settings"),
	)
	return cmd
}

func hooksHelpEnd() string {
	return "\n\nAGENT is one of: " + agents.List() + ".\n\nExit status: 0 done, 1 failed, 2 wrong usage."
}

func newHooksVerb(a *app, verb, short string) *cobra.Command {
	var agree consent
	var tell bool
	cmd := &cobra.Command{
		Use:       verb + " AGENT",
		Short:     short,
		Long:      short + ", after showing the edit." + hooksHelpEnd(),
		Example:   "  snapguard hooks " + verb + " claude",
		ValidArgs: agents.Names(),
		RunE: a.run(func(ctx context.Context, args []string) error {
			if len(args) != 1 {
				return usage(errors.New("name one agent: " + agents.List()))
			}
			return a.editHooks(ctx, args[0], verb == "install", tell, &agree)
		}),
	}
	agree.addFlags(cmd)
	if verb == "install" {
		cmd.Flags().BoolVar(&tell, "tell", false, "have the hook speak of losses at once, and add the skill, as setup does")
	}
	return cmd
}

func (a *app) editHooks(ctx context.Context, name string, install, tell bool, agree *consent) error {
	agent, err := agents.Named(name)
	if err != nil {
		return usage(err)
	}
	how := lenient
	if install {
		how = strict
	}
	e, err := a.open(how)
	if err != nil {
		return err
	}
	var edits []*agents.Edit
	if install {
		call := hookFor(e)
		call.Tell = tell
		edits, err = agent.Install(call)
	} else {
		edits, err = agent.Uninstall()
	}
	if err != nil {
		return err
	}
	page := a.page(e)
	var edited []string
	for _, edit := range edits {
		a.print(page.SettingsEdit(edit))
		edited = append(edited, edit.Path)
	}
	if !agree.dryRun {
		if err := a.applyEdits(ctx, e, edits, install, agree); err != nil {
			return err
		}
	}
	a.print(page.HookChanged(text.HookChange{
		AgentHook: text.AgentHook{Agent: agent, Status: agent.Check(hookFor(e))},
		Install:   install, DryRun: agree.dryRun, Edited: len(edits) > 0,
	}))
	if a.json {
		return jsonout.Hooks(a.stdout, agent.Name, edited, agree.dryRun)
	}
	return nil
}

func (a *app) applyEdits(ctx context.Context, e *env.Env, edits []*agents.Edit, install bool, agree *consent) error {
	if len(edits) > 0 {
		if err := a.confirm(ctx, agree, text.AskToEdit); err != nil {
			return err
		}
	}
	if install {
		if err := upkeep.PrepareHook(ctx, e); err != nil {
			return err
		}
	}
	for _, edit := range edits {
		if err := edit.Apply(); err != nil {
			return err
		}
	}
	return nil
}
