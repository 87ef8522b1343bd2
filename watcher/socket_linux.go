package watcher

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/internal/exclude"
	"github.com/snapguard/snapguard/internal/sys/socket"
	"github.com/snapguard/snapguard/snap"
)

// Serve answers Clients on a socket in the Watcher's directory, until stop is called.
func (w *Watcher) Serve() (stop func(), err error) {
	listener, err := socket.Listen(socketIn(w.opts.Dir))
	if err != nil {
		return nil, fmt.Errorf("cannot make a socket in %q: %w", w.opts.Dir, err)
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		listener.Serve(func(conn net.Conn) {
			serving.Go(func() { w.answer(conn) })
		})
	})
	return func() {
		listener.Close()
		serving.Wait()
	}, nil
}

// answer leaves a question that it does not understand unanswered.
func (w *Watcher) answer(conn net.Conn) {
	defer conn.Close() // The client walks if it gets no whole answer.
	if conn.SetDeadline(time.Now().Add(2*patience)) != nil {
		return
	}
	q, err := readQuestion(conn)
	if err != nil || q.dialect != dialect() {
		return
	}
	out := bufio.NewWriter(conn)
	writeAnswer(out, w.Since(context.Background(), q.path, q.token))
	_ = out.Flush()
}

// A Client is a backends.Journal that asks the Watcher of another process. If
// that is absent, slow or of another version, everything must be walked.
type Client struct {
	// Dir is the Watcher's Options.Dir.
	Dir string
	// Rules are those of the capture. The Watcher may go by others, so it
	// reports all that it leaves out; the Client drops what these leave out too.
	Rules snap.Rules
}

// Since implements backends.Journal.
func (c Client) Since(ctx context.Context, path, token string) backends.Changes {
	changes, err := c.ask(ctx, question{dialect(), path, token})
	if err != nil {
		return backends.Changes{All: true}
	}
	if len(changes.Trees) == 0 {
		return changes
	}
	if matcher, err := exclude.Compile(c.Rules); err == nil {
		changes.Trees = slices.DeleteFunc(changes.Trees, func(tree string) bool {
			return slices.Contains(c.Rules.Hidden, tree) || matcher.Excluded(tree, true)
		})
	}
	return changes
}

func (c Client) ask(ctx context.Context, q question) (backends.Changes, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := socket.Dial(ctx, socketIn(c.Dir))
	if err != nil {
		return backends.Changes{}, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	if _, err := conn.Write(q.encode()); err != nil {
		return backends.Changes{}, err
	}
	return readAnswer(conn)
}

func socketIn(dir string) string { return dir + "/socket" }
