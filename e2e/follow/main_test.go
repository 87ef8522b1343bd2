// Package follow tests, from outside, that protection follows the agent beyond its workspace.
package follow

import (
	"testing"

	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestMain(m *testing.M) { world.Main(m) }
