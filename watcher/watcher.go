// Package watcher is the change journal: it follows directories with inotify,
// and tells which of them may have changed since a token was given out. It only
// makes captures faster. What it cannot follow it reports as changed, and in any
// doubt it answers that everything must be walked.
//
// It imports snap, the Journal contract in backends, and the exclusion rules.
package watcher

import (
	"context"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"sync"
	"time"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/snap"
)

// patience is how long a question may take before walking is the better bet.
const patience = 500 * time.Millisecond

// Options configure a Watcher.
type Options struct {
	// Dir is a private directory for the cookies and the socket. It must exist,
	// and serves one Watcher at a time.
	Dir string
	// MaxWatches is how many directories to follow. Zero means half of the
	// user's inotify watches, since their editor needs the rest.
	MaxWatches int
}

// Stats tell how the journal is doing.
type Stats struct {
	// Watches is how many directories are followed, out of MaxWatches.
	Watches, MaxWatches int
	// Overflows counts the times that the kernel dropped events, and LateCookies
	// the questions that the events did not catch up with. Each costs a full walk.
	Overflows, LateCookies uint64
	// Scanning is set while there are directories still to be given a watch.
	Scanning bool
}

// A Watcher is a backends.Journal for the roots that it is given. Its methods
// may be called from several goroutines.
type Watcher struct {
	opts    Options
	workers sync.WaitGroup
	writers writers

	mu    sync.Mutex
	roots []snap.Rules
	// journal is nil while inotify cannot be had. It is replaced, and all its
	// tokens with it, when it has lost track.
	journal *journal
	cookies uint64
	stats   Stats
}

// New returns a Watcher that follows nothing yet. The caller closes it.
func New(opts Options) *Watcher {
	if opts.MaxWatches == 0 {
		opts.MaxWatches = userWatches() / 2
	}
	return &Watcher{opts: opts}
}

// Watch follows these roots and no others, leaving out what their rules exclude.
// When watches run short, the earlier roots get them. It does not wait for the
// scan: a directory counts as changed until that has reached it. With the same
// roots as before it does nothing, unless it failed then.
func (w *Watcher) Watch(roots []snap.Rules) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.journal != nil && reflect.DeepEqual(roots, w.roots) {
		return nil
	}
	w.roots = roots
	return w.restart()
}

// Close releases the watches.
func (w *Watcher) Close() {
	w.mu.Lock()
	w.stop()
	w.mu.Unlock()
	w.workers.Wait()
}

// Stats returns the current figures.
func (w *Watcher) Stats() Stats {
	w.mu.Lock()
	defer w.mu.Unlock()
	stats := w.stats
	stats.MaxWatches = w.opts.MaxWatches
	if j := w.journal; j != nil {
		stats.Watches, stats.Scanning = len(j.watches), len(j.unscanned) > 0
	}
	return stats
}

// Since implements backends.Journal.
func (w *Watcher) Since(ctx context.Context, path, token string) backends.Changes {
	// Writers are looked for before catching up with the events. Then a writer is
	// either seen here, or has closed its file, which is an event.
	written, err := w.writers.within(path)
	j := w.catchUp(ctx)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil || j == nil || j != w.journal {
		return backends.Changes{All: true}
	}
	changes := j.since(path, token)
	if !changes.All {
		changes.Dirs = append(changes.Dirs, written...)
	}
	return changes
}

// catchUp returns the journal once it holds every event from before the call,
// or nil. It creates a file, the cookie, and waits for that file's event: events
// arrive in order, so all earlier ones have then come too.
func (w *Watcher) catchUp(ctx context.Context) *journal {
	w.mu.Lock()
	j, seen := w.journal, make(chan struct{})
	if j == nil {
		w.mu.Unlock()
		return nil
	}
	w.cookies++
	name := cookiePrefix + strconv.FormatUint(w.cookies, 10)
	j.cookies[name] = seen
	w.mu.Unlock()

	cookie := filepath.Join(w.opts.Dir, name)
	if err := os.WriteFile(cookie, nil, 0o600); err == nil {
		_ = os.Remove(cookie) // One that stays is removed when its name comes up again.
		nudge(j.hurry)
		select {
		case <-seen:
			return j
		case <-j.closed:
			return nil
		case <-ctx.Done():
		case <-time.After(patience):
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(j.cookies, name)
	w.stats.LateCookies++
	return nil
}

func (w *Watcher) stop() {
	if w.journal != nil {
		w.journal.close()
		w.journal = nil
	}
}

func (w *Watcher) restart() error {
	w.stop()
	j, err := newJournal(w.opts, w.roots)
	if err != nil {
		return err
	}
	w.journal = j
	w.workers.Go(func() { w.readEvents(j) })
	w.workers.Go(func() { w.scanDirs(j) })
	return nil
}

// readEvents feeds j until it is replaced.
func (w *Watcher) readEvents(j *journal) {
	// A pause between reads lets the kernel merge the events of a busy writer.
	const pause = 20 * time.Millisecond
	buf := make([]byte, 256<<10)
	for {
		n, err := j.inotify.Read(buf)
		w.mu.Lock()
		if j != w.journal {
			w.mu.Unlock()
			return
		}
		if err != nil || !j.record(buf[:n]) {
			w.stats.Overflows++
			_ = w.restart() // The next Watch tries again, and reports the error.
		}
		w.mu.Unlock()
		if n < len(buf)/2 {
			select {
			case <-j.hurry:
			case <-j.closed:
			case <-time.After(pause):
			}
		}
	}
}

// scanDirs gives j's directories their watches, one at a time so that events
// and questions are not kept waiting.
func (w *Watcher) scanDirs(j *journal) {
	for {
		w.mu.Lock()
		more := j == w.journal && j.scanNext()
		w.mu.Unlock()
		if more {
			continue
		}
		select {
		case <-j.work:
		case <-j.closed:
			return
		}
	}
}

func nudge(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
