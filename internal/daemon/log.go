package daemon

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// NewLog returns the daemon's logger. To systemd's journal, which keeps the time
// itself, it gives each line's level as a priority.
func NewLog(out *os.File, asJSON bool) *slog.Logger {
	var st unix.Stat_t
	switch {
	case asJSON:
		return slog.New(slog.NewJSONHandler(out, nil))
	case unix.Fstat(int(out.Fd()), &st) != nil || os.Getenv("JOURNAL_STREAM") != fmt.Sprintf("%d:%d", st.Dev, st.Ino):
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

// warnings keeps a lasting problem from filling the log: each is told once an hour.
type warnings struct {
	log   *slog.Logger
	mu    sync.Mutex
	since time.Time
	told  map[string]bool
}

func (w *warnings) warn(message string, args ...any) {
	if w.isNews(fmt.Sprint(message, args)) {
		w.log.Warn(message, args...)
	}
}

func (w *warnings) fail(message string, err error) {
	if w.isNews(message + err.Error()) {
		w.log.Error(message, "error", err)
	}
}

func (w *warnings) isNews(text string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.since) > time.Hour {
		w.since, w.told = time.Now(), map[string]bool{}
	}
	defer func() { w.told[text] = true }()
	return !w.told[text]
}
