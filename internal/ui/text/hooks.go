package text

import (
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/doctor"
	"github.com/snapguard/snapguard/internal/textfmt"
)

// An AgentHook is the state of one agent's permanent hook.
type AgentHook struct {
	Agent *agents.Agent
	agents.Status
}

// Hooks is what doctor has found out about agents' hooks.
type Hooks struct {
	// Failure, if set, is what went wrong in a hook lately, at FailedAt.
	Failure  string
	FailedAt time.Time
	Agents   []AgentHook
}

// HookFindings words the state of the hooks as findings of doctor's.
func (p Page) HookFindings(hooks Hooks) []Finding {
	var findings []Finding
	if hooks.Failure != "" {
		findings = append(findings, Finding{
			Check: doctor.CheckHooks, Level: doctor.Advice,
			Message: "a hook failed " + textfmt.Moment(hooks.FailedAt, p.Now) + ": " + strings.TrimSpace(hooks.Failure),
			Fix:     p.command("snapshot").String(),
			Cost:    "one more snapshot, to make up for the one that was missed",
		})
	}
	for _, h := range hooks.Agents {
		switch {
		case h.Off != nil:
			findings = append(findings, p.hooksOff(h))
		case h.Problem != "" && h.Problem == h.Agent.Advice:
			findings = append(findings, Finding{
				Check: doctor.CheckHooks, Level: doctor.Problem, Message: h.Problem,
				Fix: h.Agent.Name, Cost: "none; until then it gets sessions only under wrap",
			})
		case h.Problem != "":
			findings = append(findings, p.adviseInstall(h.Agent, doctor.Problem, h.Agent.Title+": "+h.Problem))
		case h.Installed:
			findings = append(findings, Finding{Check: doctor.CheckHooks, Level: doctor.Good, Message: h.Agent.Title + " has the hook"})
		case h.Used:
			message := h.Agent.Title + " has no hook, so it gets no session unless it is started with wrap"
			findings = append(findings, p.adviseInstall(h.Agent, doctor.Advice, message))
		}
	}
	if len(findings) == 0 {
		return []Finding{{Check: doctor.CheckHooks, Level: doctor.Good, Message: "no agent that takes a hook has been set up by this user"}}
	}
	return findings
}

// hooksOff is a problem where the user counts on the installed hook for sessions.
// Otherwise the setting only costs a wrapped session its steps.
func (p Page) hooksOff(h AgentHook) Finding {
	f := Finding{
		Check: doctor.CheckHooks, Level: doctor.Problem,
		Message: h.Agent.Title + ": " + h.Off.Key + " in " + p.path(h.Off.File) + " turns all its hooks off, snapguard's too",
		Fix:     `"${EDITOR:-vi}" ` + textfmt.ShellPath(h.Off.File, p.Home),
		Cost:    "once you have taken that setting out, the agent's other hooks run again too",
	}
	if !h.Installed {
		f.Check, f.Level = doctor.CheckProtection, doctor.Advice
	}
	return f
}

func (p Page) adviseInstall(agent *agents.Agent, level doctor.Level, message string) Finding {
	return Finding{
		Check: doctor.CheckHooks, Level: level, Message: message,
		Fix:  p.command("hooks", "install", agent.Name).String(),
		Cost: "it edits the agent's settings; it shows how, and asks first",
	}
}

// SettingsEdit shows an edit to an agent's settings as a patch.
func (p Page) SettingsEdit(edit *agents.Edit) string {
	verb := "Edit"
	if edit.Old == nil {
		verb = "Create"
	} else if edit.New == nil {
		verb = "Remove"
	}
	var out lines
	out.add(p.Style.Bold(verb + " " + p.path(edit.Path) + ":"))

	const contextLines = 1 // No more, since settings can hold keys.
	old := string(edit.Old)
	// This fails only for edits that do not fit old, and these were made from it.
	patch, _ := udiff.ToUnified("", "", old, udiff.Lines(old, string(edit.New)), contextLines)
	_, hunks, _ := strings.Cut(patch, "@@")
	for line := range strings.Lines("@@" + hunks) {
		line = textfmt.Clean(strings.TrimRight(line, "\r\n"))
		if strings.HasPrefix(line, "+") {
			line = p.Style.Green(line)
		} else if strings.HasPrefix(line, "-") {
			line = p.Style.Red(line)
		}
		out.add(line)
	}
	return out.String()
}

// A HookChange is the outcome of hooks install or hooks uninstall.
type HookChange struct {
	// AgentHook is the state afterwards.
	AgentHook
	Install, DryRun bool
	// Edited is false if the settings needed no edit.
	Edited bool
}

// HookChanged ends the page of hooks install and hooks uninstall.
func (p Page) HookChanged(c HookChange) string {
	var out lines
	switch {
	case c.Edited && c.DryRun:
		out.add("Dry run: nothing was changed.")
	case c.Edited && c.Install:
		out.addf("Installed. From its next start, %s gets sessions and steps without wrap.", c.Agent.Title)
		out.addf("Take it out with: %s", p.command("hooks", "uninstall", c.Agent.Name))
	case c.Edited:
		out.addf("Uninstalled from %s.", c.Agent.Title)
	case c.Install:
		out.addf("Nothing to do: %s has the hook already.", c.Agent.Title)
	default:
		out.addf("Nothing to do: %s does not have the hook.", c.Agent.Title)
	}
	if c.Install && !c.DryRun && c.Problem != "" {
		problem := c.Problem
		if c.Reinstall {
			problem += "; run: " + p.command("hooks", "install", c.Agent.Name).String()
		}
		out.add(p.Style.Yellow("It does not run yet. " + textfmt.Clean(problem)))
	}
	return out.String()
}
