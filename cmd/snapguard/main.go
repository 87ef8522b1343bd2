// Command snapguard snapshots a workspace and the home directory around a coding
// agent's session, shows what changed, and takes it back.
package main

import (
	"os"

	"github.com/snapguard/snapguard/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:]))
}
