package compat

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestCommandsAndFlags(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	today := facts{}
	addCommand(w, today, nil)
	for _, name := range completions(w, "snapshot", "--backend") {
		today.add("snapguard --backend="+name, present)
	}
	checkGolden(t, "flags.txt", today)
}

// flagLine matches a flag in --help: its letter, its name, and its value's name.
var flagLine = regexp.MustCompile(`(?m)^ {2}(?:(-\w), | {4})(--[\w-]+)( \S+)?(?:\[=\S*\])? {2,}\S`)

// addCommand notes a command, its flags, and the commands and fixed words below it.
func addCommand(w *world.World, today facts, words []string) {
	command := strings.Join(slices.Concat([]string{"snapguard"}, words), " ")
	today.add(command, present)
	help := w.Run(slices.Concat(words, []string{"--help"})...).Stdout
	for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
		letter, name, value := match[1], match[2], match[3]
		if value == "" {
			today.add(command+" "+name, "switch")
		} else {
			today.add(command+" "+name, "takes a value")
		}
		if letter != "" {
			today.add(command+" "+letter, name)
		}
	}
	hasCommands := strings.Contains(help, command+" [command]")
	if slices.Equal(words, []string{"help"}) {
		return // It completes to every other command.
	}
	for _, word := range completions(w, words...) {
		if hasCommands {
			addCommand(w, today, slices.Concat(words, []string{word}))
		} else {
			today.add(command+" "+word, present)
		}
	}
}

// completions returns the words that a shell would offer next.
func completions(w *world.World, words ...string) []string {
	var offered []string
	output := w.Run(slices.Concat([]string{"__completeNoDesc"}, words, []string{""})...).Stdout
	for _, word := range strings.Fields(output) {
		if !strings.HasPrefix(word, ":") { // That one is a directive to the shell.
			offered = append(offered, word)
		}
	}
	return offered
}
