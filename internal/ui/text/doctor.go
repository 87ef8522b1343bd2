package text

import (
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/doctor"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/ui/report"
)

// Doctor is the page of the doctor command: the findings under the root that
// each is about, and then those about the machine.
func (p Page) Doctor(findings []Finding, healthy bool) string {
	var aboutRoots, aboutMachine []Finding
	for _, f := range findings {
		if f.Path != "" {
			at := len(aboutRoots)
			for i, other := range aboutRoots {
				if other.Path == f.Path {
					at = i + 1
				}
			}
			aboutRoots = slices.Insert(aboutRoots, at, f)
		} else {
			aboutMachine = append(aboutMachine, f)
		}
	}
	var out lines
	for i, f := range aboutRoots {
		if i == 0 || f.Path != aboutRoots[i-1].Path {
			out.add(p.Style.Bold(p.path(f.Path)))
		}
		p.finding(&out, f)
	}
	if len(aboutMachine) > 0 {
		out.add(p.Style.Bold("This machine"))
	}
	for _, f := range aboutMachine {
		p.finding(&out, f)
	}
	out.add("")
	if p.countSetupFixes(findings) > 1 {
		out.addf("One command installs the hooks and the service, and takes home's first snapshot: %s", p.Style.Bold(p.command("setup").String()))
	}
	if healthy {
		out.add(report.Protected.Say(FactsOf(findings)) + ".")
	} else {
		out.addf("Fix what is marked as a problem, then run again: %s", p.command("doctor"))
	}
	return out.String()
}

// countSetupFixes counts the findings whose fix is among the things that setup does.
func (p Page) countSetupFixes(findings []Finding) (n int) {
	for _, f := range findings {
		switch {
		case strings.HasPrefix(f.Fix, p.command("hooks", "install").String()) && f.Level == doctor.Advice,
			f.Fix == p.command("service", "install").String(), f.Fix == p.command("snapshot").Paths(p.Home).String():
			n++
		}
	}
	return n
}

func (p Page) finding(out *lines, f Finding) {
	const margin = "           "
	level := textfmt.Pad(string(f.Level), 8)
	switch f.Level {
	case doctor.Good:
		level = p.Style.Green(level)
	case doctor.Advice:
		level = p.Style.Yellow(level)
	case doctor.Problem:
		level = p.Style.Red(level)
	}
	out.addf("  %s %s", level, strings.ReplaceAll(textfmt.Clean(f.Message), "\n", "\n"+margin))
	if f.Fix != "" {
		out.add(margin + "Fix:  " + p.Style.Bold(f.Fix))
		out.add(margin + "Cost: " + f.Cost)
	}
}
