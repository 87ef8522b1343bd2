// Package agents knows the coding agents: how to recognise one, how to give it
// snapguard's hook for one run or for good, and how to read what the hook is
// sent. It knows nothing of snapshots, and of snapguard imports only textfmt.
package agents

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/textfmt"
)

// An Agent is one coding agent's way with hooks.
type Agent struct {
	// Name is its command, and Title what its makers call it.
	Name, Title string
	// Advice is what its user must still do once the hook is installed.
	Advice string

	npm    string
	events []event
	// readOnly are the tools that need no checkpoint. Any other may write.
	readOnly []string
	// serial is set if the calls of one conversation never overlap.
	serial bool
	// projectVar names a variable that holds the directory it was started in.
	projectVar string
	// timeout is a minute, in the agent's own unit.
	timeout int

	// The permanent hook is either a part of the user's settings file or files
	// of its own, both relative to home.
	home     place
	settings string
	files    func(*Agent, Hook) []file
	// off says why an installed hook will not run, or returns "".
	off func(*Agent, Hook) string
	// attach is nil if the agent takes no hook for just one run.
	attach func(*Agent, Hook, *launch) error
}

type event struct {
	name string
	kind Kind
}

type file struct{ name, text string }

// A place is $variable/below or, if that is not set, ~/fallback/below.
type place struct{ variable, fallback, below string }

func (p place) path(name string) string {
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

// Named returns the agent of that name, which may also be its title.
func Named(name string) (*Agent, error) {
	for _, a := range All {
		if strings.EqualFold(name, a.Name) || strings.EqualFold(strings.ReplaceAll(name, "-", " "), a.Title) {
			return a, nil
		}
	}
	return nil, fmt.Errorf("%s is not an agent that snapguard knows; choose one of %s", textfmt.Quote(name), strings.Join(Names(), ", "))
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
	if at := strings.LastIndexByte(word, '@'); at > 0 && !strings.Contains(word[at:], "/") {
		word = word[:at] // a package's version
	}
	for _, a := range All {
		if word == a.npm || filepath.Base(word) == a.Name || strings.Contains(word, "node_modules/"+a.npm+"/") {
			return a
		}
	}
	return nil
}
