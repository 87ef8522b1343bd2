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
// changed, or they are not known, the others may not run alone, and become comments.
func addedTo(written string, lines []string) string {
	var added, comments strings.Builder
	unmet := written
	for _, line := range lines {
		next, rest, _ := strings.Cut(unmet, "\n")
		if unmet != "" && strings.TrimSpace(line) == strings.TrimSpace(next) {
			unmet = rest
			continue
		}
		added.WriteString(line)
		if !mayBeSetups(strings.TrimSpace(line), written) {
			comments.WriteString("# " + line)
		}
	}
	if unmet != "" || written == notice {
		return comments.String()
	}
	return added.String()
}

// mayBeSetups reports whether a line names snapguard, or is one that setup writes.
func mayBeSetups(line, written string) bool {
	for _, sh := range shells {
		for _, file := range sh.files {
			written += strings.ReplaceAll(file.lines, "EACH_AGENT", "")
		}
	}
	return strings.Contains(line, "snapguard") ||
		slices.ContainsFunc(strings.Split(written, "\n"), func(own string) bool { return strings.TrimSpace(own) == line })
}
