// Package agents knows the coding agents: how to recognise one, how to give it
// snapguard's hook for one run or for good, how to read what the hook is sent,
// and which files are the agent's own. It knows nothing of snapshots, and of
// snapguard imports only footprint, textfmt and writes.
package agents

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/footprint"
	"github.com/snapguard/snapguard/internal/textfmt"
)

// All are the agents that snapguard knows. Each is described in the file of its name.
var All = []*Agent{claude, codex, copilot, cursor, gemini, opencode, pi, qwen}

// untested follows the name of an agent that no test runs.
const untested = " (untested)"

// An Agent is all that snapguard knows of one coding agent.
type Agent struct {
	// Name is its command, and Title what its makers call it.
	Name, Title string
	// Advice is what its user must still do once the hook is installed.
	Advice string
	// npm is the package that runners such as npx start it from.
	npm string
	// otherCommand, if set, starts it too.
	otherCommand string

	// What it tells the hook.

	// events are those that the hook is registered for.
	events []event
	// decode reads what the hook is sent. With an error, it still returns the
	// fields that it could read.
	decode func(io.Reader) (payload, error)
	// readOnly are the tools that need no checkpoint. Any other may write.
	readOnly []string
	// serial is set if the calls of one conversation never overlap.
	serial bool
	// projectVar names a variable that holds the directory it was started in.
	projectVar string
	// answer is nil if it takes commonAnswer.
	answer func(Event, Notice) string

	// How it is given the hook.

	// timeout is a minute, in the agent's own unit.
	timeout int
	// flat is set if an event lists hooks, and not groups of them, in a file that
	// has a version. It is the form of one, given its command and timeout.
	flat string
	// home holds its settings. The paths of the next three fields are relative to it.
	home configDir
	// The permanent hook is either added to the user's settings file, or is files
	// of its own. ownDir, if set, holds just those files, and is removed with them.
	settings string
	files    func(*Agent, Hook) []file
	ownDir   string
	// whyOff, if set, says why an installed hook will not run, or returns "".
	whyOff func(*Agent, Hook) string
	// hookSwitch, if set, is the setting that turns all its hooks off.
	hookSwitch *hookSwitch
	// attach is nil if the agent takes no hook for just one run.
	attach func(*Agent, Hook, *launch) error

	// footprint is which files are its own. The name in it is taken from Title.
	footprint footprint.Program
}

// Footprints returns the files of every agent, for exclude.NewAppState and risks.Check.
func Footprints() []footprint.Program {
	var programs []footprint.Program
	for _, a := range All {
		program := a.footprint
		program.Name = strings.TrimSuffix(a.Title, untested)
		programs = append(programs, program)
	}
	return append(programs, otherAgents...)
}

// An event is the agent's name for a moment at which it calls the hook.
type event struct {
	name string
	kind Kind
}

type file struct{ name, text string }

// A configDir is $variable/below or, if that is not set, ~/fallback/below.
type configDir struct {
	variable, fallback, below string
	// fixed, if set, is the directory, in place of all that.
	fixed string
}

func (p configDir) path(name string) string {
	if p.fixed != "" {
		return filepath.Join(p.fixed, name)
	}
	top := cmp.Or(os.Getenv(p.variable), filepath.Join(os.Getenv("HOME"), p.fallback))
	return filepath.Join(top, p.below, name)
}

// Names lists the agents' names.
func Names() []string {
	var names []string
	for _, a := range All {
		names = append(names, a.Name)
	}
	return names
}

// List is the names in words, with those marked that are untested.
func List() string {
	names := Names()
	for i, a := range All {
		if strings.HasSuffix(a.Title, untested) {
			names[i] += untested
		}
	}
	return strings.Join(names, ", ")
}

// Named returns the agent of that name, which may also be its title.
func Named(name string) (*Agent, error) {
	for _, a := range All {
		if strings.EqualFold(name, a.Name) || strings.EqualFold(strings.ReplaceAll(name, "-", " "), a.Title) {
			return a, nil
		}
	}
	return nil, fmt.Errorf("%s is not an agent that snapguard knows; choose one of %s", textfmt.Quote(name), List())
}

// Recognize returns the agent that a command line starts, or nil.
func Recognize(argv []string) *Agent {
	a, _ := recognize(argv)
	return a
}

// runners are commands that start the first word after them that is no option.
var runners = [][]string{
	{"npx"}, {"bunx"}, {"pnpx"}, {"bun", "x"}, {"pnpm", "dlx"}, {"pnpm", "exec"}, {"yarn", "dlx"},
	{"npm", "exec", "--"}, {"node"}, {"env"}, {"nice"}, {"nohup"},
}

// recognize also returns the index of the agent's first argument.
func recognize(argv []string) (*Agent, int) {
	for at := 0; at < len(argv); {
		if a := byProgram(argv[at]); a != nil {
			return a, at + 1
		}
		i := slices.IndexFunc(runners, func(words []string) bool {
			end := at + len(words)
			return end <= len(argv) && words[0] == filepath.Base(argv[at]) && slices.Equal(words[1:], argv[at+1:end])
		})
		if i < 0 {
			break
		}
		// Other options may take a value, which could be mistaken for the program.
		for at += len(runners[i]); at < len(argv); at++ {
			if !slices.Contains([]string{"-y", "--yes", "--bun", "--"}, argv[at]) && !strings.Contains(argv[at], "=") {
				break
			}
		}
	}
	return nil, 0
}

func byProgram(word string) *Agent {
	at := strings.LastIndexByte(word, '@')
	if at > 0 && !strings.Contains(word[at:], "/") {
		word = word[:at] // a package's version
	}
	for _, a := range All {
		isPackage := a.npm != "" && (word == a.npm || strings.Contains(word, "node_modules/"+a.npm+"/"))
		if name := filepath.Base(word); isPackage || name == a.Name || name == a.otherCommand {
			return a
		}
	}
	return nil
}
