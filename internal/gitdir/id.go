package gitdir

import (
	"cmp"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"slices"
	"strings"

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

// Hex returns the id as git prints it.
func (id ID) Hex() string { return hex.EncodeToString([]byte(id)) }

// nonZero turns git's id of all zeros into the empty one.
func nonZero(id ID) ID {
	if strings.Trim(string(id), "\x00") == "" {
		return ""
	}
	return id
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

func (f Format) hash() hash.Hash {
	if f == SHA256 {
		return sha256.New()
	}
	return sha1.New()
}

func (f Format) sum(data []byte) []byte {
	sum := f.hash()
	sum.Write(data)
	return sum.Sum(nil)
}

// orZero turns the empty id into git's id of all zeros.
func (f Format) orZero(id ID) ID { return cmp.Or(id, ID(make([]byte, f))) }

// BlobID returns the id that git gives to the size bytes of content, or the
// empty one if they cannot be read.
func (f Format) BlobID(content io.Reader, size int64) ID {
	sum := f.hash()
	fmt.Fprintf(sum, "blob %d\x00", size)
	if _, err := io.CopyN(sum, content, size); err != nil {
		return ""
	}
	return ID(sum.Sum(nil))
}
