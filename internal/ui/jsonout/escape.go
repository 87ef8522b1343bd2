package jsonout

import (
	"fmt"
	"io"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Escape returns a writer for JSON text that escapes the characters which
// JSON allows in a string and a terminal would act on, such as U+009B and U+202E.
// The text still decodes to the same value.
func Escape(w io.Writer) io.Writer { return &escaper{w: w} }

type escaper struct {
	w io.Writer
	// partial is the start of a character that the last write ended in.
	partial []byte
}

func (e *escaper) Write(p []byte) (int, error) {
	text := append(e.partial, p...) //nolint:gocritic // What is left of it goes back there.
	out := make([]byte, 0, len(text))
	for utf8.FullRune(text) {
		r, size := utf8.DecodeRune(text)
		if r <= '~' || unicode.IsGraphic(r) {
			out = append(out, text[:size]...)
		} else {
			for _, unit := range utf16.AppendRune(nil, r) {
				out = fmt.Appendf(out, `\u%04x`, unit)
			}
		}
		text = text[size:]
	}
	e.partial = text
	if _, err := e.w.Write(out); err != nil {
		return 0, err
	}
	return len(p), nil
}
