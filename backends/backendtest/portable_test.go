package backendtest

import (
	"os"
	"testing"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/backends/portable"
	"github.com/snapguard/snapguard/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// TestPortable clones where SNAPGUARD_TEST_BACKEND says that the filesystem can.
func TestPortable(t *testing.T) {
	Run(t, func(_ *testing.T, store string) backends.Backend {
		if backend := os.Getenv("SNAPGUARD_TEST_BACKEND"); backend == "reflink" || backend == "btrfs" {
			return portable.Open(store).Reflinking()
		}
		return portable.Open(store)
	})
}
