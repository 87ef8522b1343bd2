package text

import (
	"fmt"
	"strings"

	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/snap"
)

// An Alarm tells of a mass deletion that the daemon has found.
type Alarm struct {
	// Title and Body are for a desktop notification.
	Title, Body string
	// Command brings the files back, from any directory.
	Command string
}

// MassDeletion words the alarm for a mass deletion.
func (p Page) MassDeletion(deletion snap.MassDeletion) Alarm {
	command := p.command("restore").ID(deletion.Before).Paths(deletion.Root)
	if deletion.Root == p.Home {
		// The user's other programs write in home too, and their work should stay.
		command = command.Words("--missing")
	}
	return Alarm{
		Title:   "snapguard: mass deletion",
		Body:    fmt.Sprintf("%s gone from %s. To get them back:\n%s", textfmt.Count(deletion.Files, "file"), p.path(deletion.Root), command),
		Command: command.String(),
	}
}

// StoreDamaged is what the daemon logs when its verify finds damage.
func (p Page) StoreDamaged() string {
	return "the store is damaged; see what is affected with: " + p.command("verify").String()
}

// ConfigGone warns that the daemon has turned to the store's copy of its configuration.
func ConfigGone(path string) string {
	return textfmt.Quote(path) + " is gone, so the store's copy is used; for the defaults, write an empty file there"
}

// daemonTrouble completes a sentence that begins with "the daemon".
func (p Page) daemonTrouble(health repo.DaemonHealth) string {
	root := health.Trouble
	switch health.State {
	case repo.DaemonStopped:
		return fmt.Sprintf("is NOT working: its process, %d, is stopped, and takes no snapshots", health.PID)
	case repo.DaemonFailing:
		cause, _, _ := strings.Cut(root.Failure, "\n")
		return fmt.Sprintf("is failing at its snapshots of %s: %s", p.path(root.Path), textfmt.Clean(cause))
	default:
		return fmt.Sprintf("is NOT working: its snapshot of %s has been overdue since %s", p.path(root.Path), textfmt.Moment(root.Due, p.Now))
	}
}
