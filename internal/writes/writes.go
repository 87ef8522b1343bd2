// Package writes works out which paths a tool call may write, from what the call
// was given. It runs nothing and looks at no file, so it cannot be complete: a
// program may write paths that its command line does not hold. What it cannot
// work out, such as a word with an unknown variable in it, it leaves out.
package writes

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// MaxNames is how many names one call can have. Later ones are left out.
	MaxNames = 256
	// maxTargets is the same for targets.
	maxTargets = 4 * MaxNames
	// MaxScript is the length of the longest script that is read.
	MaxScript = 512 << 10
	// maxWork bounds the bytes of all the words that one call expands to, which
	// loops and variables can multiply. A statement or a word costs itemWork more.
	maxWork  = 8 * MaxScript
	itemWork = 64
	// maxDepth bounds commands that run commands, as in sudo env bash -c.
	maxDepth = 16
	// maxPath and maxElement are the kernel's limits on a path and a name in it.
	maxPath, maxElement = 4096, 255
)

// A Call is what a tool was given.
type Call struct {
	// Dir is the absolute directory that it runs in, or "" if that is not known.
	Dir string `json:",omitempty"`
	// Script is a shell's command line, and Argv a command that needs no shell.
	Script string   `json:",omitempty"`
	Argv   []string `json:",omitempty"`
	// Files are those that an editing tool was told to change.
	Files []string `json:",omitempty"`
	// Env holds the variables of the agent's environment that the command refers to.
	Env map[string]string `json:",omitempty"`
}

// A Name stands for paths that a call may write, and for all below them.
type Name struct {
	// Pattern is clean and absolute, in the syntax of path.Match.
	Pattern string
	// UnlessDir says that the name is void if it is a directory when the call
	// begins. For one, mv a b then writes b/a, and nothing else in b.
	UnlessDir bool
}

// Names returns what the call may write, in the order in which it says so. home
// is what ~ and $HOME stand for, or "" if that is not known.
func (c Call) Names(home string) []Name {
	names, _ := c.Read(home)
	return names
}

// Read returns the call's Names, and its targets.
func (c Call) Read(home string) ([]Name, []Target) {
	found := newFindings()
	c.follow(home, found)
	return found.names, found.targets
}

func (c Call) follow(home string, found *findings) {
	sh := &shell{findings: found, dir: Escape(c.Dir), variables: map[string]word{}}
	for name, value := range c.Env {
		sh.variables[name] = literal(value)
	}
	if home != "" {
		sh.variables["HOME"] = literal(home)
	}
	for _, file := range c.Files {
		sh.nameFile(sh.expandTilde(Escape(file)))
	}
	var argv []word
	for _, arg := range c.Argv {
		argv = append(argv, literal(arg))
	}
	sh.run(argv)
	sh.script(c.Script)
}

// findings are shared by a shell and its subshells.
type findings struct {
	names   []Name
	targets []Target
	// printed are the paths that commands have printed while piped, which counts the
	// pipes and substitutions around the command being run, was above zero.
	printed []Target
	piped   int
	// sourced is set once a file that may set variables has been read in.
	sourced     bool
	functions   map[string]*syntax.Stmt
	work, depth int
	// judgement is nil unless irreversible commands are looked for.
	*judgement
}

func newFindings() *findings { return &findings{functions: map[string]*syntax.Stmt{}} }

// isOver reports whether a limit has been reached.
func (f *findings) isOver() bool { return len(f.targets) >= maxTargets || f.work > maxWork }

func (f *findings) add(name Name) {
	if !isStorable(name.Pattern) {
		return
	}
	known := slices.IndexFunc(f.names, func(other Name) bool { return other.Pattern == name.Pattern })
	if known >= 0 {
		f.names[known].UnlessDir = f.names[known].UnlessDir && name.UnlessDir
	} else if len(f.names) < MaxNames {
		f.names = append(f.names, name)
	}
}

// isStorable reports whether a pattern could match a file that a snapshot holds.
func isStorable(pattern string) bool {
	if !path.IsAbs(pattern) || len(pattern) > maxPath || strings.ContainsAny(pattern, "\x00\n") {
		return false
	}
	if _, err := path.Match(pattern, ""); err != nil {
		return false
	}
	elements := strings.Split(pattern[1:], "/")
	isDevice := elements[0] == "dev" && !strings.HasPrefix(pattern, "/dev/shm/")
	if isDevice || elements[0] == "proc" {
		return false
	}
	return !slices.ContainsFunc(elements, func(element string) bool { return len(Unescape(element)) > maxElement })
}

// PatchedFiles returns the paths in a patch of the kind that apply_patch takes,
// from lines such as "*** Update File: a.go".
func PatchedFiles(patch string) []string {
	var files []string
	for line := range strings.Lines(patch) {
		verb, file, _ := strings.Cut(line, ": ")
		switch verb {
		case "*** Add File", "*** Update File", "*** Delete File", "*** Move to":
			files = append(files, strings.TrimSpace(file))
		}
	}
	return files
}
