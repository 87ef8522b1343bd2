package sqlitewal

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"math/bits"

	"github.com/zeebo/blake3"
)

// A log is a header and then frames, each a smaller header and one page. The
// fields are big-endian words, as https://sqlite.org/fileformat2.html describes:
//
//	header: magic, version, page size, checkpoint count, two salts, two checksums
//	frame:  page number, pages after a commit or else 0, two salts, two checksums
const (
	headerSize      = 32
	frameHeaderSize = 24
	// The magic number gives the byte order in which the checksums read words.
	magicLittleEndian = 0x377f0682
	magicBigEndian    = 0x377f0683
	formatVersion     = 3007000
	minPageSize       = 512
	maxPageSize       = 65536
)

// maxPages is how many different pages a log may hold, which bounds the memory
// that it takes to some 100 MB. With pages of the usual size, that is a log of 2 GiB.
const maxPages = 1 << 19

var (
	errTooManyPages   = errors.New("the write-ahead log holds too many pages to compare")
	errMissingPages   = errors.New("the write-ahead log is of a much longer database")
	errUnknownVersion = errors.New("the write-ahead log is of an unknown version")
)

type digest [32]byte

// commits are what a log's finished transactions make of a database.
type commits struct {
	pageSize int64
	// pageCount is the database's length after the last one, or zero if there is none.
	pageCount int64
	// pages has the last version of each page, by its number from 1. To keep digests
	// lets the log be read once and in order, which is what stored data is fast at.
	pages map[uint32]digest
}

// A checksum runs over the header and then over every frame, so a frame is valid
// only if all before it are.
type checksum struct {
	order         binary.ByteOrder
	first, second uint32
}

func (c *checksum) add(data []byte) {
	for ; len(data) > 0; data = data[8:] {
		c.first += c.order.Uint32(data) + c.second
		c.second += c.order.Uint32(data[4:]) + c.first
	}
}

func (c *checksum) matches(stored []byte) bool {
	return c.first == word(stored, 0) && c.second == word(stored, 1)
}

func word(data []byte, i int) uint32 { return binary.BigEndian.Uint32(data[4*i:]) }

// checkHeader returns the checksum that the first frame continues, and whether
// the header is valid.
func checkHeader(header []byte) (checksum, bool) {
	var sum checksum
	switch word(header, 0) {
	case magicLittleEndian:
		sum.order = binary.LittleEndian
	case magicBigEndian:
		sum.order = binary.BigEndian
	default:
		return sum, false
	}
	sum.add(header[:24])
	pageSize := word(header, 2)
	isPageSize := bits.OnesCount32(pageSize) == 1 && minPageSize <= pageSize && pageSize <= maxPageSize
	return sum, isPageSize && sum.matches(header[24:])
}

// readCommits reads a log as SQLite does after a crash. It stops at the first frame
// that is cut short, damaged, or left from the log's earlier use, and it drops the
// frames after the last commit. A log with no valid header holds nothing.
func readCommits(log *io.SectionReader, pageLimit int) (commits, error) {
	if log == nil || log.Size() < headerSize {
		return commits{}, nil
	}
	in := inOrder(log)
	header := make([]byte, headerSize)
	if _, err := io.ReadFull(in, header); err != nil {
		return commits{}, err
	}
	sum, valid := checkHeader(header)
	if !valid {
		return commits{}, nil
	}
	if word(header, 1) != formatVersion {
		return commits{}, errUnknownVersion
	}
	done := commits{pageSize: int64(word(header, 2)), pages: map[uint32]digest{}}
	uncommitted := map[uint32]digest{}
	frame := make([]byte, frameHeaderSize+done.pageSize)
	for range (log.Size() - headerSize) / int64(len(frame)) {
		if _, err := io.ReadFull(in, frame); err != nil {
			return commits{}, err
		}
		number, pageCount, page := word(frame, 0), word(frame, 1), frame[frameHeaderSize:]
		sum.add(frame[:8])
		sum.add(page)
		sameSalts := bytes.Equal(frame[8:16], header[16:24])
		if number == 0 || !sameSalts || !sum.matches(frame[16:]) {
			break
		}
		uncommitted[number] = blake3.Sum256(page)
		if len(done.pages)+len(uncommitted) > pageLimit {
			return commits{}, errTooManyPages
		}
		if pageCount != 0 {
			maps.Copy(done.pages, uncommitted)
			done.pageCount, uncommitted = int64(pageCount), map[uint32]digest{}
		}
	}
	return done, nil
}

// inOrder reads a file from its start, wherever its own offset is.
func inOrder(file *io.SectionReader) io.Reader {
	return bufio.NewReaderSize(io.NewSectionReader(file, 0, file.Size()), maxPageSize)
}
