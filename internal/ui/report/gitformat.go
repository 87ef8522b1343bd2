package report

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/snap"
)

// A blob is one version of a path as git sees it. The zero blob is none.
type blob struct{ mode, data string }

func gitMode(e *snap.Entry) string {
	switch {
	case e.Kind == snap.Symlink:
		return "120000"
	case e.Kind != snap.File:
		return ""
	case e.Mode&0o100 != 0:
		return "100755"
	}
	return "100644"
}

func readBlob(c *snap.Cursor, path string, e *snap.Entry) (blob, error) {
	if e.Kind != snap.File {
		return blob{gitMode(e), e.Target}, nil
	}
	data, err := c.ReadFile(path, MaxPatchFile)
	return blob{gitMode(e), string(data)}, err
}

// vanished reports whether err is about a live file that has gone, or become
// unreadable, since it was compared.
func vanished(err error) bool {
	return !errors.Is(err, snap.ErrDamaged) && (snap.GapOf(err) != 0 || errors.Is(err, fs.ErrNotExist))
}

func (b blob) binary() bool { return strings.Contains(b.data, "\x00") }

// label is the name on a --- or +++ line, where a tab ends one with spaces.
func (b blob) label(name string) string {
	switch {
	case b.mode == "":
		return "/dev/null"
	case strings.Contains(name, " "):
		return gitQuote(name) + "\t"
	}
	return gitQuote(name)
}

// id is the object name, without which git refuses a binary patch.
func (b blob) id() string {
	if b.mode == "" {
		return strings.Repeat("0", 2*sha1.Size)
	}
	return fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(b.data), b.data)))
}

// literal is the blob deflated, in git's own base 85, 52 bytes to a line.
func (b blob) literal() string {
	const (
		lengths = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
		digits  = "0123456789" + lengths + "!#$%&()*+-;<=>?@^_`{|}~"
	)
	var deflated bytes.Buffer
	z := zlib.NewWriter(&deflated)
	_, _ = z.Write([]byte(b.data)) // Writing to memory does not fail.
	_ = z.Close()
	out := fmt.Appendf(nil, "literal %d\n", len(b.data))
	for line := range slices.Chunk(deflated.Bytes(), len(lengths)) {
		out = append(out, lengths[len(line)-1])
		for group := range slices.Chunk(line, 4) {
			var word [4]byte
			copy(word[:], group)
			n := binary.BigEndian.Uint32(word[:])
			for place := uint32(85 * 85 * 85 * 85); place > 0; place /= 85 {
				out = append(out, digits[n/place%85])
			}
		}
		out = append(out, '\n')
	}
	return string(out) + "\n"
}

func header(before, after, modeBefore, modeAfter string) string {
	line := "diff --git " + gitQuote("a/"+before) + " " + gitQuote("b/"+after) + "\n"
	switch {
	case modeBefore == modeAfter:
		return line
	case modeBefore == "":
		return line + "new file mode " + modeAfter + "\n"
	case modeAfter == "":
		return line + "deleted file mode " + modeBefore + "\n"
	}
	return line + "old mode " + modeBefore + "\nnew mode " + modeAfter + "\n"
}

// gitQuote quotes a name as git does with core.quotePath off.
func gitQuote(name string) string {
	var b strings.Builder
	for _, c := range []byte(name) {
		switch {
		case c == '"' || c == '\\':
			b.WriteString(`\` + string(rune(c)))
		case c < ' ' || c == 0x7f:
			fmt.Fprintf(&b, `\%03o`, c)
		default:
			b.WriteByte(c)
		}
	}
	if b.Len() == len(name) {
		return name
	}
	return `"` + b.String() + `"`
}
