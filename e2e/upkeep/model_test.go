package upkeep

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/internal/testing/world"
)

const (
	smallBudget = "store.max_size = '1MiB'\n"
	keepAll     = smallBudget + "keep.all = '365d'\n"
	keepBounds  = smallBudget + keepNothing
)

// A model knows what docs/store.md promises to keep. Its histories are too short
// for 30 days in use to pass, however far the clock jumps.
type model struct {
	w      *world.World
	random *rand.Rand
	// trees has the workspace at each snapshot that is left, and order their ids.
	trees map[string]treecmp.Tree
	order []string
	// bounds are sessions' starts and ends, and lastGood those before mass deletions.
	pinned, bounds, lastGood map[string]bool
	lastStart                string
	// file is the configuration if it is sound, and copied the last that a command used.
	file, copied string
	faulty       bool
	// away is where a pack belongs that has been moved out of the store.
	away string
}

func TestRandomHistoriesKeepWhatIsPromised(t *testing.T) {
	t.Parallel()
	for seed := range testenv.Seeds(uint64(3)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			m := &model{
				w: byCopy(t), random: rand.New(rand.NewPCG(seed, 1)), trees: map[string]treecmp.Tree{},
				pinned: map[string]bool{}, bounds: map[string]bool{}, lastGood: map[string]bool{}, file: keepAll,
			}
			m.w.Configure(m.file)
			m.w.Sh("mkdir src; seq 20 | split -l 1 - src/")
			m.snapshot()
			steps := []func(){
				m.snapshot, m.snapshot, m.session, m.session, m.massDeletion, m.prune, m.prune,
				m.pin, m.jump, m.configure, m.configure, m.movePack,
			}
			for range 2 {
				m.random.Shuffle(len(steps), func(i, j int) { steps[i], steps[j] = steps[j], steps[i] })
				for _, step := range steps {
					step()
				}
			}
		})
	}
}

func (m *model) change() string {
	return fmt.Sprintf("head -c %dK /dev/urandom >churn", 100+m.random.IntN(40))
}

// mend is for the commands that refuse a faulty configuration. It lets one do
// so, and then removes the file.
func (m *model) mend(status int, args ...string) {
	if m.faulty {
		m.check(m.w.Try(args...).Exits(status))
		m.w.Sh(`rm "$1"`, m.w.Path(configFile))
		m.faulty = false
	}
}

// record enters the snapshots that a command has added.
func (m *model) record(trees ...treecmp.Tree) []string {
	all := ids(m.w)
	added := all[len(all)-len(trees):]
	for i, id := range added {
		m.trees[id] = trees[i]
	}
	m.order = append(m.order, added...)
	return added
}

// roomy is false while a pack is away, when no room can be made for new data.
func (m *model) roomy() bool { return m.away == "" }

func (m *model) snapshot() {
	m.mend(1, "snapshot")
	if m.roomy() {
		m.w.Sh(m.change())
	}
	result := m.w.Run("snapshot")
	m.record(m.w.Tree())
	m.check(result)
}

func (m *model) wrap(script string) (start string, result world.Result) {
	m.mend(125, "wrap", "true")
	before := m.w.Tree()
	result = session(m.w, script)
	added := m.record(before, m.w.Tree())
	m.bounds[added[0]], m.bounds[added[1]] = true, true
	m.lastStart = added[0]
	return added[0], result
}

func (m *model) session() {
	script := "true"
	if m.roomy() {
		script = m.change()
	}
	_, result := m.wrap(script)
	m.check(result)
}

func (m *model) massDeletion() {
	if !m.w.Exists("src") {
		m.session()
		return
	}
	start, result := m.wrap("rm -r src")
	m.lastGood[start] = true
	m.check(result)
}

func (m *model) prune() {
	m.mend(1, "prune", "--yes")
	result := m.w.Try("prune", "--yes")
	if strings.Contains(result.Stderr, "missing or damaged") && m.away != "" {
		result.Exits(3)
	} else {
		result.Exits(0)
	}
	m.check(result)
}

func (m *model) pin() {
	id := m.order[m.random.IntN(len(m.order))]
	m.mend(1, "pin", id)
	m.w.Run("pin", id)
	m.pinned[id] = true
}

func (m *model) jump() {
	jumps := []time.Duration{31 * day, 400 * day, 7 * time.Hour, -3 * day}
	passTime(m.w, jumps[m.random.IntN(len(jumps))])
}

func (m *model) configure() {
	choice := m.random.IntN(4)
	m.file, m.faulty = []string{keepAll, keepBounds, "", ""}[choice], choice == 2
	switch {
	case m.faulty:
		m.w.Configure("keep.al = '365d'")
	case m.file == "":
		m.w.Sh("rm -rf ~/.config")
	default:
		m.w.Configure(m.file)
	}
}

// movePack takes a pack out of the store, or puts it back.
func (m *model) movePack() {
	if m.away != "" {
		m.w.Sh(`mv ../away "$1"`, m.away)
		m.away = ""
		return
	}
	// Packs have random names, so they are chosen by age.
	byAge := strings.Fields(m.w.Sh(`ls -tr "$1"/*`, inStore(m.w, "packs")))
	m.away = byAge[m.random.IntN(len(byAge))]
	m.w.Sh(`mv "$1" ../away`, m.away)
}

// check follows every command. Only what is not promised may be gone, and all
// that is left must restore, once the pack that is away is back.
func (m *model) check(result world.Result) {
	t := m.w.T
	t.Helper()
	if m.file != "" {
		m.copied = m.file
	}
	saidForSpace := strings.Contains(result.Stdout+result.Stderr, "pace is short") || strings.Contains(result.Stderr, "Space was short")
	remaining := ids(m.w)
	for i, id := range m.order {
		held := m.pinned[id] || m.lastGood[id] || id == m.lastStart || i == len(m.order)-1
		retained := m.bounds[id] || m.copied == keepAll
		if !slices.Contains(remaining, id) && (held || retained && !saidForSpace) {
			t.Fatalf("%s (held: %v) was dropped by %s", id, held, result)
		}
	}
	m.order = remaining

	// Restores leave snapshots of their own, so they work on a copy of the store.
	mirror := m.w.Top + "/mirror"
	m.w.Sh(`mkdir -p "$2/sealed/store"; cd "$1"; cp -a format catalog.? packs "$2/sealed/store"`, inStore(m.w, ""), mirror)
	if m.away != "" {
		m.w.Sh(`cp ../away "$1"`, mirror+"/sealed/store/packs/"+filepath.Base(m.away))
	}
	for _, id := range m.order {
		out := mirror + "-" + id
		m.w.Run("restore", "--store", mirror, "--yes", "--to", out, id)
		treecmp.Check(t, m.trees[id], out)
		testenv.Must(t, testenv.RemoveAll(out))
	}
	testenv.Must(t, testenv.RemoveAll(mirror))
}
