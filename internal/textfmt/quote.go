// Package textfmt turns names, commands, sizes and times into text that is safe
// to print. It knows no terminal and imports no other part of snapguard, so any
// layer may use it in a message.
package textfmt

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/displaywidth"
)

// Quote makes a name, prompt or command safe to print on one line. Ordinary
// text stays as it is. Anything else goes in double quotes, with backslash
// escapes, so two different strings never print the same.
func Quote(s string) string {
	if s != "" && s[0] != '"' && s == strings.TrimSpace(s) && printable(s) {
		return s
	}
	return `"` + escape(s, `"\`, "") + `"`
}

// Clean makes a whole message safe to print. It keeps newlines and tabs.
func Clean(s string) string { return escape(s, "", "\n\t") }

// Shell quotes s as one word of a shell command.
func Shell(s string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-./:@,+%", r)
	}
	switch {
	case !printable(s):
		return "$'" + escape(s, `'\`, "") + "'"
	case s == "" || strings.ContainsFunc(s, special):
		return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
	}
	return s
}

// Command joins the words of a command, each quoted for a shell.
func Command(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Shell(word)
	}
	return strings.Join(quoted, " ")
}

// Path is Quote for an absolute path, with ~ in place of home.
func Path(path, home string) string {
	if rest, ok := belowHome(path, home); ok {
		return Quote("~" + rest)
	}
	return Quote(path)
}

// ShellPath is Shell for an absolute path, with ~ in place of home.
func ShellPath(path, home string) string {
	rest, ok := belowHome(path, home)
	switch {
	case !ok:
		return Shell(path)
	case len(rest) <= 1:
		return "~" + rest
	}
	return "~/" + Shell(rest[1:])
}

func belowHome(path, home string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(path, home)
	return rest, ok && len(home) > 1 && (rest == "" || rest[0] == '/')
}

// Width is the number of columns that printable text takes, coloured or not.
func Width(s string) int { return displaywidth.Options{ControlSequences: true}.String(s) }

// Pad adds spaces to printable text until it takes width columns.
func Pad(s string, width int) string { return s + strings.Repeat(" ", max(0, width-Width(s))) }

// Clip shortens printable text to width columns, ending it with an ellipsis.
func Clip(s string, width int) string { return displaywidth.TruncateString(s, max(width, 1), "…") }

// printable is false for control bytes, invalid UTF-8, and the invisible
// characters that reorder or hide text.
func printable(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsGraphic(r) })
}

// escape writes what is not printable, except keep, as escapes that Go and the
// shell's $'…' read alike, and puts a backslash before each of special.
func escape(s, special, keep string) string {
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		invalid := r == utf8.RuneError && size == 1
		switch named := strings.IndexRune("\n\t\r", r); {
		case strings.ContainsRune(special, r):
			b.WriteString(`\` + s[:size])
		case !invalid && (unicode.IsGraphic(r) || strings.ContainsRune(keep, r)):
			b.WriteString(s[:size])
		case named >= 0:
			b.WriteString(`\` + "ntr"[named:named+1])
		default:
			for _, c := range []byte(s[:size]) {
				fmt.Fprintf(&b, `\x%02x`, c)
			}
		}
		s = s[size:]
	}
	return b.String()
}
