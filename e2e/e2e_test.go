// Package e2e holds snapguard to its promises from outside: the real binary, run
// unprivileged, judged by a tree comparison that shares no code with it.
package e2e

import (
	"fmt"
	"io"
	"maps"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestMain(m *testing.M) { world.Main(m) }

// begin makes a world for a parallel test, and runs setUp in its workspace.
func begin(t *testing.T, setUp string) *world.World {
	t.Helper()
	t.Parallel()
	testenv.NeedPrograms(t, "git", "rsync", "setfacl", "setfattr", "sqlite3")
	w := world.New(t)
	w.Sh(setUp)
	return w
}

// repository is a set-up with committed, uncommitted, untracked and ignored files.
const repository = `
	git init -q -b main --template=; git config gc.auto 0; mkdir src; echo a >a; echo b >b; echo code >src/main.c
	printf '.env\nnode_modules/\n' >.gitignore; git add .; git commit -qm first
	echo uncommitted >>a; echo notes >untracked; echo KEY=1 >.env; mkdir -p node_modules/m; echo js >node_modules/m/index.js
`

// mark reads the workspace and takes a snapshot of it.
func mark(w *world.World) (want treecmp.Tree, id string) {
	w.T.Helper()
	return w.Tree(), w.Snapshot().ID
}

// checkRepository requires that the workspace is want, but for objects that git has gained.
func checkRepository(w *world.World, want treecmp.Tree) {
	w.T.Helper()
	got := w.Tree()
	treecmp.Equal(w.T, want.Without(".git/objects"), got.Without(".git/objects"))
	for path, change := range treecmp.Changes(want, got) {
		if change != "added" {
			w.T.Errorf("%s: %s", path, change)
		}
	}
	w.Sh(`git fsck --strict`)
}

// partly runs a restore or undo that must leave path alone, for that reason.
func partly(w *world.World, path, reason string, args ...string) world.Restore {
	w.T.Helper()
	r := w.Try(append([]string{"--json", args[0], "--yes"}, args[1:]...)...).Exits(3)
	done := world.Decode[world.Restore](r)
	if done.Skipped.Reason(w.Path(path)) != reason {
		w.T.Fatalf("want %s skipped as %s, but %s", path, reason, r)
	}
	return done
}

// holds requires that each path has the one line after it; "" means no such path.
func holds(w *world.World, pathsAndLines ...string) {
	w.T.Helper()
	for i := 0; i < len(pathsAndLines); i += 2 {
		path, want, got := pathsAndLines[i], pathsAndLines[i+1], ""
		if w.Exists(path) && want == "" {
			got = "something"
		} else if w.Exists(path) {
			got = strings.TrimSuffix(w.Read(path), "\n")
		}
		if got != want {
			w.T.Errorf("%s holds %q, want %q", path, got, want)
		}
	}
}

// checkChanges requires exactly these changes, by path relative to the workspace.
func checkChanges(w *world.World, diff world.Diff, want map[string]string) {
	w.T.Helper()
	got := map[string]string{}
	for _, c := range diff.Changes {
		path := strings.TrimPrefix(c.String(), w.Work+"/")
		if path == w.Work {
			path = "."
		}
		got[path] += c.Change
	}
	if !maps.Equal(got, want) {
		w.T.Errorf("diff lists\n%q, want\n%q", got, want)
	}
}

// checkGap requires that path is uncovered, for that reason.
func checkGap(w *world.World, uncovered world.Paths, path, reason string) {
	w.T.Helper()
	if got := uncovered.Reason(w.Path(path)); got != reason {
		w.T.Errorf("%s is uncovered as %q, want %q, in %v", path, got, reason, uncovered)
	}
}

// printed returns the last command in the output that holds text.
func printed(r world.Result, text string) (command string) {
	for line := range strings.Lines(r.Stdout + r.Stderr) {
		if _, rest, ok := strings.Cut(line, ": "); ok && strings.Contains(rest, text) {
			command = strings.TrimSpace(rest)
		}
	}
	r.Says(text)
	return command
}

// pause is where a script run by untilPause waits.
const pause = "\n: >\"$PAUSED\"; read -r _ || true\n"

var pauses atomic.Int64

// untilPause runs cmd until it pauses. Calling finish lets it go on, and waits for its end.
func untilPause(w *world.World, cmd *exec.Cmd) (finish func() world.Result) {
	w.T.Helper()
	marker := fmt.Sprint(w.Top, "/tmp/paused", pauses.Add(1))
	cmd.Env = append(cmd.Env, "PAUSED="+marker)
	stdin := must[io.WriteCloser](w.T)(cmd.StdinPipe())
	p := w.Start(cmd)
	testenv.Eventually(w.T, "a pause", func() bool { return w.Exists(marker) || ended(cmd) })
	if !w.Exists(marker) {
		w.T.Fatalf("never paused: %s", p.Wait())
	}
	return func() world.Result {
		w.T.Helper()
		_ = stdin.Close()
		return p.Wait()
	}
}

// session starts a wrapped script and runs it until it pauses.
func session(w *world.World, script string) (finish func() world.Result) {
	w.T.Helper()
	return untilPause(w, w.Command("snapguard", "wrap", "bash", "-ec", script))
}

// ended reports whether cmd has exited, and leaves it to be waited for.
func ended(cmd *exec.Cmd) bool {
	var info unix.Siginfo
	return unix.Waitid(unix.P_PID, cmd.Process.Pid, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) != nil || info.Signo != 0
}

func must[T any](t testing.TB) func(T, error) T {
	return func(value T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// newest returns the last snapshot with that trigger.
func newest(w *world.World, trigger string) (last world.Snapshot) {
	w.T.Helper()
	for _, s := range w.List().Snapshots {
		if s.Trigger == trigger {
			last = s
		}
	}
	if last.ID == "" {
		w.T.Fatalf("no %s snapshot is listed", trigger)
	}
	return last
}
