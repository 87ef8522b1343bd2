package text

import (
	"fmt"
	"strings"

	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/capture"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/snap"
)

// A FirstRun is what a first capture of home is about to store.
type FirstRun struct {
	capture.Survey
	// Space is nil if the store could not be measured.
	Space      *repo.Space
	ConfigFile string
}

// FirstRun is the message that announces a first capture of home.
func (p Page) FirstRun(run FirstRun) string {
	size := textfmt.Count(run.Files, "file") + ", " + textfmt.Size(run.Bytes)
	if !run.Complete {
		size = "at least " + size
	}
	sentences := []string{
		"first run: saving home too (" + size + ").",
		"It is compressed, caches are left out, and later runs save only what changed.",
	}
	var largest []string
	for _, share := range run.Largest {
		if share.Bytes > run.Bytes/100 {
			largest = append(largest, p.path(share.Path)+" "+textfmt.Size(share.Bytes))
		}
	}
	if len(largest) > 0 {
		sentences = append(sentences, "Largest: "+strings.Join(largest, ", ")+".")
	}
	if run.Space != nil {
		most := run.Space.Used + max(run.Space.Room(), 0)
		sentences = append(sentences, "The store, "+p.path(p.Store)+", will take at most "+textfmt.Size(most)+".")
	}
	sentences = append(sentences, "To save less: home.exclude in "+p.path(run.ConfigFile)+", or --no-home.")
	return strings.Join(sentences, "\n  ")
}

// StartGaps returns the messages that say what a session's start snapshot lacks.
func (p Page) StartGaps(start *capture.Taken) []string {
	messages := p.unsavedAtStart(start)
	for _, root := range start.Snapshot.Roots {
		totals := root.Totals()
		if totals.Pending > 0 {
			messages = append(messages, fmt.Sprintf(
				"the rest of %s (%s or more) is being saved in the background.\n  Until a file has been reached, it is not protected.",
				p.path(root.Path), textfmt.Size(totals.PendingBytes)))
		}
	}
	return messages
}

func (p Page) unsavedAtStart(start *capture.Taken) (messages []string) {
	if len(start.NewGaps) > 0 {
		messages = append(messages, Warning(p.gapsInBrief("NOT protected", start.NewGaps)))
	}
	if len(start.LastingGaps) > 0 {
		heading := "not in the snapshot"
		if start.LastingGaps[0].Reason == snap.Changing {
			heading = "no sound copy"
		}
		messages = append(messages, p.gapsInBrief(heading, start.LastingGaps))
	}
	return messages
}

// earlyHomeNotes say what a start lacks of a home that was saved while the agent was starting.
func (p Page) earlyHomeNotes(home *capture.Taken) []string {
	notes := p.unsavedAtStart(home)
	if late := home.Snapshot.SavedLate; len(late) > 0 {
		notes = append(notes, p.savedLate(late))
	}
	if home.Snapshot.Roots[0].Totals().Pending > 0 {
		notes = append(notes, "Home took too long to save for tool calls to wait. Until a file was reached, it was not protected.")
	}
	return notes
}

func (p Page) savedLate(late []string) string {
	return "Changed while the agent was starting, before home had been saved: " + p.somePaths(late) +
		".\n  Undo cannot take that back. See earlier versions with: " + p.command("log").Paths(late[0]).String()
}

// HookNotAttached warns that an agent could not be given the hook.
func HookNotAttached(agent *agents.Agent, why error) string {
	return agent.Title + " runs without snapguard's hook, so only timed checkpoints are taken: " + why.Error()
}

// StepUnreadable warns that the summary could not look into a step.
func (p Page) StepUnreadable(id snap.ID, why error) string {
	return "step " + string(id) + " cannot be read: " + p.Cause(why)
}

// HelperStopped is the message for a wrap that waits for a process that a signal has stopped.
func HelperStopped(pid int) string {
	return fmt.Sprintf("waiting, because process %d, which takes the snapshots, is stopped\n  Ctrl-C ends the wait. Let the process go on with: kill -CONT %d", pid, pid)
}

// OwnersUnknown warns that other sessions' changes could not be set apart.
func (p Page) OwnersUnknown(why error) string {
	return "what others changed meanwhile counts as this session's, since a snapshot cannot be read: " + p.Cause(why)
}

// NoSummary is the message for a wrap that stopped waiting for its summary.
func (p Page) NoSummary(why error) string {
	return fmt.Sprintf("%v\n  See what changed with: %s", why, p.command("diff"))
}
