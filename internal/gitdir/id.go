package gitdir

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"

	"github.com/snapguard/snapguard/snap"
)

// An ID is the raw bytes of an object's name. The empty ID names nothing.
type ID string

// ParseID returns the ID written in hex, or the empty one.
func ParseID(s string) ID {
	if !isHexID(s) {
		return ""
	}
	raw, _ := hex.DecodeString(s)
	return ID(raw)
}

// A Format is a repository's hash function, by the size of its ids.
type Format int

// The formats.
const (
	SHA1   Format = sha1.Size
	SHA256 Format = sha256.Size
)

// FormatOf returns the format of the repository at commonDir.
func FormatOf(c *snap.Cursor, commonDir string) Format {
	if slices.Contains(ReadConfig(c, commonDir), Setting{"extensions", "", "objectformat", "sha256"}) {
		return SHA256
	}
	return SHA1
}

// BlobID returns the id that git gives to the size bytes of content, or the
// empty one if they cannot be read.
func (f Format) BlobID(content io.Reader, size int64) ID {
	sum := sha1.New()
	if f == SHA256 {
		sum = sha256.New()
	}
	fmt.Fprintf(sum, "blob %d\x00", size)
	if _, err := io.CopyN(sum, content, size); err != nil {
		return ""
	}
	return ID(sum.Sum(nil))
}
