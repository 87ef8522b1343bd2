package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/snapguard/snapguard/internal/storage/counters"
	"github.com/snapguard/snapguard/internal/version"
	"github.com/snapguard/snapguard/snap"
)

// A collector describes nothing in advance, so that each metric is written down
// in one place and costs the program's other commands nothing at start-up.
type collector struct {
	file  counters.File
	state func() State
}

func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(metrics chan<- prometheus.Metric) {
	counts, err := c.file.Read()
	if err != nil {
		// Zeros would read as a restart, and as a root that was never captured.
		metrics <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
		return
	}
	state, out := c.state(), sink(metrics)
	out.work(&counts)
	for _, root := range state.Roots {
		out.root(root, counts.LastSuccess(root.Path))
	}
	out.store(&state, &counts)
	out.daemon(&state)
	if state.Vault != nil {
		out.vault(state.Vault)
	}
}

// work sends every series, zero or not, since increase() overlooks the first
// count of one that is new.
func (out sink) work(counts *counters.Counts) {
	for _, trigger := range []snap.Trigger{snap.Manual, snap.SessionStart, snap.Checkpoint, snap.SessionEnd, snap.Schedule, snap.BeforeRestore} {
		for _, result := range []counters.Result{counters.OK, counters.Unchanged, counters.Partial, counters.Failed} {
			out.counter("snapshots_total", "Snapshots attempted by any process on the store.",
				counts.Snapshots[trigger][result], "trigger", string(trigger), "result", string(result))
		}
	}
	buckets := map[float64]uint64{}
	for i, bound := range counters.Buckets {
		buckets[bound] = counts.Durations.Buckets[i]
	}
	out <- prometheus.MustNewConstHistogram(describe("snapshot_duration_seconds", "How long snapshots took.", nil),
		counts.Durations.Count, counts.Durations.Seconds, buckets)
	for _, result := range []counters.Result{counters.OK, counters.Partial, counters.Failed} {
		out.counter("restores_total", "Restores and undos applied.", counts.Restores[result], "result", string(result))
	}
	out.counter("mass_deletions_total", "Mass deletions that the daemon reported.", counts.MassDeletions)
}

func (out sink) root(root Root, lastSuccess time.Time) {
	label := counters.Label(root.Path)
	out.gauge("last_success_timestamp_seconds", "When the root was last captured or found unchanged, or 0 if never.",
		seconds(lastSuccess), "root", label)
	from := lastSuccess.Local()
	if from.IsZero() {
		from = time.Now()
	}
	out.gauge("schedule_interval_seconds", "Time from the root's last success until its next snapshot is due.",
		max(root.Next(from).Sub(from).Round(time.Second).Seconds(), 0), "root", label)
	for why := snap.Excluded; why <= snap.Changing; why++ {
		amount, labels := root.Uncovered[why], []string{"root", label, "reason", why.String()}
		out.gauge("uncovered_files", "Paths that the root's newest snapshot left out. A directory counts as one.", float64(amount.Files), labels...)
		out.gauge("uncovered_bytes", "Size of the files that the root's newest snapshot left out.", float64(amount.Bytes), labels...)
	}
}

func (out sink) store(state *State, counts *counters.Counts) {
	out.gauge("live_sessions", "Sessions running now.", float64(state.LiveSessions))
	out.gauge("store_size_bytes", "Size of the store.", float64(state.StoreBytes))
	out.gauge("store_budget_bytes", "Size that the store may grow to (store.max_size).", float64(state.BudgetBytes))
	out.gauge("store_free_bytes", "Free space on the store's filesystem.", float64(state.FreeBytes))
	out.gauge("store_min_free_bytes", "Free space that snapshots never take (store.min_free).", float64(state.MinFreeBytes))
	out.gauge("last_verify_timestamp_seconds", "When the store or a share of it was last verified, or 0 if never.", seconds(counts.LastVerify))
	out.gauge("last_verify_failed", "1 if the last verify found that data was lost.", flag(counts.VerifyFailed))
}

func (out sink) daemon(state *State) {
	const rescans = "Times that the journal lost track, and a full walk was needed."
	out.counter("journal_rescans_total", rescans, state.Journal.Overflows, "reason", "overflow")
	out.counter("journal_rescans_total", rescans, state.Journal.LateCookies, "reason", "late-cookie")
	out.counter("journal_misses_total", "Changes that the journal missed and the periodic full walk found.", state.JournalMisses)
	out.gauge("journal_watches", "Directories that the journal follows.", float64(state.Journal.Watches))
	out.gauge("journal_max_watches", "Directories that the journal may follow; the rest are walked.", float64(state.Journal.MaxWatches))
	out.gauge("config_broken", "1 while the configuration file cannot be used, and an older one is in force.", flag(state.ConfigBroken))

	build := version.Read()
	out.gauge("build_info", "Always 1; the labels tell which build is running.", 1,
		"version", build.Version, "revision", build.Commit, "goversion", build.Go)
}

func (out sink) vault(v *Vault) {
	out.gauge("vault_up", "1 if the vault answered when it was last asked.", flag(v.Up))
	if !v.Up {
		return // Zeros would read as an empty vault that lacks nothing.
	}
	out.gauge("vault_snapshots", "Snapshots that the vault holds.", float64(v.Held))
	out.gauge("vault_unsent_snapshots", "Snapshots that the vault should have, and lacks.", float64(v.Unsent))
	out.gauge("vault_oldest_unsent_timestamp_seconds", "When the oldest unsent snapshot was taken, or 0 if there is none.", seconds(v.OldestUnsent))
	out.gauge("vault_size_bytes", "Size of the vault.", float64(v.Bytes))
	out.gauge("vault_room_bytes", "How much more the vault would take.", float64(v.RoomBytes))
}

// A sink takes metrics whose labels are given as name, value, name, value.
type sink chan<- prometheus.Metric

func (out sink) gauge(name, help string, value float64, labels ...string) {
	out <- prometheus.MustNewConstMetric(describe(name, help, labels), prometheus.GaugeValue, value)
}

func (out sink) counter(name, help string, value uint64, labels ...string) {
	out <- prometheus.MustNewConstMetric(describe(name, help, labels), prometheus.CounterValue, float64(value))
}

func describe(name, help string, labels []string) *prometheus.Desc {
	values := prometheus.Labels{}
	for i := 0; i < len(labels); i += 2 {
		values[labels[i]] = labels[i+1]
	}
	return prometheus.NewDesc("snapguard_"+name, help, nil, values)
}

func seconds(t time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return float64(t.UnixMilli()) / 1000
}

func flag(set bool) float64 {
	if set {
		return 1
	}
	return 0
}
