package gitdir

import (
	"strings"

	"github.com/snapguard/snapguard/snap"
)

// MaxConfig is the size of the largest configuration file that is read.
const MaxConfig = 1 << 20

// A Setting is one line of git's configuration. Section and Key are in lower case.
type Setting struct{ Section, Subsection, Key, Value string }

// ReadConfig returns what can be read of a repository's own settings.
func ReadConfig(c *snap.Cursor, commonDir string) []Setting {
	data, _ := c.ReadFile(snap.Join(commonDir, "config"), MaxConfig)
	return ParseConfig(string(data))
}

// ParseConfig returns the settings of a file in the syntax of git-config(1), in
// order. It reads on past a line that git would refuse, so that nothing can
// hide behind one.
func ParseConfig(text string) (settings []Setting) {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
	var s Setting
	for {
		switch text = strings.TrimLeft(text, " \t\r\n"); {
		case text == "":
			return settings
		case text[0] == '#' || text[0] == ';':
			_, text, _ = strings.Cut(text, "\n")
		case text[0] == '[':
			var header string
			header, text = readValue(text[1:], "]\n")
			s.Section, s.Subsection, _ = strings.Cut(header, " ")
			if section, subsection, dotted := strings.Cut(s.Section, "."); dotted {
				s.Section, s.Subsection = section, strings.ToLower(subsection)
			}
			s.Section, s.Subsection = strings.ToLower(s.Section), strings.TrimSpace(s.Subsection)
		default:
			line, rest := readValue(text, "\n")
			key, value, assigned := strings.Cut(line, "=")
			if !assigned {
				value = "true"
			}
			s.Key, s.Value, text = strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value), rest
			settings = append(settings, s)
		}
	}
}

// readValue undoes quotes and escapes up to a comment or one of the ends.
func readValue(text, ends string) (value, rest string) {
	var b strings.Builder
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\n' || !quoted && strings.IndexByte(ends, c) >= 0:
			return b.String(), text[i+1:]
		case !quoted && (c == '#' || c == ';'):
			return b.String(), text[i:]
		case c == '"':
			quoted = !quoted
		case c == '\t' && !quoted:
			b.WriteByte(' ')
		case c == '\\' && i+1 < len(text):
			i++
			if named := strings.IndexByte("ntb", text[i]); named >= 0 {
				b.WriteByte("\n\t\b"[named])
			} else if text[i] != '\n' {
				b.WriteByte(text[i])
			}
		default:
			b.WriteByte(c)
		}
	}
	return b.String(), ""
}
