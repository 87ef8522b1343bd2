package daemon

import (
	"fmt"
	"log/slog"
	"sync"
	"time"
)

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
	wasTold := w.told[text]
	w.told[text] = true
	return !wasTold
}
