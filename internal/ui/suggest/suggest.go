// Package suggest builds the snapguard commands that are printed for people to
// type next. Each is quoted for a shell, and repeats the flags without which it
// would work on another store or in another directory.
package suggest

import (
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/snap"
)

// A Builder holds what all the commands of one run have in common. The zero
// value builds commands that begin with "snapguard" and repeat no flag.
type Builder struct {
	// Program is the path of the program to run. If it is empty, the shell is
	// left to find snapguard.
	Program string
	// Home, if set, is written as ~ in paths.
	Home string
	// Flags are the flags to repeat and their values, unquoted: "-C", "my dir".
	Flags []string
	// Store, if set, is named with --store, unless Flags name a store already.
	Store string
}

// Command begins a command with its name, and any plain words that follow it.
func (b Builder) Command(words ...string) Command {
	return Command{builder: b}.Words(words...)
}

// Wrap returns the command that runs a program under wrap. The flags come
// first, since wrap gives all that follows the program's name to the program.
func (b Builder) Wrap(program string) string {
	return b.Command("wrap").String() + " " + textfmt.Shell(program)
}

// RepeatedFlags returns the flags that every command repeats, each after a space.
func (b Builder) RepeatedFlags() string {
	var flags string
	if len(b.Flags) > 0 {
		flags = " " + textfmt.Command(b.Flags)
	}
	if b.Store != "" && !slices.Contains(b.Flags, "--store") {
		flags += " --store " + textfmt.ShellPath(b.Store, b.Home)
	}
	return flags
}

// A Command is one command line. Its methods return a longer copy, so several
// commands can be made from one beginning.
type Command struct {
	builder Builder
	// The repeated flags go between these two lists of quoted words.
	beforeFlags, afterDashes []string
}

// Words adds flags or other arguments.
func (c Command) Words(words ...string) Command {
	for _, word := range words {
		c.beforeFlags = append(slices.Clip(c.beforeFlags), textfmt.Shell(word))
	}
	return c
}

// ID adds the id of a snapshot, a session or a step.
func (c Command) ID(id snap.ID) Command { return c.Words(string(id)) }

// Paths adds absolute paths.
func (c Command) Paths(paths ...string) Command {
	c.beforeFlags = slices.Concat(c.beforeFlags, c.quotePaths(paths))
	return c
}

// PathsAfterDashes ends the command with -- and paths, as diff and undo take them.
func (c Command) PathsAfterDashes(paths ...string) Command {
	c.afterDashes = slices.Concat(c.afterDashes, c.quotePaths(paths))
	return c
}

func (c Command) quotePaths(paths []string) []string {
	quoted := make([]string, len(paths))
	for i, path := range paths {
		quoted[i] = textfmt.ShellPath(path, c.builder.Home)
	}
	return quoted
}

// String returns the command as it is typed.
func (c Command) String() string {
	program := "snapguard"
	if c.builder.Program != "" {
		program = textfmt.ShellPath(c.builder.Program, c.builder.Home)
	}
	line := program + " " + strings.Join(c.beforeFlags, " ") + c.builder.RepeatedFlags()
	if len(c.afterDashes) > 0 {
		line += " -- " + strings.Join(c.afterDashes, " ")
	}
	return line
}
