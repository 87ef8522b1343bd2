package setup

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	beginMark = "# >>> snapguard setup >>>"
	notice    = "# Rewritten by snapguard setup, and taken out by snapguard setup --remove.\n"
	endMark   = "# <<< snapguard setup <<<"

	byteOrderMark = "\ufeff"
)

// withBlock returns a start-up file with these lines between the marks, or without the
// block if there are none. A new block goes last. written is what the block had when
// setup wrote it, if that is known: lines that the user has added to those are kept,
// after the block. Every byte outside the block stays.
func withBlock(file []byte, lines, written string) ([]byte, error) {
	if bytes.IndexByte(file, 0) >= 0 {
		return nil, errors.New("it is not text that a shell can read")
	}
	block := ""
	if lines != "" {
		block = beginMark + "\n" + notice + lines + endMark + "\n"
	}
	text, hasMark := strings.CutPrefix(string(file), byteOrderMark)
	out := []byte{}
	if hasMark {
		out = append(out, byteOrderMark...)
	}
	var inside []string
	begun := 0 // The number of the line that began the block that is being read.
	for i, line := range slices.Collect(strings.Lines(text)) {
		switch mark := strings.TrimSpace(line); {
		case mark == beginMark && begun == 0:
			begun, inside = i+1, nil
		case mark == endMark && begun > 0:
			out = append(out, block+addedTo(notice+written, inside)...)
			begun, block = 0, ""
		case mark == beginMark || mark == endMark:
			return nil, fmt.Errorf("the mark of snapguard's in line %d is not one of a pair", i+1)
		case begun > 0:
			inside = append(inside, line)
		default:
			out = append(out, line...)
		}
	}
	switch {
	case begun > 0:
		return nil, fmt.Errorf("snapguard's block, from line %d, does not end with %q", begun, endMark)
	case block == "" && file == nil:
		return nil, nil
	case block != "" && len(out) > 0 && out[len(out)-1] != '\n':
		out = append(out, '\n')
	}
	return append(out, block...), nil
}

// addedTo returns the lines that are not those written. If a written one is missing or
// changed, the rest may be parts of it, which would not run alone, and none is returned.
func addedTo(written string, lines []string) string {
	if written == notice {
		return ""
	}
	var added strings.Builder
	for _, line := range lines {
		next, rest, _ := strings.Cut(written, "\n")
		if written != "" && strings.TrimSpace(line) == strings.TrimSpace(next) {
			written = rest
		} else {
			added.WriteString(line)
		}
	}
	if written != "" {
		return ""
	}
	return added.String()
}
