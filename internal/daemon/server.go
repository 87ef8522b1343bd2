package daemon

import (
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/upkeep"
	"github.com/snapguard/snapguard/metrics"
)

const (
	// listenRetry is how often a port that was in use is tried again.
	listenRetry = 15 * time.Second
	// loopLate is how long the loop may take over one turn.
	loopLate = time.Minute
)

// A status is the loop's view at one moment. It is never changed.
type status struct {
	at    time.Time
	stuck error
	env   *env.Env
	state metrics.State
}

// publish returns an error if the daemon is not healthy.
func (d *daemon) publish() error {
	s := &status{at: time.Now(), stuck: d.stuck(), env: d.env, state: metrics.State{JournalMisses: d.misses, ConfigBroken: d.configBroken}}
	for _, r := range d.roots {
		s.state.Roots = append(s.state.Roots, metrics.Root{Path: r.Path, Next: r.Next, Uncovered: r.uncovered})
	}
	d.status.Store(s)
	if s.stuck != nil {
		d.warnings.fail("the daemon is stuck", s.stuck)
	}
	return s.stuck
}

func (d *daemon) health() error {
	s := d.status.Load()
	if time.Since(s.at) > loopLate {
		return errors.New("the daemon's loop is stuck")
	}
	return s.stuck
}

// state adds to the loop's view what is cheap to measure at each scrape.
func (d *daemon) state() metrics.State {
	s := d.status.Load()
	state := s.state
	state.Vault = d.vault.Load()
	live, err := s.env.Repo.LiveSessions()
	if err != nil {
		d.warnings.warn("there may be more live sessions than the metrics say", "error", err)
	}
	state.LiveSessions, state.Journal = len(live), d.watcher.Stats()
	space, err := upkeep.Space(s.env)
	if err != nil {
		d.warnings.warn("the store cannot be measured", "error", err)
	}
	state.StoreBytes, state.BudgetBytes, state.FreeBytes, state.MinFreeBytes = space.Used, space.Budget, space.Free, space.Floor
	return state
}

// A server serves HTTP at the configured address, when it can have it.
type server struct {
	address string
	tried   time.Time
	http    *http.Server
}

func (d *daemon) listen() {
	s := &d.server
	if address := d.env.Config.Metrics.Listen; address != s.address {
		s.close()
		*s = server{address: address}
	}
	if s.address == "" || s.http != nil || time.Since(s.tried) < listenRetry {
		return
	}
	s.tried = time.Now()
	listener, err := net.Listen("tcp", s.address)
	if err != nil {
		d.warnings.fail("metrics are not served, but snapshots go on; free the port, or set metrics.listen", err)
		return
	}
	s.http = &http.Server{
		Handler:     metrics.Handler(d.env.Repo.Dir(), d.state, d.health),
		ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 5 * time.Minute,
		ErrorLog: slog.NewLogLogger(d.Log.Handler(), slog.LevelWarn),
	}
	go s.http.Serve(listener) //nolint:errcheck // It returns when it is closed.
	d.Log.Info("serving metrics", "address", listener.Addr().String())
}

func (s *server) close() {
	if s.http != nil {
		_ = s.http.Close() // Nothing is lost with a scrape.
	}
}
