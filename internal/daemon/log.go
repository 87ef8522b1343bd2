package daemon

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"os"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/ui/jsonout"
)

// NewLog returns the daemon's logger. To systemd's journal, which keeps the time
// itself, it gives each line's level as a priority.
func NewLog(out io.Writer, asJSON bool) *slog.Logger {
	switch {
	case asJSON:
		return slog.New(slog.NewJSONHandler(jsonout.Escape(out), nil))
	case !isJournal(out):
		return slog.New(slog.NewTextHandler(out, nil))
	}
	return slog.New(slog.NewTextHandler(journalStream{out}, &slog.HandlerOptions{
		ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
			if a.Key == slog.TimeKey {
				return slog.Attr{}
			}
			return a
		},
	}))
}

// isJournal reports whether out is the stream that systemd has connected to its journal.
func isJournal(out io.Writer) bool {
	file, isFile := out.(*os.File)
	var st unix.Stat_t
	if !isFile || unix.Fstat(int(file.Fd()), &st) != nil {
		return false
	}
	return os.Getenv("JOURNAL_STREAM") == fmt.Sprintf("%d:%d", st.Dev, st.Ino)
}

// A journalStream takes whole lines that start with a level.
type journalStream struct{ out io.Writer }

func (j journalStream) Write(line []byte) (int, error) {
	level, rest, _ := bytes.Cut(line, []byte(" "))
	priority := 6
	switch string(level) {
	case "level=ERROR":
		priority = 3
	case "level=WARN":
		priority = 4
	}
	_, err := fmt.Fprintf(j.out, "<%d>%s", priority, rest)
	return len(line), err
}
