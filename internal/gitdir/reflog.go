package gitdir

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/snapguard/snapguard/snap"
)

// A LogEntry is one line of a reflog.
type LogEntry struct {
	Old, New    ID
	Name, Email string
	// Time is in seconds since 1970, and Zone is as git prints it: -130 for -0130.
	Time    int64
	Zone    int16
	Message string
}

// Log returns a ref's log, oldest first. c is a cursor on the view that s was read from.
func (s *RefStore) Log(c *snap.Cursor, name string) (log []LogEntry, err error) {
	if s.Reftable() {
		for _, update := range slices.Sorted(maps.Keys(s.table.logs[name])) {
			log = append(log, s.table.logs[name][update])
		}
		// An entry without ids only says that there is a log.
		return slices.DeleteFunc(log, func(e LogEntry) bool { return e.Old == "" && e.New == "" }), nil
	}
	file := s.dir + "/logs/" + name
	n, err := c.Find(file)
	if err != nil || n.IsDir() {
		return nil, err
	}
	data, _, err := readIfThere(c, file)
	return parseLog(data), err
}

// Stashes returns the stashes, oldest first. All but the newest exist only as
// entries of StashRef's log. If that lacks the newest, its entry has no time.
func (s *RefStore) Stashes(c *snap.Cursor) ([]LogEntry, error) {
	newest := s.Values[StashRef].ID()
	if newest == "" {
		return nil, nil
	}
	log, err := s.Log(c, StashRef)
	log = slices.DeleteFunc(log, func(e LogEntry) bool { return e.New == "" })
	if len(log) == 0 || log[len(log)-1].New != newest {
		log = append(log, LogEntry{New: newest})
	}
	return log, err
}

var logLine = regexp.MustCompile(`^([0-9a-f]+) ([0-9a-f]+) ([^<]*) <([^>]*)> (\d{1,16}) ([+-]\d{4})(?:\t(.*))?$`)

// parseLog passes over lines that make no sense, as git does.
func parseLog(data []byte) (log []LogEntry) {
	for line := range strings.Lines(string(data)) {
		part := logLine.FindStringSubmatch(strings.TrimSuffix(line, "\n"))
		if part == nil || !isHexID(part[1]) || !isHexID(part[2]) {
			continue
		}
		seconds, _ := strconv.ParseInt(part[5], 10, 64)
		zone, _ := strconv.ParseInt(part[6], 10, 16)
		log = append(log, LogEntry{nonZero(ParseID(part[1])), nonZero(ParseID(part[2])), part[3], part[4], seconds, int16(zone), part[7]})
	}
	return log
}

func appendLog(out []byte, log []LogEntry, format Format) []byte {
	if len(out) > 0 && out[len(out)-1] != '\n' {
		out = append(out, '\n')
	}
	for _, e := range log {
		out = fmt.Appendf(out, "%x %x %s <%s> %d %+05d\t%s\n", format.orZero(e.Old), format.orZero(e.New), e.Name, e.Email, e.Time, e.Zone, e.Message)
	}
	return out
}
