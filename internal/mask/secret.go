package mask

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

// Forgotten stands where a Secret was.
const Forgotten = "[forgotten]"

// The limits on a Secret. A shorter text would be found in files that have nothing to do with it.
const (
	MinSecret = 8
	MaxSecret = 64 << 10
)

// A Secret is a text to be found and blanked, in each of its usual spellings.
type Secret struct {
	// spellings are sorted, the longest first.
	spellings []string
}

// NewSecret reads a secret as it was typed or saved. A byte order mark and white space
// around it are no part of it. No error repeats the text.
func NewSecret(typed string) (*Secret, error) {
	text := strings.Trim(strings.TrimPrefix(typed, "\ufeff"), " \t\r\n")
	switch {
	case len(text) > MaxSecret:
		return nil, fmt.Errorf("the text is longer than %d KiB; give one line of it, or forget its file by name", MaxSecret>>10)
	case strings.Contains(text, "\x00"):
		return nil, errors.New("the text has a NUL byte; save it as UTF-8, or forget its file by name")
	case utf8.RuneCountInString(strings.TrimSpace(text)) < MinSecret || strings.Contains(Forgotten, text):
		return nil, fmt.Errorf("the text is too short: with fewer than %d characters it would match files that have nothing to do with it", MinSecret)
	}
	lf := strings.ReplaceAll(text, "\r\n", "\n")
	// Agents keep their transcripts as JSON, and a step names paths as patterns.
	pattern := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace(text)
	spellings := []string{text, lf, strings.ReplaceAll(lf, "\n", "\r\n"), inJSON(lf, false), inJSON(lf, true), pattern}
	slices.Sort(spellings)
	spellings = slices.Compact(spellings)
	slices.SortStableFunc(spellings, func(a, b string) int { return len(b) - len(a) })
	return &Secret{spellings}, nil
}

func inJSON(text string, escapeHTML bool) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(escapeHTML)
	if !utf8.ValidString(text) || encoder.Encode(text) != nil {
		return text
	}
	return strings.TrimSuffix(quoted.String(), "\"\n")[1:]
}

// In reports whether text holds the secret.
func (s *Secret) In(text string) bool {
	return slices.ContainsFunc(s.spellings, func(spelling string) bool { return strings.Contains(text, spelling) })
}

// Buffer returns a buffer for InStream.
func (s *Secret) Buffer() []byte { return make([]byte, len(s.spellings[0])+256<<10) }

// InStream reports whether r holds the secret, wherever its reads end.
func (s *Secret) InStream(r io.Reader, buffer []byte) (bool, error) {
	for kept := 0; ; {
		n, err := io.ReadFull(r, buffer[kept:])
		read := buffer[:kept+n]
		if slices.ContainsFunc(s.spellings, func(spelling string) bool { return bytes.Contains(read, []byte(spelling)) }) {
			return true, nil
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return false, nil
		}
		if err != nil {
			return false, err
		}
		kept = copy(buffer, read[len(read)-len(s.spellings[0])+1:])
	}
}

// Recorded text that was cut short ends in an ellipsis or, as a word of a command, is
// at least cutWord long. A start of the secret from minCut bytes on is blanked there.
const (
	ellipsis = "…"
	cutWord  = 512
	minCut   = 4
)

// Blank returns recorded text without the secret, and without a start of it at which
// the text was cut short.
func (s *Secret) Blank(text string) string {
	endsCut := len(text) >= cutWord
	for _, spelling := range s.spellings {
		text = strings.ReplaceAll(text, spelling, Forgotten)
	}
	pieces := strings.Split(text, ellipsis)
	for i, piece := range pieces {
		if cut := s.startAtEnd(piece); cut > 0 && (i < len(pieces)-1 || endsCut) {
			pieces[i] = piece[:len(piece)-cut] + Forgotten
		}
	}
	text = strings.Join(pieces, ellipsis)
	if s.In(text) { // The marker and what stands beside it have made the secret anew.
		return Forgotten
	}
	return text
}

// startAtEnd returns the length of the longest start of the secret that text ends with, or zero.
func (s *Secret) startAtEnd(text string) (longest int) {
	for _, spelling := range s.spellings {
		for n := min(len(spelling), len(text)); n >= minCut && n > longest; n-- {
			if strings.HasSuffix(text, spelling[:n]) {
				longest = n
			}
		}
	}
	return longest
}

// BlankWords is Blank for a command line. Words that hold the secret only together become one.
func (s *Secret) BlankWords(words []string) []string {
	blanked := slices.Clone(words)
	for i, word := range words {
		blanked[i] = s.Blank(word)
	}
	if line := strings.Join(blanked, " "); s.In(line) {
		return []string{s.Blank(line)}
	}
	return blanked
}

// MayBeBlankedAs reports whether blanked could have come from text, or from a start of it.
func MayBeBlankedAs(text, blanked string) bool {
	pieces := strings.Split(blanked, Forgotten)
	rest, matches := strings.CutPrefix(text, pieces[0])
	for _, piece := range pieces[1:] {
		if !matches || len(rest) < minCut {
			return false
		}
		_, rest, matches = strings.Cut(rest[minCut:], piece)
	}
	return matches
}
