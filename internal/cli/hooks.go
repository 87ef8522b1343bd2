package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/internal/ui/term"
)

func newHooks(a *app) *cobra.Command {
	names := strings.Join(agents.Names(), ", ")
	footer := "\n\nAGENT is one of: " + names + ".\n\nExit status: 0 done, 1 failed, 2 wrong usage."
	cmd := &cobra.Command{
		Use:     "hooks",
		Short:   "Give an agent snapguard's hook for good, or take it away",
		GroupID: groupSetUp,
		Long: `With the hook installed, an agent gets sessions and steps without wrap, as when an
editor starts it. The edit to its settings is shown first, and all else in them stays.` + footer,
		Example: `  snapguard hooks install claude
  snapguard hooks uninstall claude`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return errors.New("say install or uninstall") },
	}
	for verb, short := range map[string]string{"install": "Add the hook to an agent's settings", "uninstall": "Take the hook out of an agent's settings"} {
		var agree consent
		sub := &cobra.Command{
			Use: verb + " AGENT", Short: short, Long: short + ", after showing the edit." + footer,
			Example: "  snapguard hooks " + verb + " claude", ValidArgs: agents.Names(),
			RunE: a.run(func(ctx context.Context, args []string) error {
				if len(args) != 1 {
					return usage(errors.New("name one agent: " + names))
				}
				return a.editHooks(ctx, args[0], verb == "install", &agree)
			}),
		}
		agree.addFlags(sub)
		cmd.AddCommand(sub)
	}
	return cmd
}

func (a *app) editHooks(ctx context.Context, name string, install bool, agree *consent) error {
	agent, err := agents.Named(name)
	if err != nil {
		return usage(err)
	}
	g, err := a.open(strictness(install))
	if err != nil {
		return err
	}
	edits, err := agent.Uninstall()
	if install {
		edits, err = agent.Install(g.Hook())
	}
	if err != nil {
		return err
	}
	object := hooksObject{Agent: agent.Name, DryRun: agree.dryRun, Edited: []report.Path{}}
	for _, edit := range edits {
		a.printEdit(g, edit)
		object.Edited = append(object.Edited, report.NewPath(edit.Path))
	}
	if !agree.dryRun {
		if err := applyEdits(ctx, g, edits, install, agree); err != nil {
			return err
		}
	}
	out := a.text()
	switch {
	case len(edits) > 0 && agree.dryRun:
		fmt.Fprintln(out, "Dry run: nothing was changed.")
	case len(edits) > 0 && install:
		fmt.Fprintf(out, "Installed. From its next start, %s gets sessions and steps without wrap.\n", agent.Title)
		fmt.Fprintln(out, "Take it out with: snapguard hooks uninstall "+agent.Name)
	case len(edits) > 0:
		fmt.Fprintf(out, "Uninstalled from %s.\n", agent.Title)
	case install:
		fmt.Fprintf(out, "Nothing to do: %s has the hook already.\n", agent.Title)
	default:
		fmt.Fprintf(out, "Nothing to do: %s does not have the hook.\n", agent.Title)
	}
	if problem := agent.Check(g.Hook()).Problem; install && !agree.dryRun && problem != "" {
		fmt.Fprintln(out, term.StyleFor(out).Yellow("It does not run yet. "+term.Clean(problem)))
	}
	if a.json {
		return printJSON(object)
	}
	return nil
}

type hooksObject struct {
	Agent  string        `json:"agent"`
	DryRun bool          `json:"dry_run"`
	Edited []report.Path `json:"edited"`
}

func applyEdits(ctx context.Context, g *guard.Guard, edits []*agents.Edit, install bool, agree *consent) error {
	if len(edits) > 0 {
		if err := agree.confirm(ctx, "Make this edit?"); err != nil {
			return err
		}
	}
	if install {
		if err := g.PrepareHook(ctx); err != nil {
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

func (a *app) printEdit(g *guard.Guard, edit *agents.Edit) {
	out := a.text()
	style := term.StyleFor(out)
	verb := "Edit "
	if edit.Old == nil {
		verb = "Create "
	} else if edit.New == nil {
		verb = "Remove "
	}
	fmt.Fprintln(out, style.Bold(verb+term.Path(edit.Path, g.Home)+":"))
	// One line of context, since settings can hold keys.
	old := string(edit.Old)
	patch, _ := udiff.ToUnified("", "", old, udiff.Lines(old, string(edit.New)), 1) // They are edits of old.
	_, hunks, _ := strings.Cut(patch, "@@")
	for line := range strings.Lines("@@" + hunks) {
		line = term.Clean(strings.TrimRight(line, "\r\n"))
		if strings.HasPrefix(line, "+") {
			line = style.Green(line)
		} else if strings.HasPrefix(line, "-") {
			line = style.Red(line)
		}
		fmt.Fprintln(out, line)
	}
}
