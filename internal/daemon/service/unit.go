// Package service installs the daemon and the vault as systemd services. The unit files
// beside the code are what a package carries, and what an installed unit is made
// from. It imports only leaf packages.
package service

import (
	_ "embed"
	"fmt"
	"strings"
)

var (
	//go:embed snapguard.service
	userUnit string
	//go:embed snapguard@.service
	systemUnit string
)

const (
	packagedBinary = "/usr/bin/snapguard"
	packagedStart  = "ExecStart=" + packagedBinary + " daemon\n"
	// writtenByUs marks a unit as ours to replace and to remove.
	writtenByUs = "# Written by `snapguard "
	heading     = writtenByUs + "service install`. Make changes with `systemctl edit`.\n"
)

// A Command is how the service runs the daemon.
type Command struct {
	Binary string
	// Flags follow the word daemon.
	Flags []string
	// Env holds NAME=value.
	Env []string
}

// NamesStore reports whether the text of a unit runs the daemon on a store.
func NamesStore(unit, store string) bool {
	flag := " --store " + quoteArgument(store)
	return strings.Contains(unit, flag+" ") || strings.Contains(unit, flag+"\n")
}

// Text returns the unit that Install writes.
func (s Service) Text(c Command) string {
	var start strings.Builder
	for _, variable := range c.Env {
		start.WriteString("Environment=" + quote(variable) + "\n")
	}
	words := append([]string{c.Binary, "daemon"}, c.Flags...)
	// systemd takes these in an argument, but not in the name of the program.
	if strings.ContainsFunc(c.Binary, func(r rune) bool { return r < ' ' || strings.ContainsRune("'\"\\$\x7f", r) }) {
		words = append([]string{"/usr/bin/env"}, words...)
	}
	for i, word := range words {
		words[i] = quoteArgument(word)
	}
	start.WriteString("ExecStart=" + strings.Join(words, " ") + "\n")
	unit := userUnit
	if s.User != "" {
		unit = systemUnit
	}
	return heading + strings.Replace(unit, packagedStart, start.String(), 1)
}

// quoteArgument makes any bytes one word of a command line in a unit file.
func quoteArgument(word string) string { return quote(strings.ReplaceAll(word, "$", "$$")) }

// quote makes any bytes one word of a unit file.
func quote(word string) string {
	var text strings.Builder
	for _, b := range []byte(strings.ReplaceAll(word, "%", "%%")) {
		if b < ' ' || b > '~' || b == '"' || b == '\\' || b == '\'' {
			fmt.Fprintf(&text, `\x%02x`, b)
		} else {
			text.WriteByte(b)
		}
	}
	if word == "" || strings.ContainsAny(text.String(), ` ;\`) {
		return `"` + text.String() + `"`
	}
	return text.String()
}
