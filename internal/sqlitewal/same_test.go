package sqlitewal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
)

// files are a database's two files, in memory.
type files struct{ file, log []byte }

func section(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

func (f files) database() Database { return Database{section(f.file), section(f.log)} }

// sqlite has the real program open the files, run some commands and close them.
func (f files) sqlite(t testing.TB, commands ...string) files {
	t.Helper()
	testenv.NeedPrograms(t, "sqlite3")
	path := t.TempDir() + "/db"
	testenv.Must(t, os.WriteFile(path, f.file, 0o600))
	testenv.Must(t, os.WriteFile(path+"-wal", f.log, 0o600))
	out, err := exec.Command("sqlite3", append([]string{"-init", os.DevNull, "-bail", path}, commands...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("sqlite3 %q: %v: %s", commands, err, out)
	}
	var after files
	after.file, err = os.ReadFile(path)
	testenv.Must(t, err)
	after.log, err = os.ReadFile(path + "-wal")
	if !errors.Is(err, fs.ErrNotExist) {
		testenv.Must(t, err)
	}
	return after
}

const keepLog = ".dbconfig no_ckpt_on_close on"

func (f files) closed(t testing.TB) files { return f.sqlite(t, "pragma wal_checkpoint") }

func newDatabase(t testing.TB, pageSize int) files {
	return files{}.sqlite(t, fmt.Sprintf(`pragma page_size=%d; pragma journal_mode=wal;
		create table t(x); insert into t values (1); create table pad as select randomblob(200000)`, pageSize))
}

func checkSame(t *testing.T, what string, a, b files, want bool) {
	t.Helper()
	for _, pair := range [][2]files{{a, b}, {b, a}} {
		got, err := Same(pair[0].database(), pair[1].database())
		if got != want || err != nil {
			t.Errorf("%s: Same is %v, %v; want %v", what, got, err, want)
		}
	}
}

func TestClosingChangesNothingAndWritingDoes(t *testing.T) {
	scripts := map[string]string{
		"a row":          "insert into t values (2)",
		"one page twice": "update t set x=2; update t set x=3",
		"longer":         "insert into pad values (randomblob(300000))",
		"shorter":        "drop table pad; vacuum",
		"reused log":     "update pad set 'randomblob(200000)'=randomblob(200000); pragma wal_checkpoint(restart); insert into t values (2)",
		"rolled back":    "insert into t values (2); pragma cache_size=1; begin; insert into pad values (randomblob(900000)); rollback",
	}
	for _, pageSize := range []int{512, 4096, 65536} {
		start := newDatabase(t, pageSize)
		for name, script := range scripts {
			t.Run(fmt.Sprint(name, " ", pageSize), func(t *testing.T) {
				open := start.sqlite(t, keepLog, script)
				closed := open.closed(t)
				if len(open.log) == 0 || len(closed.log) > 0 {
					t.Fatalf("the log has %d bytes, and %d once closed", len(open.log), len(closed.log))
				}
				checkSame(t, "closed", open, closed, true)
				checkSame(t, "copied but not emptied", open, files{closed.file, open.log}, true)
				checkSame(t, "without its log", open, files{file: open.file}, false)
				checkSame(t, "written", open, open.sqlite(t, keepLog, "update t set x=9"), false)
				checkSame(t, "written and closed", open, open.sqlite(t, "update t set x=9"), false)
			})
		}
	}
}

// resealed returns a log with valid checksums in the byte order that magic stands for.
func resealed(log []byte, magic uint32) []byte {
	const pageSize = 512
	if len(log) < headerSize {
		return log
	}
	log = slices.Clone(log)
	binary.BigEndian.PutUint32(log, magic)
	binary.BigEndian.PutUint32(log[8:], pageSize)
	sum, _ := checkHeader(log)
	store := func(at []byte) {
		binary.BigEndian.PutUint32(at, sum.first)
		binary.BigEndian.PutUint32(at[4:], sum.second)
	}
	store(log[24:])
	for frame := log[headerSize:]; len(frame) >= frameHeaderSize+pageSize; frame = frame[frameHeaderSize+pageSize:] {
		sum.add(frame[:8])
		sum.add(frame[frameHeaderSize:][:pageSize])
		store(frame[16:])
	}
	return log
}

func TestALogEndsWhereSQLiteEndsIt(t *testing.T) {
	const frameSize = frameHeaderSize + 512
	open := newDatabase(t, 512).sqlite(t, keepLog, "update t set x=2; insert into t values (randomblob(2000)); update t set x=3 where x=2")
	whole := open.closed(t)
	flipped := func(offset int) []byte {
		log := slices.Clone(open.log)
		log[offset] ^= 1
		return log
	}
	last := len(open.log) - frameSize
	for name, c := range map[string]struct {
		log     []byte
		isWhole bool
	}{
		"big-endian":        {resealed(open.log, magicBigEndian), true},
		"little-endian":     {resealed(open.log, magicLittleEndian), true},
		"junk at the end":   {slices.Concat(open.log, make([]byte, 2*frameSize)), true},
		"half a header":     {open.log[:20], false},
		"only a header":     {open.log[:headerSize], false},
		"half a frame":      {open.log[:len(open.log)-1], false},
		"half a commit":     {open.log[:headerSize+3*frameSize], false},
		"wrong byte order":  {flipped(3), false},
		"header's checksum": {flipped(31), false},
		"frame's salt":      {flipped(last + 8), false},
		"frame's checksum":  {flipped(last + 23), false},
		"an early page":     {flipped(headerSize + frameSize + 100), false},
	} {
		t.Run(name, func(t *testing.T) {
			altered := files{open.file, c.log}
			checkSame(t, "what SQLite recovers", altered, altered.closed(t), true)
			checkSame(t, "the whole log", altered, whole, c.isWhole)
		})
	}
}

func TestWhatCannotBeComparedIsAnError(t *testing.T) {
	open := newDatabase(t, 512).sqlite(t, keepLog, "insert into t values (randomblob(2000))")
	withWord := func(offset int, value uint32) Database {
		log := slices.Clone(open.log)
		binary.BigEndian.PutUint32(log[offset:], value)
		return files{open.file, resealed(log, magicLittleEndian)}.database()
	}
	shrunk := func(data []byte) *io.SectionReader {
		return io.NewSectionReader(bytes.NewReader(data[:len(data)-1]), 0, int64(len(data)))
	}
	for name, c := range map[string]struct {
		db   Database
		want error
	}{
		"a later version":     {withWord(4, formatVersion+1), errUnknownVersion},
		"an absurd length":    {withWord(len(open.log)-512-frameHeaderSize+4, 1<<31), errMissingPages},
		"the log has shrunk":  {Database{section(open.file), shrunk(open.log)}, io.ErrUnexpectedEOF},
		"the file has shrunk": {Database{shrunk(open.file), section(open.log)}, io.ErrUnexpectedEOF},
	} {
		if same, err := Same(c.db, open.database()); same || !errors.Is(err, c.want) {
			t.Errorf("%s: Same is %v, %v; want %v", name, same, err, c.want)
		}
	}
	if _, err := readCommits(section(open.log), 2); !errors.Is(err, errTooManyPages) {
		t.Errorf("past the limit: %v", err)
	}
}

// FuzzSame gives its logs valid checksums, or few would get past the header.
func FuzzSame(f *testing.F) {
	small := files{}.sqlite(f, "pragma page_size=512; pragma journal_mode=wal; create table t(x)")
	open := small.sqlite(f, keepLog, "insert into t values (1); insert into t values (zeroblob(600))")
	f.Add(open.file, open.log)
	f.Fuzz(func(t *testing.T, file, log []byte) {
		for _, log := range [][]byte{log, resealed(log, magicBigEndian)} {
			db := files{file, log}.database()
			if same, err := Same(db, db); err == nil && !same {
				t.Error("a database differs from itself")
			}
		}
		big, little := files{file, resealed(log, magicBigEndian)}, files{file, resealed(log, magicLittleEndian)}
		if same, err := Same(big.database(), little.database()); err == nil && !same {
			t.Error("the byte order of the checksums makes a difference")
		}
	})
}
