package main

import (
	"bytes"
	"encoding/json"
	"hash/crc32"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A sandbox is a scratch account: a home, and room for snapguard's store and the
// peers' repositories. Commands run in its tree.
type sandbox struct {
	binary, dir, home, tree string
}

// A cost is what one command took.
type cost struct{ seconds, memory float64 }

func (b *bench) sandbox(dir, tree string) *sandbox {
	s := &sandbox{binary: b.binary, dir: dir, home: filepath.Join(dir, "home"), tree: tree}
	check(os.MkdirAll(s.home, 0o755))
	check(os.MkdirAll(tree, 0o755))
	// Nothing may be captured or pruned behind a measurement's back.
	const config = "[schedule]\nworkspace = \"@every 24h\"\nhome = \"@every 24h\"\n[keep]\nall = \"3650d\"\n[metrics]\nlisten = \"\"\n"
	write(s.path("config.toml"), strings.NewReader(config), 0o644)
	return s
}

// fresh returns a new sandbox in the place of the last one of that name.
func (b *bench) fresh(name, tree string) *sandbox {
	remove(b.scratch(name))
	b.kept[name] = b.sandbox(b.scratch(name), tree)
	return b.kept[name]
}

// protected returns a sandbox whose store has a snapshot of tree.
func (b *bench) protected(name, tree string) *sandbox {
	if b.kept[name] == nil {
		b.fresh(name, tree).snapshot()
	}
	return b.kept[name]
}

func (s *sandbox) path(name string) string { return filepath.Join(s.dir, name) }

func (s *sandbox) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = s.tree
	cmd.Env = append(s.peerEnvironment(),
		"PATH="+os.Getenv("PATH"), "PWD="+s.tree, "HOME="+s.home, "XDG_CACHE_HOME="+s.path("cache"),
		"SNAPGUARD_STORE="+s.path("store"), "SNAPGUARD_CONFIG="+s.path("config.toml"),
	)
	return cmd
}

func (s *sandbox) run(program string, args ...string) (string, cost) {
	return run(s.command(program, args...))
}

// prints returns the measurement of a command whose output must hold want.
func (s *sandbox) prints(want, program string, args ...string) func() cost {
	return func() cost {
		out, c := s.run(program, args...)
		require(strings.Contains(out, want), "%s does not mention %s:\n%.2000s", args[0], want, out)
		return c
	}
}

// clearRefs is opened before root is given up, after which the process may not open it.
var clearRefs = must(os.OpenFile("/proc/self/clear_refs", os.O_WRONLY, 0))

// forgetOwnPeak is needed since Linux starts a child's peak memory at its parent's.
func forgetOwnPeak() {
	debug.FreeOSMemory()
	must(clearRefs.WriteString("5"))
}

// run returns what cmd printed, unless it has a Stdout already.
func run(cmd *exec.Cmd) (string, cost) {
	var stdout, stderr bytes.Buffer
	if cmd.Stderr = &stderr; cmd.Stdout == nil {
		cmd.Stdout = &stdout
	}
	forgetOwnPeak()
	began := time.Now()
	err := cmd.Run()
	took := time.Since(began)
	require(err == nil, "%s: %v\n%.2000s%.2000s", cmd, err, &stderr, &stdout)
	return stdout.String(), cost{took.Seconds(), float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) * 1024}
}

// A snapshot is as much of snapguard's JSON as the checks need.
type snapshot struct {
	ID        string
	Roots     []struct{ Parts []struct{ Backend string } }
	Uncovered []struct{ Path, Reason string }
}

func decode[T any](text string) (value T) {
	check(json.Unmarshal([]byte(text), &value))
	return value
}

// snapshot captures the tree, and checks that nothing was left out and that each
// sample can be read back.
func (s *sandbox) snapshot(samples ...string) (snapshot, cost) {
	out, c := s.run(s.binary, "snapshot", "--json", s.tree)
	taken := decode[snapshot](out)
	require(len(taken.Uncovered) == 0, "the snapshot of %s left out %v", s.tree, taken.Uncovered)
	s.holds(taken.ID, samples...)
	return taken, c
}

func (s *sandbox) holds(id string, names ...string) {
	for _, name := range names {
		show, stored := s.command(s.binary, "show", id, name), crc32.NewIEEE()
		show.Stdout = stored
		run(show)
		require(stored.Sum32() == checksum(filepath.Join(s.tree, name)), "snapshot %s holds other bytes for %s", id, name)
	}
}

func (s *sandbox) snapshots() []snapshot {
	out, _ := s.run(s.binary, "list", "--json")
	return decode[struct{ Snapshots []snapshot }](out).Snapshots
}

// newest checks that the newest snapshot holds a file as it is now.
func (s *sandbox) newest(name string) {
	all := s.snapshots()
	require(len(all) > 0, "no snapshot was taken")
	s.holds(all[len(all)-1].ID, name)
}

func checksum(path string) uint32 {
	file, sum := must(os.Open(path)), crc32.NewIEEE()
	defer file.Close()
	must(io.Copy(sum, file))
	return sum.Sum32()
}

// shadowGit checkpoints the tree as agents do, and checks that each sample is in
// the checkpoint.
func (s *sandbox) shadowGit(samples ...string) cost {
	git := func(args ...string) (string, cost) {
		out, c := s.run("git", append([]string{"--git-dir", s.path("git"), "--work-tree", s.tree}, args...)...)
		return strings.TrimSpace(out), c
	}
	if _, err := os.Stat(s.path("git")); err != nil {
		git("init")
	}
	_, add := git("add", "-A", "-f")
	tree, save := git("write-tree")
	for _, name := range samples {
		stored, _ := git("rev-parse", tree+":"+name)
		live, _ := git("hash-object", name)
		require(stored == live, "shadow git holds other bytes for %s", name)
	}
	return cost{add.seconds + save.seconds, max(add.memory, save.memory)}
}

func (b *bench) quickRuns() int { return 5 * b.runs }

// medians runs the contenders in turn, so that a drift in the machine's speed
// hits all alike.
func medians(runs int, contenders ...func() cost) []cost {
	times, memory := make([][]float64, len(contenders)), make([][]float64, len(contenders))
	for range runs {
		for i, contender := range contenders {
			syscall.Sync() // or one's fsync pays for what another wrote
			c := contender()
			times[i], memory[i] = append(times[i], c.seconds), append(memory[i], c.memory)
		}
	}
	middle := make([]cost, len(contenders))
	for i := range middle {
		middle[i] = cost{median(times[i]), median(memory[i])}
	}
	return middle
}

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// costOf drops a command's output.
func costOf[T any](_ T, c cost) cost { return c }
