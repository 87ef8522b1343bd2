package session

import (
	"context"
	"time"

	"github.com/snapguard/snapguard/internal/sys/proc"
	"github.com/snapguard/snapguard/internal/ui/text"
)

// sayIfHelperStops looks at the helper every second until stop is called, and says
// once if it has been stopped by a signal. Otherwise wrap would wait in silence.
func (w *wrapper) sayIfHelperStops() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(time.Second):
			}
			status, err := proc.Process(w.helperPID).Status()
			if err == nil && status.State == 'T' {
				w.say(text.HelperStopped(w.helperPID))
				return
			}
		}
	}()
	return cancel
}
