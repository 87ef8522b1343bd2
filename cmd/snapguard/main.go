// Command snapguard snapshots a workspace and the home directory around a coding
// agent's session, shows what changed, and takes it back.
package main

import (
	"os"
	"runtime"
	"runtime/debug"

	"github.com/snapguard/snapguard/internal/cli"
)

func main() {
	collectSeldom()
	os.Exit(cli.Main(os.Args[1:]))
}

// ballast is never touched, and takes no memory.
var ballast []byte //nolint:unused // It counts by being there.

// collectSeldom is for walks, which keep little and allocate much: with a small
// heap the collector would run all the time. The ballast comes only after the
// first collection, which it would set off at once and most commands do without.
func collectSeldom() {
	usual := debug.SetGCPercent(500)
	runtime.AddCleanup(new([64]byte), func(percent int) {
		ballast = make([]byte, 16<<20)
		debug.SetGCPercent(percent)
	}, usual)
}
