package text

import (
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/setup"
	"github.com/snapguard/snapguard/internal/textfmt"
)

// The questions of setup, and the label of its progress bar.
const (
	AskToSetUp  = "Go ahead? [y/N]"
	AskToRemove = "Remove it? [y/N]"
	SettingUp   = "Setting up"
)

// SetupDryRun ends the page of a dry run.
const SetupDryRun = "Dry run: nothing was changed.\n"

// SetupPlan is the plan of setup, or of setup --remove. With patches it shows the edits
// to the user's own files, and to the shell's.
func (p Page) SetupPlan(plan *setup.Plan, patches bool) string {
	var out lines
	for _, part := range plan.Parts {
		for _, edit := range part.Edits {
			if patches && (part.Kind == setup.Shell || edit.Old != nil && edit.New != nil) {
				out.add(p.SettingsEdit(edit))
			}
		}
	}
	switch planned := plan.Count(setup.Planned) > 0; {
	case planned && plan.Removal:
		out.add(p.Style.Bold("To remove:"))
	case planned:
		out.add(p.Style.Bold("To set up:"))
	case plan.Count(setup.Failed) > 0:
		out.add("Nothing can be changed:")
	case plan.Removal:
		out.add("Nothing to do: setup has installed nothing that is still here.")
	default:
		out.add("Nothing to do: setup has been run, and nothing has changed since.")
	}
	if !plan.Removal && !slices.ContainsFunc(plan.Parts, func(part *setup.Part) bool { return part.Kind == setup.Hook }) {
		p.setupRow(&out, "agents", "none found, of "+strings.Join(agents.Names(), ", ")+"\nrun setup again once you have one")
	}
	for _, part := range plan.Parts {
		p.setupRow(&out, partLabel(part), p.PartMessage(part, plan.Removal))
	}
	out.add("")
	return out.String()
}

func (p Page) setupRow(out *lines, label, message string) {
	const width = 12
	if textfmt.Width(label) > width {
		out.add("  " + label)
		label = ""
	}
	out.add("  " + textfmt.Pad(label, width) + " " + strings.ReplaceAll(textfmt.Clean(message), "\n", "\n"+strings.Repeat(" ", width+3)))
}

func partLabel(part *setup.Part) string {
	switch part.Kind {
	case setup.Hook:
		return part.Agent.Title
	case setup.Shell:
		return textfmt.Quote(part.Name)
	case setup.Snapshot:
		return "home"
	default:
		return "service"
	}
}

// PartMessage says what becomes of a part of a setup, or why nothing does.
func (p Page) PartMessage(part *setup.Part, removal bool) string {
	what := map[setup.Kind]string{
		setup.Hook: "the hook", setup.Shell: "aliases and completions", setup.Snapshot: "the first snapshot", setup.Service: "the daemon",
	}[part.Kind]
	isSkill := func(path string) bool { return strings.HasSuffix(path, "/SKILL.md") }
	if slices.ContainsFunc(part.Paths, isSkill) {
		what = "the hook and the skill"
	}
	if part.Kind == setup.Shell && !removal {
		what = "completions"
		if len(part.Aliases) > 0 {
			what = "aliases (" + strings.Join(part.Aliases, ", ") + ") and completions"
		}
	}
	switch {
	case part.State == setup.Failed:
		return "FAILED: " + p.Explain(part.Err).Message
	case part.State == setup.Unchanged:
		return "already there: " + what
	case part.State == setup.Skipped:
		return "skipped: " + p.whySkipped(part)
	case part.State == setup.Kept && removal:
		return what + " stays, since setup has no record of installing it\nremove it with: " + p.removeCommand(part)
	case part.State == setup.Kept:
		return "left as it is: you have a daemon or a unit of your own\nto renew the unit: " + p.command("service", "install").String()
	case part.Stays:
		return "setup's changes to the hook, in " + p.places(part.Paths) + "\nthe hook stays, since you had it before; remove it with: " + p.removeCommand(part)
	case part.Kind == setup.Snapshot:
		return what + ", kept in " + p.path(p.Store)
	case part.Kind == setup.Service && !removal:
		return "snapshots on a schedule, by " + p.places(part.Paths)
	case part.Kind == setup.Hook && len(part.Edits) == 0:
		return "this version of snapguard for the hook, in " + p.places(part.Paths)
	default:
		return what + ", in " + p.places(part.Paths)
	}
}

func (p Page) places(paths []string) string {
	var shown []string
	for _, path := range paths {
		shown = append(shown, p.path(path))
	}
	return strings.Join(shown, "\nand ")
}

func (p Page) whySkipped(part *setup.Part) string {
	switch part.Kind {
	case setup.Shell:
		return "aliases and completions are for bash, zsh and fish\nstart an agent with: " + p.command("wrap", "AGENT").String()
	case setup.Snapshot:
		return "home is missing, or the configuration leaves it out"
	default:
		return "no systemd runs for this login\nfor snapshots between sessions, keep this running: " + p.command("daemon").String()
	}
}

func (p Page) removeCommand(part *setup.Part) string {
	switch {
	case !part.Stays:
		return p.command("setup", "--remove").String()
	case part.Kind == setup.Hook:
		return p.command("hooks", "uninstall", part.Name).String()
	default:
		return p.command("service", "uninstall").String()
	}
}

