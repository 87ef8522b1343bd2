package restore

import (
	"io"

	"github.com/snapguard/snapguard/internal/sqlitewal"
	"github.com/snapguard/snapguard/snap"
)

// logSuffix ends the name of a database's write-ahead log.
const logSuffix = "-wal"

// A database is the two files that hold a database's rows, at one time. Closing
// it moves rows from the log to the file, which changes both and changes no row.
type database struct{ file, log snap.Node }

// A databaseVerdict is what an undo makes of a database.
type databaseVerdict uint8

const (
	// byFiles leaves the decision to each file's own bytes.
	byFiles databaseVerdict = iota
	nothingToUndo
	takeBackWhole
	writtenAgain
)

// judgeDatabase decides by the rows, where both the undone work and something
// after it have changed a database's files.
func (p *planner) judgeDatabase(file, log planPath) databaseVerdict {
	found, left, now := database{file.want, log.want}, database{file.since, log.since}, database{file.have, log.have}
	switch {
	case !file.undo || !p.permitted(file) || !found.isKnown() || !left.isKnown() || !now.isKnown():
		return byFiles
	case left.file.Kind != snap.File || now.file.Kind != snap.File || found.sameFiles(left) || left.sameFiles(now):
		return byFiles
	case found.sameRows(left) || found.sameRows(now):
		return nothingToUndo
	case p.Force || left.sameRows(now):
		return takeBackWhole
	default:
		return writtenAgain
	}
}

// isKnown reports whether each of the two is a whole file, or known to be absent.
func (d database) isKnown() bool {
	known := func(n snap.Node) bool { return n.Gap == 0 && (n.Kind == snap.File || n.Kind == snap.Absent) }
	return known(d.file) && known(d.log)
}

// sameFiles counts what cannot be read as different.
func (d database) sameFiles(other database) bool {
	same := func(a, b snap.Node) bool {
		same, err := sameState(a, b)
		return same && err == nil
	}
	return same(d.log, other.log) && same(d.file, other.file)
}

// sameRows compares the file's mode and owner too. It counts what cannot be read,
// or was captured while it changed, as different.
func (d database) sameRows(other database) bool {
	if d.file.Kind != snap.File || !d.file.SameMetadata(other.file.Entry) {
		return false
	}
	var readers [4]*io.SectionReader
	for i, n := range []snap.Node{d.file, d.log, other.file, other.log} {
		if n.Kind == snap.Absent {
			continue
		}
		if n.Torn {
			return false
		}
		content, err := n.Open()
		if err != nil {
			return false
		}
		defer content.Close()
		readers[i] = io.NewSectionReader(content, 0, n.Size)
	}
	same, err := sqlitewal.Same(sqlitewal.Database{File: readers[0], Log: readers[1]}, sqlitewal.Database{File: readers[2], Log: readers[3]})
	return same && err == nil
}
