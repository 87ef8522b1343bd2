package inode

import (
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// Two writes in one tick of the file clock give the same stat result, so a read
// between them must not be trusted afterwards.
func TestAWriteInTheTickOfTheReadIsNotMissed(t *testing.T) {
	for name, c := range map[string]struct {
		ctime     time.Time
		readAfter time.Duration
		trusted   bool
	}{
		"same tick":               {time.Unix(100, 4_000_000), 3 * time.Millisecond, false},
		"file clock ahead":        {time.Unix(100, 4_000_000), -3 * time.Millisecond, false},
		"later tick":              {time.Unix(100, 4_000_000), 50 * time.Millisecond, true},
		"whole seconds":           {time.Unix(100, 0), 1900 * time.Millisecond, false},
		"whole seconds, later":    {time.Unix(100, 0), 3 * time.Second, true},
		"the clock was set back ": {time.Unix(100_000, 1), -time.Hour, true},
	} {
		st := unix.Stat_t{Mode: unix.S_IFREG, Ino: 7, Size: 3, Ctim: unix.NsecToTimespec(c.ctime.UnixNano())}
		read, next := FromStat("f", &st, c.ctime.Add(c.readAfter)), FromStat("f", &st, c.ctime.Add(time.Minute))
		if read.Untouched(&next) != c.trusted {
			t.Errorf("%s: trusted is %t", name, !c.trusted)
		}
	}
}

func TestEachPartOfTheStampCounts(t *testing.T) {
	base := unix.Stat_t{Mode: unix.S_IFREG, Ino: 7, Size: 3, Ctim: unix.Timespec{Sec: 1, Nsec: 1}}
	was := FromStat("f", &base, time.Now())
	for name, change := range map[string]func(*unix.Stat_t){
		"type":  func(st *unix.Stat_t) { st.Mode = unix.S_IFLNK },
		"size":  func(st *unix.Stat_t) { st.Size++ },
		"mtime": func(st *unix.Stat_t) { st.Mtim.Nsec++ },
		"ctime": func(st *unix.Stat_t) { st.Ctim.Nsec++ },
		"inode": func(st *unix.Stat_t) { st.Ino++ },
	} {
		st := base
		change(&st)
		if now := FromStat("f", &st, time.Now()); was.Untouched(&now) {
			t.Errorf("another %s counts as untouched", name)
		}
	}
}
