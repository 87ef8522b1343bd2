// Package sqlitewal tells whether two states of a SQLite database hold the same
// data, however that is divided between the database's file and its write-ahead
// log. It only reads, and imports no other part of snapguard.
package sqlitewal

import (
	"io"

	"github.com/zeebo/blake3"
)

// A Database is one state of a database.
type Database struct {
	// Log is nil if there is none.
	File, Log *io.SectionReader
}

// Same reports whether a checkpoint would leave the same bytes in both files. So
// a database is the same after it has been closed, and not after any write.
func Same(a, b Database) (bool, error) {
	first, err := replay(a)
	if err != nil {
		return false, err
	}
	second, err := replay(b)
	if err != nil || first.size != second.size {
		return false, err
	}
	pageSize, agreed := commonPageSize(first.commits, second.commits)
	if !agreed {
		return false, nil
	}
	page := make([]byte, pageSize)
	for number := int64(1); (number-1)*pageSize < first.size; number++ {
		inFirst, err := first.nextPage(number, page)
		if err != nil {
			return false, err
		}
		inSecond, err := second.nextPage(number, page)
		if err != nil || inFirst != inSecond {
			return false, err
		}
	}
	return true, nil
}

func commonPageSize(a, b commits) (size int64, agreed bool) {
	switch {
	case a.pageCount > 0:
		return a.pageSize, b.pageCount == 0 || b.pageSize == a.pageSize
	case b.pageCount > 0:
		return b.pageSize, true
	default:
		return maxPageSize, true // With no log to replay, any size will do.
	}
}

// A replayed is a database's file as a checkpoint would leave it.
type replayed struct {
	commits
	size int64
	// file has unread bytes left.
	file   io.Reader
	unread int64
}

func replay(db Database) (*replayed, error) {
	done, err := readCommits(db.Log, maxPages)
	if err != nil {
		return nil, err
	}
	r := &replayed{commits: done, size: db.File.Size(), file: inOrder(db.File), unread: db.File.Size()}
	if done.pageCount > 0 {
		r.size = done.pageCount * done.pageSize
	}
	// This keeps the work in proportion to the files, whatever length the log claims.
	if r.size > db.File.Size()+int64(len(done.pages))*done.pageSize+maxPageSize {
		return nil, errMissingPages
	}
	return r, nil
}

// nextPage is called for each page in order. Where neither file has a page, it is zeros.
func (r *replayed) nextPage(number int64, buffer []byte) (digest, error) {
	n, err := io.ReadFull(r.file, buffer[:min(int64(len(buffer)), r.unread)])
	if err != nil {
		return digest{}, err
	}
	r.unread -= int64(n)
	if logged, found := r.pages[uint32(number)]; found {
		return logged, nil
	}
	clear(buffer[n:])
	return blake3.Sum256(buffer), nil
}
