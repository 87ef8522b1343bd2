package writes

import "strings"

var escaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

// Escape returns the pattern that matches only text.
func Escape(text string) string { return escaper.Replace(text) }

// Unescape is the reverse of Escape. Wildcards stay as they are.
func Unescape(pattern string) string {
	if !strings.Contains(pattern, `\`) {
		return pattern
	}
	var text strings.Builder
	for i := 0; i < len(pattern); i++ {
		if pattern[i] == '\\' && i+1 < len(pattern) {
			i++
		}
		text.WriteByte(pattern[i])
	}
	return text.String()
}

// Split divides an absolute pattern before its first element that has a wildcard.
// fixed is a plain path, and rest is a pattern, or "" if there is no wildcard.
func Split(pattern string) (fixed, rest string) {
	for i := 0; i < len(pattern); i++ {
		switch pattern[i] {
		case '\\':
			i++
		case '*', '?', '[':
			slash := strings.LastIndexByte(pattern[:i], '/')
			return Unescape(pattern[:max(slash, 1)]), pattern[slash+1:]
		}
	}
	return Unescape(pattern), ""
}

// globPattern turns unquoted text of the shell's into a pattern.
func globPattern(text string) string {
	var pattern strings.Builder
	lastBracket := strings.LastIndexByte(text, ']')
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '\\' && i+1 < len(text):
			i++
			pattern.WriteString(Escape(text[i : i+1]))
		case text[i] == '\\', text[i] == '[' && i+1 >= lastBracket:
			pattern.WriteString(Escape(text[i : i+1]))
		case strings.HasPrefix(text[i:], "[!"):
			i++
			pattern.WriteString("[^")
		default:
			pattern.WriteByte(text[i])
		}
	}
	return pattern.String()
}
