package counters

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/snap"
)

const (
	// lockWait is all that a stopped holder of the lock can cost the others.
	lockWait = 250 * time.Millisecond
	maxSize  = 1 << 20
)

// A File keeps the counts of one store. It holds a line of JSON and a line with its
// checksum. It is rewritten in place and never synced, so that counting is
// cheap and goes on when the disk is full.
type File struct{ path string }

// In returns the File of the store in dir.
func In(dir string) File { return File{filepath.Join(dir, "tally")} }

// Read returns the counts, which are zero if the file is missing or damaged.
func (f File) Read() (Counts, error) {
	file, counts, err := f.open(os.O_RDONLY, unix.LOCK_SH)
	if errors.Is(err, fs.ErrNotExist) {
		return decode(nil), nil
	}
	if err != nil {
		return Counts{}, err
	}
	return counts, file.Close()
}

func (f File) update(change func(*Counts)) {
	file, counts, err := f.open(os.O_RDWR|os.O_CREATE, unix.LOCK_EX)
	if err != nil {
		return
	}
	defer file.Close()
	change(&counts)
	if line, err := json.Marshal(counts); err == nil {
		// What a longer version leaves after the checksum is never read.
		_, _ = file.WriteAt(fmt.Appendf(line, "\n%s", checksum(line)), 0)
	}
}

// open returns the file, locked, and what it holds.
func (f File) open(flag, lock int) (*os.File, Counts, error) {
	file, err := os.OpenFile(f.path, flag, 0o600)
	if err != nil {
		return nil, Counts{}, err
	}
	for start := time.Now(); ; time.Sleep(time.Millisecond) {
		err = unix.Flock(int(file.Fd()), lock|unix.LOCK_NB)
		if !errors.Is(err, unix.EWOULDBLOCK) || time.Since(start) > lockWait {
			break
		}
	}
	var data []byte
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(file, maxSize))
	}
	if err != nil {
		file.Close()
		return nil, Counts{}, snap.At(f.path, err)
	}
	return file, decode(data), nil
}

func checksum(line []byte) []byte { return fmt.Appendf(nil, "%08x\n", crc32.ChecksumIEEE(line)) }

// decode returns counts whose maps can be written to, whatever data is.
func decode(data []byte) Counts {
	var c Counts
	line, rest, _ := bytes.Cut(data, []byte("\n"))
	if !bytes.HasPrefix(rest, checksum(line)) || json.Unmarshal(line, &c) != nil {
		c = Counts{}
	}
	if c.Snapshots == nil {
		c.Snapshots = map[snap.Trigger]map[Result]uint64{}
	}
	if c.Restores == nil {
		c.Restores = map[Result]uint64{}
	}
	if c.Successes == nil {
		c.Successes = map[string]time.Time{}
	}
	return c
}
