// Package term talks to the terminal: colour, questions and a progress bar. Of
// snapguard it imports only textfmt, and it does nothing at start-up.
package term

import (
	"os"

	"golang.org/x/sys/unix"
)

// IsTerminal reports whether f is a terminal.
func IsTerminal(f *os.File) bool {
	_, err := unix.IoctlGetTermios(int(f.Fd()), unix.TCGETS)
	return err == nil
}

// Foreground reports whether f is a terminal that this process can read from
// without being stopped, as a background job would be.
func Foreground(f *os.File) bool {
	group, err := unix.IoctlGetUint32(int(f.Fd()), unix.TIOCGPGRP)
	return err == nil && int(group) == unix.Getpgrp()
}

// A Style says how to write to one output.
type Style struct {
	// Width and Height are the screen's, or 80 by 24 where there is none.
	Width, Height int
	// Terminal is set if the output is one, and Colour if it is to be coloured.
	Terminal, Colour bool
}

// StyleFor returns the style for f. Only a terminal gets colour, and not with
// NO_COLOR set or TERM=dumb.
func StyleFor(f *os.File) Style {
	s := Style{Width: 80, Height: 24, Terminal: IsTerminal(f)}
	s.Colour = s.Terminal && os.Getenv("NO_COLOR") == "" && !dumb()
	if size, err := unix.IoctlGetWinsize(int(f.Fd()), unix.TIOCGWINSZ); err == nil && size.Col > 0 && size.Row > 0 {
		s.Width, s.Height = int(size.Col), int(size.Row)
	}
	return s
}

func dumb() bool { return os.Getenv("TERM") == "dumb" }

// Bold marks what matters most.
func (s Style) Bold(text string) string { return s.paint("1", text) }

// Dim marks what matters least.
func (s Style) Dim(text string) string { return s.paint("2", text) }

// Red marks what is lost.
func (s Style) Red(text string) string { return s.paint("31", text) }

// Green marks what is new or well.
func (s Style) Green(text string) string { return s.paint("32", text) }

// Yellow marks what deserves a look.
func (s Style) Yellow(text string) string { return s.paint("33", text) }

func (s Style) paint(code, text string) string {
	if !s.Colour || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}
