// Package text is what snapguard says to people. Its pages take facts and return
// text: they read no store and print nothing. The layout of a diff is in report,
// and each command's help is with the command.
package text

import (
	"fmt"
	"strings"
	"time"

	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/ui/suggest"
	"github.com/snapguard/snapguard/internal/ui/term"
)

// A Page holds what is needed, besides the facts, to word something for one
// reader. A method that returns a whole page ends it with a newline. One that
// returns a message or a phrase does not.
type Page struct {
	// Home is shown as ~. Store is the store's top directory.
	Home, Store string
	// Now is what ages are counted from, and gives the time zone.
	Now   time.Time
	Style term.Style
	// Suggest builds every snapguard command that is printed.
	Suggest suggest.Builder
	// Restraints are the flags that the running restore was given to make it overwrite
	// less. A restore that is offered in its place keeps them.
	Restraints []string
}

// Message returns a message as a line for stderr, safe to print.
func Message(message string) string { return "snapguard: " + textfmt.Clean(message) + "\n" }

// Warning marks a message as one that stops nothing.
func Warning(message string) string { return "warning: " + message }

func (p Page) path(path string) string { return textfmt.Path(path, p.Home) }

func (p Page) command(words ...string) suggest.Command { return p.Suggest.Command(words...) }

// clip keeps a prompt or a command to one line of the screen. In a pipe it may be longer.
func (p Page) clip(line string) string {
	const widthInAPipe = 400
	if !p.Style.Terminal {
		return textfmt.Clip(line, widthInAPipe)
	}
	return textfmt.Clip(line, p.Style.Width)
}

// lines is a page while it is being written.
type lines struct{ strings.Builder }

func (l *lines) add(line string) { l.WriteString(line + "\n") }

func (l *lines) addf(format string, args ...any) { l.add(fmt.Sprintf(format, args...)) }

// count and number are textfmt's functions for the lengths of lists.
func count(n int, noun string) string { return textfmt.Count(int64(n), noun) }
func number(n int) string             { return textfmt.Number(int64(n)) }
