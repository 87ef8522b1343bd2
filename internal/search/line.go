package search

import (
	"bytes"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A LinePattern is a regular expression that is matched against single lines.
type LinePattern struct {
	regexp *regexp.Regexp
	// needles, if there are any, are texts of which each matching line holds one. They are
	// looked for first, which is a hundred times faster than running the expression.
	needles []needle
}

// ParseLinePattern reads a regular expression in the syntax of Go's regexp.
func ParseLinePattern(text string, ignoreCase bool) (*LinePattern, error) {
	flags := syntax.Perl
	expression := text
	if ignoreCase {
		flags, expression = flags|syntax.FoldCase, "(?i)"+text
	}
	tree, err := syntax.Parse(text, flags)
	if err != nil {
		return nil, err
	}
	compiled, err := regexp.Compile(expression)
	if err != nil {
		return nil, err
	}
	return &LinePattern{regexp: compiled, needles: needlesOf(tree)}, nil
}

// A needle is a text that is found by way of one of its bytes.
type needle struct {
	text []byte
	// folds says that the text is ASCII, and matches in any letter case.
	folds bool
	// rare is the byte to look for, and at its offset in the text.
	rare byte
	at   int
}

// needlesOf returns texts of which each match of re holds one, or nil if it knows none.
func needlesOf(re *syntax.Regexp) []needle {
	var needles []needle
	switch re.Op {
	case syntax.OpLiteral:
		return literalNeedles(re.Rune, re.Flags&syntax.FoldCase != 0)
	case syntax.OpCapture, syntax.OpPlus:
		return needlesOf(re.Sub[0])
	case syntax.OpRepeat:
		if re.Min > 0 {
			return needlesOf(re.Sub[0])
		}
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			if other := needlesOf(sub); shortest(other) > shortest(needles) {
				needles = other
			}
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			more := needlesOf(sub)
			if more == nil {
				return nil
			}
			needles = append(needles, more...)
		}
	}
	return needles
}

// shortest returns the length of the shortest ASCII needle, or else of the first.
func shortest(needles []needle) int {
	if needles == nil {
		return 0
	}
	length := len(needles[0].text)
	for _, n := range needles {
		if n.text[0] < utf8.RuneSelf {
			length = min(length, len(n.text))
		}
	}
	return length
}

// commonBytes are the bytes of source code and prose, the most frequent first.
const commonBytes = " \t_etrinsaocdl0upfm,E();TRSIACDhgx*ONPL-vbM=1.F/>kwyU2B"

// literalNeedles takes the longest stretch of a literal that can be compared byte by byte.
func literalNeedles(runes []rune, folds bool) []needle {
	var text, stretch []byte
	for _, r := range runes {
		// To regexp, a byte that is not UTF-8 is a RuneError.
		if r == utf8.RuneError || !utf8.ValidRune(r) || folds && r >= utf8.RuneSelf {
			stretch = nil
		} else if stretch = utf8.AppendRune(stretch, r); len(stretch) > len(text) {
			text = stretch
		}
	}
	if text == nil {
		return nil
	}
	if folds {
		text = bytes.ToLower(text)
	}
	rarity := func(b byte) uint { return uint(strings.IndexByte(commonBytes, b)) } // One that is not listed is the rarest.
	n := needle{text: text, folds: folds, rare: text[0]}
	for i, b := range text {
		if rarity(b) > rarity(n.rare) {
			n.rare, n.at = b, i
		}
	}
	needles := []needle{n}
	if upper := byte(unicode.ToUpper(rune(n.rare))); folds && upper != n.rare {
		n.rare = upper
		needles = append(needles, n)
	}
	// Two letters have a third case outside ASCII: the Kelvin sign, and the long s.
	for letter, third := range map[byte]string{'k': "\u212a", 's': "\u017f"} {
		if folds && bytes.IndexByte(text, letter) >= 0 {
			needles = append(needles, needle{text: []byte(third), rare: third[0]})
		}
	}
	return needles
}

// index returns where the needle first is in text, or -1.
func (n *needle) index(text []byte) int {
	for from := n.at; from < len(text); {
		i := bytes.IndexByte(text[from:], n.rare)
		start := from + i - n.at
		if i < 0 || start+len(n.text) > len(text) {
			break
		}
		if found := text[start : start+len(n.text)]; bytes.Equal(found, n.text) || n.folds && bytes.EqualFold(found, n.text) {
			return start
		}
		from += i + 1
	}
	return -1
}

// candidates returns, in order, where the lines of text that may match begin.
func (p *LinePattern) candidates(text []byte) []int {
	var starts []int
	if p.needles == nil {
		for start := 0; start < len(text); start = lineEnd(text, start) + 1 {
			starts = append(starts, start)
		}
		return starts
	}
	for i := range p.needles {
		for from := 0; from < len(text); {
			at := p.needles[i].index(text[from:])
			if at < 0 {
				break
			}
			starts = append(starts, bytes.LastIndexByte(text[:from+at], '\n')+1)
			from = lineEnd(text, from+at) + 1
		}
	}
	slices.Sort(starts)
	return slices.Compact(starts)
}

// lineEnd returns the offset of the next newline, or else the end of text.
func lineEnd(text []byte, from int) int {
	if i := bytes.IndexByte(text[from:], '\n'); i >= 0 {
		return from + i
	}
	return len(text)
}
