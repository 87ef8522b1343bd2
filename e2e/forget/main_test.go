// Package forget tests forget, what delete leaves behind, and the masking of tokens.
package forget

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestMain(m *testing.M) { world.Main(m) }

const secret = "Zq7-correct-horse-9Xw"

// hooks lets a script report prompts and calls as Claude Code does.
const hooks = `prompt() { printf '{"hook_event_name":"UserPromptSubmit","session_id":"s","cwd":"%s","prompt":"%s"}' "$PWD" "$1" | snapguard hook claude; }
event() { printf '{"hook_event_name":"%s","session_id":"s","cwd":"%s","tool_name":"Bash","tool_input":{"command":"%s"}}' $1 "$PWD" "$2" | snapguard hook claude; }
call() { event PreToolUse "$1"; eval "$1"; event PostToolUse "$1"; }
await() { until [ -e "$TMPDIR/$1" ]; do sleep 0.02; done; }
`

// A result is what forget prints with --json.
type result struct {
	Complete                                         bool
	Paths, Copies, Recaptured, Unsearched, Leftovers world.Paths
	Rewritten, Blanked                               []string
	Native, Dropped                                  []world.Snapshot
	Versions                                         int
	Freed                                            int64 `json:"freed_bytes"`
}

func newWorld(t *testing.T) *world.World {
	t.Parallel()
	return world.New(t).With("SNAPGUARD_BACKEND=copy", "SECRET="+secret)
}

func forget(w *world.World, paths ...string) result {
	w.T.Helper()
	return world.Decode[result](w.Run(append([]string{"forget", "--json", "--yes"}, paths...)...))
}

func tryText(w *world.World, input string, flags ...string) world.Result {
	w.T.Helper()
	cmd := w.Command("snapguard", append([]string{"forget", "--text"}, flags...)...)
	cmd.Stdin = strings.NewReader(input)
	return w.Start(cmd).Wait()
}

func forgetText(w *world.World) result {
	w.T.Helper()
	return world.Decode[result](tryText(w, secret+"\n", "--json", "--yes").Exits(0).Omits(secret))
}

// noise returns bytes that do not compress, so that what is among them is stored as it is.
func noise(seed byte, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return string(data)
}

func ids(w *world.World) (all []string) {
	for _, s := range w.List("--all").Snapshots {
		all = append(all, s.ID)
	}
	return all
}

func wantPaths(w *world.World, what string, got world.Paths, want ...string) {
	w.T.Helper()
	if len(got) != len(want) || slices.ContainsFunc(want, func(path string) bool { return !got.Has(w.Path(path)) }) {
		w.T.Fatalf("%s are %v, want %q", what, got, want)
	}
}

func wantFile(w *world.World, path, want string) {
	w.T.Helper()
	if got := w.Read(path); got != want {
		w.T.Fatalf("%s holds %.60q, want %.60q", path, got, want)
	}
}
