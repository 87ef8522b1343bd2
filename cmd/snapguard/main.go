// Command snapguard snapshots a workspace and the home directory around a coding
// agent's session, shows what changed, and takes it back.
package main

import (
	"os"
	"runtime"

	"github.com/snapguard/snapguard/internal/cli"
)

func main() {
	// A walk keeps little and allocates much, so with a small heap the collector
	// would run all the time. The ballast is never touched, and takes no memory.
	ballast := make([]byte, 16<<20)
	status := cli.Main(os.Args[1:])
	runtime.KeepAlive(ballast)
	os.Exit(status)
}
