package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/session/hook"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/internal/ui/term"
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
	g, err := a.open(strict)
	if err != nil {
		return err
	}
	stop := a.bar("Testing")
	findings, err := g.Doctor(ctx)
	stop()
	if err != nil {
		return err
	}
	findings = append(findings, hookFindings(g)...)
	healthy := !slices.ContainsFunc(findings, func(f guard.Finding) bool { return f.Level == guard.Problem })
	if a.json {
		err = printJSON(newDoctorObject(findings, healthy))
	} else {
		printFindings(g, findings, healthy)
	}
	if err == nil && !healthy {
		return exitFailed
	}
	return err
}

func hookFindings(g *guard.Guard) (findings []guard.Finding) {
	// A hook prints nothing, so this is the only place where its failure shows.
	if message, at := hook.In(g.StoreDir()).LastFailure(); message != "" && g.Now().Sub(at) < 7*24*time.Hour {
		findings = append(findings, guard.Finding{
			Check: guard.CheckHooks, Level: guard.Advice, Message: "a hook failed " + term.Moment(at, g.Now()) + ": " + strings.TrimSpace(message),
			Fix: "snapguard snapshot", Cost: "one more snapshot, to make up for the one that was missed",
		})
	}
	for _, name := range agents.Names() {
		agent, _ := agents.Named(name) // The names are the table's own.
		f := guard.Finding{
			Check: guard.CheckHooks, Level: guard.Advice,
			Fix: "snapguard hooks install " + name, Cost: "it edits the agent's settings; it shows how, and asks first",
		}
		switch status := agent.Check(g.Hook()); {
		case status.Problem != "":
			f.Level, f.Message = guard.Problem, agent.Title+": "+strings.TrimSuffix(status.Problem, "; run: "+f.Fix)
		case status.Installed:
			f = guard.Finding{Check: guard.CheckHooks, Level: guard.Good, Message: agent.Title + " has the hook"}
		case status.Used:
			f.Message = agent.Title + " has no hook, so it gets no session unless it is started with wrap"
		default:
			continue
		}
		findings = append(findings, f)
	}
	if findings == nil {
		return []guard.Finding{{Check: guard.CheckHooks, Level: guard.Good, Message: "no agent that takes a hook has been set up by this user"}}
	}
	return findings
}

func printFindings(g *guard.Guard, findings []guard.Finding, healthy bool) {
	style := term.StyleFor(os.Stdout)
	paint := map[guard.Level]func(string) string{guard.Good: style.Green, guard.Advice: style.Yellow, guard.Problem: style.Red}
	const margin = "           "
	// What concerns no one root comes last.
	findings = slices.Clone(findings)
	slices.SortStableFunc(findings, func(a, b guard.Finding) int { return min(len(b.Path), 1) - min(len(a.Path), 1) })
	for i, f := range findings {
		if i == 0 || f.Path != findings[i-1].Path {
			heading := "This machine"
			if f.Path != "" {
				heading = term.Path(f.Path, g.Home)
			}
			fmt.Println(style.Bold(heading))
		}
		fmt.Printf("  %s %s\n", paint[f.Level](term.Pad(string(f.Level), 8)), strings.ReplaceAll(term.Clean(f.Message), "\n", "\n"+margin))
		if f.Fix != "" {
			fmt.Printf("%sFix:  %s\n%sCost: %s\n", margin, style.Bold(f.Fix), margin, f.Cost)
		}
	}
	if healthy {
		fmt.Println("\nSnapshots and restores work.")
	} else {
		fmt.Println("\nFix what is marked as a problem, then run again: snapguard doctor")
	}
}

type doctorObject struct {
	Healthy  bool            `json:"healthy"`
	Findings []findingObject `json:"findings"`
}

type findingObject struct {
	Check guard.Check `json:"check"`
	Level guard.Level `json:"level"`
	*report.Path
	Backend string `json:"backend,omitempty"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
	Cost    string `json:"cost,omitempty"`
}

func newDoctorObject(findings []guard.Finding, healthy bool) doctorObject {
	object := doctorObject{Healthy: healthy}
	for _, f := range findings {
		o := findingObject{Check: f.Check, Level: f.Level, Backend: string(f.Backend), Message: f.Message, Fix: f.Fix, Cost: f.Cost}
		if f.Path != "" {
			o.Path = new(report.NewPath(f.Path))
		}
		object.Findings = append(object.Findings, o)
	}
	return object
}
