package child

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// Interruptible returns a context, for use after Run, that ends with cause on
// INT or TERM. It lets the first second pass: the signal that ended the command
// may still be on its way, and people press Ctrl-C twice to leave an agent.
func Interruptible(cause error) (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		if !ignoredAtStart.has(sig) {
			signal.Notify(signals, sig)
		}
	}
	go func(began time.Time) {
		defer signal.Stop(signals)
		for ctx.Err() == nil {
			select {
			case <-signals:
				if time.Since(began) > time.Second {
					cancel(cause)
				}
			case <-ctx.Done():
			}
		}
	}(time.Now())
	return ctx, func() { cancel(nil) }
}
