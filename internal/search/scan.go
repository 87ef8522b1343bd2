package search

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"sync"
	"unicode/utf8"

	"github.com/snapguard/snapguard/internal/risks"
	"github.com/snapguard/snapguard/snap"
)

const (
	// sniffed is how much of a file's start must be free of zero bytes for it to be text, as in git.
	sniffed = 8000
	// blockSize is how much is searched at once. A longer line is searched in pieces, which
	// overlap by pieceOverlap.
	blockSize, pieceOverlap = 1 << 20, 4 << 10
	// longestText is how much of a matching line is kept, and textBefore how much of that
	// comes before the match.
	longestText, textBefore = 2000, 40
)

var (
	blocks        = sync.Pool{New: func() any { return new([blockSize]byte) }}
	byteOrderMark = []byte("\ufeff")
	lineSeed      = maphash.MakeSeed()
)

// A lineText is the text of a line, without its ending.
type lineText struct {
	text string
	// whole is the hash of a long line of which text is only a part, and otherwise zero.
	whole uint64
}

// A hit is a matching line in one version of a file.
type hit struct {
	lineText
	number int
}

// A scan is the search of one version of a file.
type scan struct {
	pattern *LinePattern
	isText  bool
	// hits has each distinct line once.
	hits []hit
	seen map[lineText]bool
	// holdsKey says that there is a private key in the file. It is known only if there are hits.
	holdsKey bool
	// lines is how many have ended before the block in hand.
	lines int
}

// A fingerprint is the same for versions of one size that have the same hits. It tells
// a copy of a file where a digest cannot: clones and native snapshots have none.
type fingerprint uint64

func (s *scan) fingerprint(size int64) fingerprint {
	var sum maphash.Hash
	sum.SetSeed(lineSeed)
	maphash.WriteComparable(&sum, size)
	for _, h := range s.hits {
		maphash.WriteComparable(&sum, h)
	}
	return fingerprint(sum.Sum64())
}

// searchText searches a file, unless it is binary.
func searchText(ctx context.Context, pattern *LinePattern, content snap.Content, size int64) (scan, error) {
	block := blocks.Get().(*[blockSize]byte)
	start := block[:min(size, sniffed)]
	err := readWhole(content, start, 0)
	s := scan{pattern: pattern, isText: err == nil && bytes.IndexByte(start, 0) < 0}
	blocks.Put(block)
	if s.isText {
		err = s.read(ctx, content)
	}
	return s, err
}

func readWhole(content snap.Content, into []byte, offset int64) error {
	n, err := content.ReadAt(into, offset)
	switch {
	case n == len(into):
		return nil
	case errors.Is(err, io.EOF):
		return fmt.Errorf("%w: the file ends early", snap.ErrDamaged)
	default:
		return err
	}
}

// read searches a file, and passes over its holes. After an error, the hits are those before it.
func (s *scan) read(ctx context.Context, content snap.Content) error {
	block := blocks.Get().(*[blockSize]byte)
	defer blocks.Put(block)
	extents := content.Data()
	for i, extent := range extents {
		for at, end := extent.Offset, extent.Offset+extent.Length; at < end; {
			text := block[:min(end-at, blockSize)]
			if err := errors.Join(ctx.Err(), readWhole(content, text, at)); err != nil {
				return err
			}
			done := len(text)
			if at+int64(done) < end {
				if newline := bytes.LastIndexByte(text, '\n'); newline >= 0 {
					text, done = text[:newline+1], newline+1
				} else {
					done -= pieceOverlap
				}
			}
			if at == 0 {
				text = bytes.TrimPrefix(text, byteOrderMark)
			}
			at += int64(done)
			s.search(text, at == end && i == len(extents)-1)
		}
	}
	return nil
}

// search searches one block. Lines are counted only as far as their numbers may be needed.
func (s *scan) search(text []byte, isLast bool) {
	counted := 0
	for _, start := range s.pattern.candidates(text) {
		line := bytes.TrimSuffix(text[start:lineEnd(text, start)], []byte("\r"))
		if !s.pattern.regexp.Match(line) {
			continue
		}
		s.lines += bytes.Count(text[counted:start], []byte("\n"))
		counted = start
		s.add(hit{lineText: s.textOf(line), number: s.lines + 1})
	}
	if !isLast {
		s.lines += bytes.Count(text[counted:], []byte("\n"))
	}
	if !isLast || len(s.hits) > 0 {
		s.holdsKey = s.holdsKey || bytes.Contains(text, []byte("PRIVATE KEY")) && risks.HoldsKey(text)
	}
}

func (s *scan) add(h hit) {
	if s.seen == nil {
		s.seen = map[lineText]bool{}
	}
	if !s.seen[h.lineText] {
		s.seen[h.lineText] = true
		s.hits = append(s.hits, h)
	}
}

// textOf keeps of a long line, such as minified code, the part where it first matches.
func (s *scan) textOf(line []byte) lineText {
	if len(line) <= longestText {
		return lineText{text: string(line)}
	}
	runeStart := func(at int) int {
		for back := 1; back < utf8.UTFMax && at > 0 && at < len(line) && !utf8.RuneStart(line[at]); back++ {
			at--
		}
		return at
	}
	from := runeStart(max(s.pattern.regexp.FindIndex(line)[0]-textBefore, 0))
	to := runeStart(min(from+longestText, len(line)))
	return lineText{text: string(line[from:to]), whole: maphash.Bytes(lineSeed, line) | 1}
}
