// Package metrics serves /metrics and /healthz. The counts come from the store's
// counters, so they cover every process on the store; the rest comes from the
// daemon. Beside the code are alert rules and a Grafana dashboard.
//
// It imports snap, the watcher's figures and leaf packages.
package metrics

import (
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/snapguard/snapguard/internal/storage/counters"
	"github.com/snapguard/snapguard/snap"
	"github.com/snapguard/snapguard/watcher"
)

// State is what the daemon knows at one moment.
type State struct {
	// Roots are those on the schedule. No other path becomes a label.
	Roots        []Root
	LiveSessions int
	// StoreBytes is the store's size, and BudgetBytes its limit. FreeBytes is
	// the free space on its filesystem, and MinFreeBytes what it leaves of that.
	StoreBytes, BudgetBytes, FreeBytes, MinFreeBytes int64
	Journal                                          watcher.Stats
	// JournalMisses counts the changes that only a full walk found.
	JournalMisses uint64
	// ConfigBroken is set while the configuration file cannot be used.
	ConfigBroken bool
	// Vault is nil if the user has none.
	Vault *Vault
}

// Vault is what the user's vault said when it was last asked.
type Vault struct {
	// Up says that it answered. If not, the rest is unknown.
	Up bool
	// Held counts its snapshots, and Unsent those that it should have and lacks.
	Held, Unsent int
	// OldestUnsent is zero if there is none.
	OldestUnsent     time.Time
	Bytes, RoomBytes int64
}

// A Root is one directory on the schedule.
type Root struct {
	Path string
	// Next returns the first time after the given one that a snapshot is due.
	Next func(time.Time) time.Time
	// Uncovered is what its newest snapshot left out.
	Uncovered map[snap.Reason]Amount
}

// An Amount counts paths. Bytes leaves out what is inside directories.
type Amount struct{ Files, Bytes int64 }

// Handler serves the metrics of the store in the given directory. It calls
// state at each scrape, and health at each request for /healthz.
func Handler(store string, state func() State, health func() error) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collector{counters.In(store), state},
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if err := health(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	return mux
}
