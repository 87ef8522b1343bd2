package compat

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

// codeLabels are the labels whose values are stable codes.
var codeLabels = map[string]bool{"trigger": true, "result": true, "reason": true}

func TestMetrics(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Run("snapshot")
	address := startDaemon(w.With("SNAPGUARD_VAULT=" + w.Top + "/vault"))

	var served []byte
	testenv.Eventually(t, "the daemon to reach the vault", func() bool {
		response, err := http.Get("http://" + address + "/metrics")
		testenv.Must(t, err)
		defer response.Body.Close()
		served, err = io.ReadAll(response.Body)
		testenv.Must(t, err)
		return bytes.Contains(served, []byte("\nsnapguard_vault_up 1\n"))
	})
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(served))
	testenv.Must(t, err)

	today := facts{}
	for name, family := range families {
		// The process_ metrics are a library's, and vary with the kernel.
		if !strings.HasPrefix(name, "snapguard_") {
			continue
		}
		today.add(name, strings.ToLower(family.GetType().String()))
		for _, series := range family.GetMetric() {
			for _, label := range series.GetLabel() {
				today.add(name+" "+label.GetName(), "label")
				if codeLabels[label.GetName()] {
					today.add(name+" "+label.GetName()+"="+label.GetValue(), present)
				}
			}
		}
	}
	health, err := http.Get("http://" + address + "/healthz")
	testenv.Must(t, err)
	defer health.Body.Close()
	today.add("/healthz", health.Status)
	checkGolden(t, "metrics.txt", today)
}

// startDaemon returns the address of a daemon that is ready, and has its roots.
func startDaemon(w *world.World) string {
	log, err := os.Create(w.Top + "/daemon.log")
	testenv.Must(w.T, err)
	defer log.Close()
	cmd := w.Command("snapguard", "daemon", "--json", "--listen", "127.0.0.1:0")
	cmd.Stderr = log
	w.Start(cmd)
	address := regexp.MustCompile(`"address":"(127\.0\.0\.1:\d+)"`)
	testenv.Eventually(w.T, "the daemon to serve metrics", func() bool {
		text := w.Read(log.Name())
		return strings.Contains(text, `"msg":"ready"`) && address.MatchString(text)
	})
	return address.FindStringSubmatch(w.Read(log.Name()))[1]
}
