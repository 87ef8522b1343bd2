package risks

import (
	"io"
	"strings"

	"github.com/snapguard/snapguard/internal/sqlitewal"
	"github.com/snapguard/snapguard/snap"
)

const (
	sqliteHeader = "SQLite format 3\x00"
	logSuffix    = "-wal"
)

// logLost gives a reason for a database's write-ahead log, where the database's own
// file is as it was, and so has no flag to tell of a change to its rows.
func logLost(f *file) string {
	db := snap.Database(f.Path)
	if f.Type == snap.Metadata || f.rewritten(db) || f.nearby.before.read(db, int64(len(sqliteHeader))) != sqliteHeader {
		return ""
	}
	if f.After.Size == 0 {
		return when(f.Before.Size > 0 && f.rowsDiffer(db), "held rows that are not in the database's own file")
	}
	tree := f.workTree(f.dir.workTree)
	if tree == nil || tree.unknown || f.dir.zone != own || f.dir.workTree == f.home || f.appState() {
		return ""
	}
	_, tracked := tree.before[strings.TrimPrefix(db[len(f.dir.workTree):], "/")]
	return when(!tracked && f.rowsDiffer(db), "its database was written to, and git cannot bring that back")
}

// rowsDiffer reports whether a database was written to, and not merely checkpointed
// or closed. One that is too large to compare, or cannot be read, counts as written to.
func (f *file) rowsDiffer(db string) bool {
	var states [2]sqlitewal.Database
	for i, side := range []reader{f.here.before, f.here.after} {
		var files [2]*io.SectionReader
		for j, path := range []string{db, db + logSuffix} {
			n := side.find(path)
			if j > 0 && (n.Kind != snap.File || n.Gap != 0) {
				continue
			}
			if !n.Present() || n.Kind != snap.File || n.Size > maxHash {
				return true
			}
			content, err := n.Open()
			if err != nil {
				return true
			}
			defer content.Close()
			files[j] = io.NewSectionReader(content, 0, n.Size)
		}
		states[i] = sqlitewal.Database{File: files[0], Log: files[1]}
	}
	same, err := sqlitewal.Same(states[0], states[1])
	return !same || err != nil
}
