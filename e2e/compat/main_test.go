// Package compat holds snapguard to what it has released: commands and flags,
// JSON, exit statuses, configuration keys and metrics. Each test gathers facts
// from the binary, and requires every fact in its golden file. A new fact passes,
// and make record-interface adds it to the file.
package compat

import (
	"testing"

	"github.com/snapguard/snapguard/internal/testing/world"
)

// Root stays root, so that it can record into testdata. snapguard runs unprivileged.
func TestMain(m *testing.M) { world.MainPrivileged(m) }

// newWorld returns a world whose results are the same on every filesystem.
func newWorld(t *testing.T) *world.World {
	t.Helper()
	w := world.New(t)
	return w.With("SNAPGUARD_BACKEND=copy")
}
