// Package large tests what a session does about files that are too large to copy,
// and about a store that is too small for all its checkpoints.
package large

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
	"github.com/snapguard/snapguard/snap"
)

func TestMain(m *testing.M) { world.Main(m) }

// agent has the shell functions of an agent whose hooks are installed.
const agent = `
event() { printf '{"hook_event_name":"%s","session_id":"s","cwd":"%s","tool_name":"Bash","tool_use_id":"%s","tool_input":{"command":"./script %s"}}' \
	"$1" "$PWD" "$calls" "$calls" | snapguard hook claude; }
call() { calls=$((calls + 1)); event PreToolUse; eval "$1"; event PostToolUse; }
`

// newWorld copies, whatever the filesystem offers, and has two videos that are too large for that.
func newWorld(t *testing.T, config string) *world.World {
	t.Parallel()
	w := world.New(t).With("SNAPGUARD_BACKEND=copy")
	w.Configure("home.max_file_size = '100KiB'\nstore.min_free = '1MiB'\n" + config)
	w.Sh(`echo text >notes; mkdir ~/Videos; cd ~/Videos; echo list >index
		head -c 300K /dev/urandom >a.mp4; head -c 1200K /dev/urandom >b.mp4; chmod 640 a.mp4; touch -d 2020-01-01 b.mp4`)
	return w
}

func open(w *world.World) *repo.Repo {
	w.T.Helper()
	r, err := repo.Open(repo.Options{Path: w.Store})
	testenv.Must(w.T, err)
	return r
}

func used(w *world.World) int64 {
	w.T.Helper()
	bytes, err := open(w).Used()
	testenv.Must(w.T, err)
	return bytes
}

// taken returns the ids of the snapshots with a trigger, oldest first.
func taken(w *world.World, trigger snap.Trigger) (ids []string) {
	w.T.Helper()
	snapshots, err := open(w).Snapshots()
	testenv.Must(w.T, err)
	for _, s := range snapshots {
		if s.Trigger == trigger {
			ids = append(ids, string(s.ID))
		}
	}
	return ids
}

// A session is a wrap whose command waits to be told to end.
type session struct {
	*world.World
	process *world.Process
	start   string
}

func begin(w *world.World) *session {
	w.T.Helper()
	marks := w.Sh(`mktemp -d`)
	s := &session{World: w.With("MARKS=" + marks)}
	s.process = w.Start(s.Command("snapguard", "wrap", "bash", "-c", `touch $MARKS/begun; until [ -e $MARKS/end ]; do sleep 0.05; done`))
	testenv.Eventually(w.T, "the command to start", func() bool { return w.Exists(marks + "/begun") })
	starts := taken(w, snap.SessionStart)
	s.start = starts[len(starts)-1]
	return s
}

func (s *session) end() world.Result {
	s.T.Helper()
	s.Sh(`touch $MARKS/end`)
	return s.process.Wait().Exits(0)
}

// awaitIn waits until a snapshot has a file.
func awaitIn(w *world.World, id, path string) {
	w.T.Helper()
	testenv.Eventually(w.T, path+" to be rescued", func() bool { return w.Try("show", id, w.Path(path)).Code == 0 })
}

// holders returns the processes that have a file open, whether or not it has been deleted.
func holders(w *world.World, path string) (pids []int) {
	links, _ := filepath.Glob("/proc/[0-9]*/fd/*")
	for _, link := range links {
		if target, _ := os.Readlink(link); strings.TrimSuffix(target, " (deleted)") == w.Path(path) {
			pid, _ := strconv.Atoi(strings.Split(link, "/")[2])
			pids = append(pids, pid)
		}
	}
	return pids
}
