package metrics

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/snapguard/snapguard/internal/storage/counters"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
	"github.com/snapguard/snapguard/watcher"
)

func get(h http.Handler, path string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	h.ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
	return response
}

func scrape(t *testing.T) string {
	store, at := t.TempDir(), time.Unix(1000, 0)
	counts := counters.In(store)
	counts.Snapshot(snap.Schedule, counters.Unchanged, at, time.Second, "/a\n\xff", "/not scheduled")
	counts.Restore(counters.Partial)
	counts.Verify(at, false)
	counts.MassDeletion()
	hourly := func(t time.Time) time.Time { return t.Add(time.Hour) }
	state := State{
		Roots: []Root{
			{Path: "/a\n\xff", Next: hourly},
			{Path: "/never", Next: hourly, Uncovered: map[snap.Reason]Amount{snap.TooLarge: {2, 300}}},
		},
		LiveSessions: 1, StoreBytes: 2, BudgetBytes: 3, FreeBytes: 4, MinFreeBytes: 5,
		Journal: watcher.Stats{Overflows: 6}, JournalMisses: 7,
		Vault: &Vault{Up: true, Held: 8, Unsent: 9, OldestUnsent: at, Bytes: 10, RoomBytes: 11},
	}
	return get(Handler(store, func() State { return state }, nil), "/metrics").Body.String()
}

func TestValues(t *testing.T) {
	text := scrape(t)
	for _, want := range []string{
		`last_success_timestamp_seconds{root="\"/a\\n\\xff\""} 1000`,
		`last_success_timestamp_seconds{root="/never"} 0`,
		`schedule_interval_seconds{root="/never"} 3600`,
		`snapshots_total{result="unchanged",trigger="schedule"} 1`,
		`snapshots_total{result="failed",trigger="manual"} 0`,
		`snapshot_duration_seconds_bucket{le="0.25"} 0`,
		`snapshot_duration_seconds_bucket{le="1"} 1`,
		`restores_total{result="partial"} 1`,
		`uncovered_files{reason="too-large",root="/never"} 2`,
		`uncovered_bytes{reason="too-large",root="/never"} 300`,
		`live_sessions 1`, `store_size_bytes 2`, `store_budget_bytes 3`, `store_free_bytes 4`, `store_min_free_bytes 5`,
		`journal_rescans_total{reason="overflow"} 6`, `journal_misses_total 7`,
		`vault_up 1`, `vault_snapshots 8`, `vault_unsent_snapshots 9`, `vault_oldest_unsent_timestamp_seconds 1000`,
		`vault_size_bytes 10`, `vault_room_bytes 11`,
		`mass_deletions_total 1`, `last_verify_failed 1`, `last_verify_timestamp_seconds 1000`,
	} {
		if !strings.Contains(text, "\nsnapguard_"+want+"\n") {
			t.Errorf("no snapguard_%s", want)
		}
	}
	if strings.Contains(text, "not scheduled") {
		t.Error("a root that is not on the schedule became a label")
	}
	if t.Failed() {
		t.Log(text)
	}
}

func TestHealth(t *testing.T) {
	for want, health := range map[int]error{http.StatusOK: nil, http.StatusServiceUnavailable: errors.New("stuck")} {
		if got := get(Handler(t.TempDir(), nil, func() error { return health }), "/healthz").Code; got != want {
			t.Errorf("status %d for %v", got, health)
		}
	}
}

func TestPromtool(t *testing.T) {
	testenv.NeedPrograms(t, "promtool")
	for _, args := range []string{"check metrics", "check rules alerts.yml", "test rules alerts_test.yml"} {
		cmd := exec.Command("promtool", strings.Fields(args)...)
		cmd.Stdin = strings.NewReader(scrape(t))
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", args, err, out)
		}
	}
}

func TestAlertsAndDashboardNameRealMetrics(t *testing.T) {
	served := scrape(t)
	for _, file := range []string{"alerts.yml", "dashboard.json"} {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range regexp.MustCompile(`snapguard_\w+`).FindAllString(string(text), -1) {
			if !regexp.MustCompile(`(?m)^` + name + `[{ ]`).MatchString(served) {
				t.Errorf("%s names %s, which is not served", file, name)
			}
		}
	}
}
