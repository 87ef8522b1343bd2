package text

import (
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/ui/report"
)

// irreversibleNotes has one line for all the commands that no snapshot can take back, if there are any.
func irreversibleNotes(commands []history.Irreversible) []string {
	const mostNamed = 4
	var kinds, named []string
	for _, c := range commands {
		if slices.Contains(kinds, c.Command) {
			continue
		}
		words := textfmt.Clean(c.Command)
		if c.Step != "" {
			words += " (step " + string(c.Step) + ")"
		}
		if kinds = append(kinds, c.Command); len(named) < mostNamed {
			named = append(named, words)
		}
	}
	if len(named) == 0 {
		return nil
	}
	line := "! " + report.Irreversible + ": " + strings.Join(named, ", ")
	if more := len(commands) - len(named); more > 0 {
		line += " and " + number(more) + " more"
	}
	return []string{line}
}
