package snap

import (
	"io"
	"slices"
	"strings"
)

var sidecarSuffixes = []string{"-wal", "-shm", "-journal"}

// Database returns the name of the SQLite database that a file of this name
// would belong to, or the name itself if it is not that of a sidecar file.
func Database(name string) string {
	for _, suffix := range sidecarSuffixes {
		if db, ok := strings.CutSuffix(name, suffix); ok && db != "" && !strings.HasSuffix(db, "/") {
			return db
		}
	}
	return name
}

// Unit returns a database's name followed by those of its sidecar files. They
// are only consistent together, so they are captured and restored together.
func Unit(database string) []string {
	names := []string{database}
	for _, suffix := range sidecarSuffixes {
		names = append(names, database+suffix)
	}
	return names
}

// sqliteMagics begin a database, a write-ahead log in either byte order, and a
// rollback journal. An encrypted database has no header, but its log has one.
var sqliteMagics = []string{"SQLite format 3\x00", "\x37\x7f\x06\x82", "\x37\x7f\x06\x83", "\xd9\xd5\x05\xf9\x20\xa1\x63\xd7"}

// MayBeDatabase reports whether files that are named like a Unit are one. They
// are if any of them has one of SQLite's headers. A file that cannot be read
// may have one, unless a rule left it out.
func MayBeDatabase(files ...Node) bool {
	return slices.ContainsFunc(files, func(n Node) bool {
		if n.Kind != File || n.Size == 0 || n.Gap.ByRule() {
			return false
		}
		return n.Gap != 0 || mayHaveMagic(n)
	})
}

func mayHaveMagic(n Node) bool {
	content, err := n.Open()
	if err != nil {
		return true
	}
	defer content.Close()
	start, err := io.ReadAll(io.NewSectionReader(content, 0, min(n.Size, 16)))
	if err != nil {
		return true
	}
	return slices.ContainsFunc(sqliteMagics, func(magic string) bool { return strings.HasPrefix(string(start), magic) })
}
