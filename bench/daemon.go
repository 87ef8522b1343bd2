package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"
)

func withDaemon(b *bench) {
	linux, git := b.protected("linux", b.linux()), b.shadow()
	tree, last := b.homeTree(1_000_000)
	large := b.protected(count(1_000_000), tree)
	name := spread(linux.tree, 1)[0]
	original := must(os.ReadFile(filepath.Join(linux.tree, name)))
	defer func() { check(os.WriteFile(filepath.Join(linux.tree, name), original, 0o644)) }()

	// Otherwise the daemons would not be idle, but repacking.
	linux.run(linux.binary, "prune")
	large.run(large.binary, "prune")
	_, stop := linux.startDaemon()
	defer stop()
	pid, stop := large.startDaemon()
	defer stop()
	afterEdit := func(s *sandbox, name string) func() cost {
		// The journal can answer only once a snapshot has walked under its watch.
		s.snapshot()
		s.snapshot()
		return func() cost { edit(s.tree, name); return costOf(s.snapshot(name)) }
	}
	m := medians(b.quickRuns(), afterEdit(linux, name), afterEdit(large, last),
		func() cost { edit(git.tree, name); return git.shadowGit(name) })
	b.add("snapshot after one edit, with the daemon", seconds, m[0].seconds, "shadow git", m[2].seconds, 0.1)
	b.add("the same on 1,000,000 files, over ten times as many", seconds, m[1].seconds, "the Linux tree", m[0].seconds, 1.5)

	idle, before := 10*time.Second, cpuSeconds(pid)
	time.Sleep(idle)
	b.addLimit("idle daemon watching 1,000,000 files, share of a core", percent, (cpuSeconds(pid)-before)/idle.Seconds(), 0.01)
	resident := regexp.MustCompile(`VmRSS:\s*(\d+) kB`).FindStringSubmatch(proc(pid, "status"))
	require(resident != nil, "the daemon has ended")
	b.addLimit("its memory", size, must(strconv.ParseFloat(resident[1], 64))*1024, 150e6)
}

// startDaemon returns once the daemon watches every directory and has gone quiet.
func (s *sandbox) startDaemon() (pid int, stop func()) {
	dots, _ := s.run("find", ".", "-type", "d", "-printf", ".")
	cmd, logged := s.command(s.binary, "daemon"), must(os.Create(s.path("daemon.log")))
	defer logged.Close()
	cmd.Stderr = logged
	check(cmd.Start())
	pid, stop = cmd.Process.Pid, func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait() // its work has been checked by now
	}
	for began := time.Now(); time.Since(began) < 3*time.Minute; {
		before := cpuSeconds(pid)
		time.Sleep(time.Second)
		if cpuSeconds(pid)-before < 0.05 && watches(pid) >= len(dots) {
			return pid, stop
		}
	}
	defer stop()
	panic(failure{fmt.Errorf("the daemon did not settle, with %d watches for %d directories; is fs.inotify.max_user_watches twice that?\n%s",
		watches(pid), len(dots), must(os.ReadFile(logged.Name())))})
}

func watches(pid int) (n int) {
	for _, path := range must(filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", pid))) {
		info, _ := os.ReadFile(path) // descriptors come and go
		n += bytes.Count(info, []byte("inotify wd:"))
	}
	return n
}

func cpuSeconds(pid int) float64 {
	const utime, stime, ticksPerSecond = 13, 14, 100
	fields := strings.Fields(proc(pid, "stat"))
	return float64(must(strconv.Atoi(fields[utime]))+must(strconv.Atoi(fields[stime]))) / ticksPerSecond
}

func proc(pid int, name string) string {
	return string(must(os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))))
}
