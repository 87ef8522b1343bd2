package text

import (
	"fmt"
	"strings"

	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/snap"
)

// AgentIsNoCommand is the error for an agent's command line that lacks wrap before it.
func (p Page) AgentIsNoCommand(words []string) error {
	return failure(Usage, "%s is not one of snapguard's commands.\n  To run it with snapshots around it: %s %s",
		words[0], p.command("wrap"), textfmt.Command(words))
}

// OtherWordForCommand is the error for what other programs call one of the commands, or nil.
func (p Page) OtherWordForCommand(word string) error {
	switch strings.ToLower(word) {
	case "rollback", "revert", "recover", "rewind", "reset", "undelete":
		return failure(Usage, "there is no command %s.\n  Take back what the agent did: %s\n  Go back to a time:            %s\n  Look for a lost file:         %s",
			word, p.command("undo"), p.command("restore", "5m-ago"), p.command("find", "--deleted"))
	case "install", "init", "enable":
		return failure(Usage, "there is no command %s.\n  Turn protection on: %s", word, p.command("setup"))
	case "uninstall", "disable":
		return failure(Usage, "there is no command %s.\n  Turn protection off, and keep the snapshots: %s", word, p.command("setup", "--remove"))
	}
	return nil
}

// A PathCommand is a command whose paths come after a WHEN or an id.
type PathCommand string

// The commands.
const (
	DiffCommand    PathCommand = "diff"
	UndoCommand    PathCommand = "undo"
	RestoreCommand PathCommand = "restore"
	ListCommand    PathCommand = "ls"
	ShowCommand    PathCommand = "show"
)

// MeantPaths are a command's arguments as they were typed, sorted by what they name.
type MeantPaths struct {
	Moments, Paths []string
	// HasSession says that a session has run in the workspace.
	HasSession bool
	// LastHeld is the last snapshot that has the one path, if the usual one to go back to lacks it.
	LastHeld snap.ID
}

// MeantAPath adds the right form to an error about a WHEN or an id that is a path.
func (p Page) MeantAPath(err error, command PathCommand, meant MeantPaths) error {
	right := p.command(string(command)).Words(p.Restraints...).Words(meant.Moments...)
	if command == DiffCommand || command == UndoCommand {
		err = fmt.Errorf("%w\n  If you mean the path: %s", err, right.PathsAfterDashes(meant.Paths...))
		if command == UndoCommand && !meant.HasSession {
			return fmt.Errorf("%w\n  No session has run here, so look for a version to restore: %s", err, p.command("log").Paths(meant.Paths[0]))
		}
		return err
	}
	if len(meant.Moments) > 0 {
		return fmt.Errorf("%w\n  If you mean the path, it goes last: %s", err, right.Paths(meant.Paths...))
	}
	when, means := "latest", "as in the newest snapshot"
	if meant.HasSession {
		when, means = "start", "as before the last session"
	}
	if meant.LastHeld != "" {
		when, means = string(meant.LastHeld), "as it was last saved"
	}
	return fmt.Errorf("%w\n  If you mean the path, %s: %s\n  See its versions with: %s",
		err, means, right.Words(when).Paths(meant.Paths...), p.command("log").Paths(meant.Paths[0]))
}

// NotAProgram explains why the first word of what wrap was given is no program, if that
// is a mistake in how the command was typed. Otherwise it returns "".
func (p Page) NotAProgram(words []string) string {
	name := words[0]
	variable, _, assigns := strings.Cut(name, "=")
	switch {
	case assigns && variable != "" && !strings.ContainsAny(variable, "/ \t"):
		return fmt.Sprintf("%s sets a variable, and is no program.\n  Run it with: %s env %s", textfmt.Quote(name), p.command("wrap"), textfmt.Command(words))
	case strings.ContainsAny(name, " \t\n|&;<>"):
		script := strings.TrimSpace(name + " " + textfmt.Command(words[1:]))
		return fmt.Sprintf("no program is called %s: the quotes made the whole command one word, and wrap starts no shell.\n  Leave out the quotes, or run it with: %s sh -c %s",
			textfmt.Shell(name), p.command("wrap"), textfmt.Shell(script))
	}
	return ""
}
