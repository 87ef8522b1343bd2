package agents

import (
	"io"
)

// A shortener passes JSON on with each string cut to about maxString bytes, so
// that what follows a long one is still read, in little memory.
type shortener struct {
	in io.Reader
	// length counts the bytes of the open string, with its quote.
	length int
	// escaped is set after a backslash, and digits are those left of a \u.
	escaped  bool
	digits   int
	dropping bool
}

func (s *shortener) Read(p []byte) (kept int, err error) {
	for kept == 0 && err == nil && len(p) > 0 {
		var n int
		n, err = s.in.Read(p)
		for _, c := range p[:n] {
			if s.keep(c) {
				p[kept] = c
				kept++
			}
		}
	}
	return kept, err
}

func (s *shortener) keep(c byte) bool {
	switch {
	case s.length == 0 && c != '"':
		return true
	case s.escaped:
		s.escaped = false
		if c == 'u' {
			s.digits = 4
		}
	case s.digits > 0:
		s.digits--
	case s.length > 0 && c == '"':
		*s = shortener{in: s.in}
		return true
	default:
		s.escaped, s.dropping = c == '\\', s.length > maxString
	}
	s.length++
	return !s.dropping
}
