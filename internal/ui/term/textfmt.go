// Package term talks to the terminal: colour, questions and a progress bar. Of
// snapguard it imports only textfmt, and it does nothing at start-up.
package term

import (
	"time"

	"github.com/snapguard/snapguard/internal/textfmt"
)

// Quote is textfmt.Quote.
func Quote(s string) string { return textfmt.Quote(s) }

// Clean is textfmt.Clean.
func Clean(s string) string { return textfmt.Clean(s) }

// Shell is textfmt.Shell.
func Shell(s string) string { return textfmt.Shell(s) }

// Command is textfmt.Command.
func Command(words []string) string { return textfmt.Command(words) }

// Path is textfmt.Path.
func Path(path, home string) string { return textfmt.Path(path, home) }

// ShellPath is textfmt.ShellPath.
func ShellPath(path, home string) string { return textfmt.ShellPath(path, home) }

// Width is textfmt.Width.
func Width(s string) int { return textfmt.Width(s) }

// Pad is textfmt.Pad.
func Pad(s string, width int) string { return textfmt.Pad(s, width) }

// Clip is textfmt.Clip.
func Clip(s string, width int) string { return textfmt.Clip(s, width) }

// Size is textfmt.Size.
func Size(bytes int64) string { return textfmt.Size(bytes) }

// Number is textfmt.Number.
func Number(n int64) string { return textfmt.Number(n) }

// Count is textfmt.Count.
func Count(n int64, noun string) string { return textfmt.Count(n, noun) }

// Span is textfmt.Span.
func Span(d time.Duration) string { return textfmt.Span(d) }

// Clock is textfmt.Clock.
func Clock(t, now time.Time) string { return textfmt.Clock(t, now) }

// Moment is textfmt.Moment.
func Moment(t, now time.Time) string { return textfmt.Moment(t, now) }