// SetupApplied tells what came of the parts that were planned.
func (p Page) SetupApplied(plan *setup.Plan, tried []*setup.Part) string {
	var out lines
	for _, part := range tried {
		var message string
		switch {
		case part.State == setup.Planned:
			message = "not done"
		case part.State == setup.Failed:
			message = p.PartMessage(part, plan.Removal)
		case plan.Removal && part.Stays:
			message = "as it was before setup"
		case plan.Removal:
			message = "removed"
		case part.DeafProfile != "":
			message = "done, but a login shell, as in ssh or tmux, may not read ~/.bashrc\nadd this line to " + p.path(part.DeafProfile) + `: [ -n "$BASH" ] && . ~/.bashrc`
		case part.Kind == setup.Shell:
			message = "done; it takes effect in each new shell"
		case part.Kind == setup.Snapshot:
			message = firstSnapshot(part)
		case part.Kind == setup.Service:
			message = "running"
		default:
			message = "the hook is installed"
		}
		p.setupRow(&out, partLabel(part), message)
	}
	out.add("")
	return out.String()
}

func firstSnapshot(part *setup.Part) string {
	s := &part.Taken.Snapshot
	message := "snapshot " + string(s.ID)
	if totals := s.Roots[0].Totals(); totals.Counted {
		message += ": " + textfmt.Count(totals.Files, "file") + ", " + textfmt.Size(totals.Bytes)
	}
	if gaps := len(part.Taken.NewGaps); gaps > 0 {
		message += "; NOT covered: " + count(gaps, "path")
	}
	return message
}

// SetupFacts are what the end of setup tells of.
type SetupFacts struct {
	// Findings and Healthy are doctor's.
	Findings []Finding
	Healthy  bool
	// OnPath says that a shell finds this program by its name, and SudoFinds that sudo does.
	OnPath, SudoFinds bool
	HasVault          bool
}

// SetupEnd is doctor's verdict, with what stands against it, and what is left to do.
func (p Page) SetupEnd(plan *setup.Plan, facts SetupFacts) string {
	var out lines
	faults := slices.DeleteFunc(slices.Clone(facts.Findings), func(f Finding) bool { return !f.IsFault() })
	out.WriteString(strings.TrimLeft(p.Doctor(faults, facts.Healthy), "\n"))
	p.setupFailures(&out, plan, "setup")
	if !facts.OnPath {
		out.addf("Your PATH does not lead to this snapguard, so type it as: %s", textfmt.ShellPath(plan.Program, p.Home))
	}
	out.addf("To take it all away again: %s", p.command("setup", "--remove"))
	if !facts.HasVault {
		out.add("An agent could delete the snapshots too. A vault keeps them out of its reach:")
		out.add("  " + p.Style.Bold(p.VaultCommand(plan.Program, facts)))
	}
	return out.String()
}

// VaultCommand is the command that installs a vault, or "" if there is one.
func (p Page) VaultCommand(program string, facts SetupFacts) string {
	switch {
	case facts.HasVault:
		return ""
	case facts.SudoFinds:
		return "sudo snapguard vault install"
	default:
		return "sudo " + textfmt.ShellPath(program, p.Home) + " vault install"
	}
}

func (p Page) setupFailures(out *lines, plan *setup.Plan, command ...string) {
	var failed []string
	for _, part := range plan.Parts {
		if part.State == setup.Failed {
			failed = append(failed, partLabel(part))
		}
	}
	if len(failed) > 0 {
		out.add(p.Style.Red("NOT done: "+strings.Join(failed, ", ")+".") + " Mend what is marked FAILED, then run again: " + p.command(command...).String())
	}
}

// RemovalEnd ends the page of setup --remove.
func (p Page) RemovalEnd(plan *setup.Plan, hasStore bool) string {
	var out lines
	p.setupFailures(&out, plan, "setup", "--remove")
	if slices.ContainsFunc(plan.Parts, func(part *setup.Part) bool { return part.Kind == setup.Shell && part.State == setup.Done }) {
		out.add("Shells that are open keep their aliases until you close them.")
	}
	if hasStore {
		out.addf("The snapshots stay, in %s. Delete them with: %s", p.path(p.Store), p.command("purge"))
	}
	return out.String()
}

// Stranded says what would be left behind by a purge, and how to remove it.
func (p Page) Stranded(parts []*setup.Part) string {
	if len(parts) == 0 {
		return ""
	}
	var out lines
	var commands []string
	out.add("It would strand:")
	for _, part := range parts {
		p.setupRow(&out, partLabel(part), map[setup.Kind]string{
			setup.Hook:    "its hook, which would stay in its settings and protect nothing",
			setup.Shell:   "its aliases, which would begin a new store",
			setup.Service: "its unit, which would fail to start, or begin a new store",
		}[part.Kind])
		if command := p.removeCommand(part); !slices.Contains(commands, command) {
			commands = append(commands, command)
		}
	}
	out.add("Remove those, before or after, with: " + strings.Join(commands, " && "))
	return out.String()
}
