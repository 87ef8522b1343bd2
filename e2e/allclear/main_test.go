// Package allclear tests, from outside, that snapguard says that all is well only
// when it has checked.
package allclear

import (
	"regexp"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestMain(m *testing.M) { world.Main(m) }

// allClears are the sentences that must be earned.
var allClears = []string{"Nothing changed", "changed nothing.\n", "No changes", "as it was", "nothing that it changed is left", "it has been taken back already"}

const tag = `echo 'Signature: 8a477f597d28d172789f06886806bc55' >`

// begin makes a world in which a file over 8 KiB is too large for home. Its files are
// old, so that any write moves an mtime.
func begin(t *testing.T, script string) *world.World {
	t.Helper()
	t.Parallel()
	w := world.New(t).With("SNAPGUARD_BACKEND=copy")
	w.Configure("exclude = ['*.iso', 'data/']\n[home]\nmax_file_size = '8KiB'\nexclude = ['~/Videos']\n")
	w.Sh("echo a >a; " + script + "\nfind ~ -exec touch -h -d 2020-02-02 {} + 2>/dev/null || true")
	return w
}

type verdict struct {
	Result               string
	Unsaved, Left, State world.Paths
	GoneSince            world.Paths `json:"gone_since"`
	NotCompared          world.Paths `json:"not_compared"`
	Running              []struct{ PID int }
}

func verdictOf(r world.Result) verdict { return world.Decode[struct{ Verdict verdict }](r).Verdict }

// follow runs, with --yes, the command that comes after a label in some output.
func follow(w *world.World, r world.Result, label string) {
	w.T.Helper()
	found := regexp.MustCompile(regexp.QuoteMeta(label) + `: snapguard (\w+)(.*?)(  |\n)`).FindStringSubmatch(r.Stdout + r.Stderr)
	if found == nil {
		w.T.Fatalf("no command after %q: %s", label, r)
	}
	w.Sh("snapguard " + found[1] + " --yes" + found[2])
}

func holds(w *world.World, path, want string) {
	w.T.Helper()
	if got := w.Read(path); got != want {
		w.T.Fatalf("%s holds %.40q, want %q", path, got, want)
	}
}

func isJudged(w *world.World, want string, args ...string) {
	w.T.Helper()
	r := w.Try(append(args, "--json")...)
	if got := verdictOf(r).Result; got != want {
		w.T.Fatalf("the verdict is %q, want %q: %s", got, want, r)
	}
}
