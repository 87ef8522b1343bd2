package term

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/snapguard/snapguard/internal/textfmt"
)

// Work is how far a job has come. A total is zero where it is not known.
type Work struct{ Files, Bytes, TotalFiles, TotalBytes int64 }

// StartBar shows a progress bar on out if that is a terminal, once the job has
// taken a second. It calls read from another goroutine. stop erases the bar,
// and may be called more than once.
func StartBar(out *os.File, label string, read func() Work) (stop func()) {
	if !IsTerminal(out) || dumb() {
		return func() {}
	}
	const eraseLine = "\r\x1b[K"
	quit := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		drawn := false
		for wait := time.Second; ; wait = 100 * time.Millisecond {
			select {
			case <-time.After(wait):
				fmt.Fprint(out, eraseLine+barLine(label, read(), StyleFor(out).Width-1))
				drawn = true
			case <-quit:
				if drawn {
					fmt.Fprint(out, eraseLine)
				}
				return
			}
		}
	})
	return sync.OnceFunc(func() {
		close(quit)
		drawing.Wait()
	})
}

func barLine(label string, w Work, width int) string {
	var counts []string
	if w.Files > 0 {
		counts = append(counts, textfmt.Count(w.Files, "file"))
	}
	if w.Bytes > 0 {
		counts = append(counts, textfmt.Size(w.Bytes))
	}
	figures := strings.Join(counts, ", ")
	done, total := w.Bytes, w.TotalBytes
	if total == 0 {
		done, total = w.Files, w.TotalFiles
	}
	if total > 0 {
		share := max(0, min(1, float64(done)/float64(total)))
		figures = fmt.Sprintf("%3.0f%%  %s", 100*share, figures)
		if cells := min(20, width-textfmt.Width(label)-len(figures)-5); cells >= 5 {
			filled := int(share * float64(cells))
			figures = "[" + strings.Repeat("#", filled) + strings.Repeat("-", cells-filled) + "] " + figures
		}
	}
	return textfmt.Clip(label+"  "+figures, width)
}
