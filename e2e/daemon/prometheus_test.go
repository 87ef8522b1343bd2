package daemon

import (
	"encoding/json"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestPrometheusScrapesAndAlerts(t *testing.T) {
	t.Parallel()
	testenv.NeedPrograms(t, "prometheus", "promtool")
	read := func(name string) []byte {
		data, err := os.ReadFile("../../metrics/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	w := world.New(t)
	w.Configure(everySecond)
	w.Sh("touch f{1..30}")
	w.Snapshot()
	d := start(w)
	w.Write(w.Top+"/scraped", get("http://"+d.address()+"/metrics"))
	w.Sh(`grep -q snapguard_build_info "$1"; promtool check metrics <"$1"`, w.Top+"/scraped")

	w.Write(w.Top+"/alerts.yml", string(read("alerts.yml")))
	w.Write(w.Top+"/prometheus.yml", fmt.Sprintf(`
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [alerts.yml]
scrape_configs: [{job_name: snapguard, static_configs: [{targets: [%q]}]}]`, d.address()))
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	_ = free.Close()
	w.Start(w.In(w.Top).Command("prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=tsdb", "--web.listen-address="+free.Addr().String()))
	query := func(expr string) string {
		return get("http://" + free.Addr().String() + "/api/v1/query?query=" + url.QueryEscape(expr))
	}
	await := func(expr string) {
		testenv.Eventually(t, expr, func() bool { return strings.Contains(query(expr), `"value"`) })
	}
	await(`changes(snapguard_last_success_timestamp_seconds{root="` + w.Work + `"}[1m]) > 0`)
	w.Sh("rm f*")
	await(`ALERTS{alertname="SnapguardMassDeletion", alertstate="firing"}`)

	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	if err := json.Unmarshal(read("dashboard.json"), &dashboard); err != nil || len(dashboard.Panels) == 0 {
		t.Fatalf("%d panels: %v", len(dashboard.Panels), err)
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			if !strings.Contains(query(strings.ReplaceAll(target.Expr, "$instance", ".+")), `"success"`) {
				t.Errorf("Prometheus refuses %s", target.Expr)
			}
		}
	}
}
