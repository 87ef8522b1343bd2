package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// startVault serves a new, empty vault on a socket, and returns the flag that names it.
func (s *sandbox) startVault() (flag string, stop func()) {
	remove(s.path("vault"))
	socket := s.path("vault.sock")
	server := s.command(s.binary, "vault", "serve", "--dir", s.path("vault"), "--socket", socket, "--user", strconv.Itoa(os.Getuid()))
	check(server.Start())
	flag, stop = "--vault=unix:"+socket, func() {
		_ = server.Process.Signal(syscall.SIGTERM)
		_ = server.Wait() // its work has been checked by now
	}
	for began := time.Now(); time.Since(began) < time.Minute; time.Sleep(50 * time.Millisecond) {
		if s.command(s.binary, "vault", "status", flag).Run() == nil {
			return flag, stop
		}
	}
	stop()
	panic(failure{fmt.Errorf("no vault answers on %s", socket)})
}

// withVault works on a copy of the tree, which it edits, and then deletes to restore it.
func withVault(b *bench) {
	tree := b.scratch("vaulted")
	defer remove(tree)
	s := b.fresh("vault", tree)
	defer remove(s.dir)
	s.run("cp", "-aT", b.linux(), tree)
	samples := spread(tree, 20)
	taken, _ := s.snapshot()

	firstPush := func() cost {
		vault, stop := s.startVault()
		defer stop()
		s.run("find", s.path("store/sealed/store/packs"), "-type", "f", "-exec", "cksum", "{}", "+") // warms the cache
		return costOf(s.run(s.binary, "vault", "push", vault))
	}
	m := medians(b.runs, firstPush, func() cost { return restic.first(warm(b.fresh("restic", b.linux()))) })
	b.add("first push of the Linux tree to a vault", seconds, m[0].seconds, "restic's first backup", m[1].seconds, 0.5)

	vault, stop := s.startVault()
	defer stop()
	s.run(s.binary, "vault", "push", vault)
	pull := func() cost {
		empty := b.fresh("pulled", tree)
		defer remove(empty.dir)
		_, c := empty.run(s.binary, "vault", "pull", vault)
		empty.holds(taken.ID, samples...)
		return c
	}
	restore := func() cost {
		s.run("find", ".", "-mindepth", "1", "-delete")
		s.run("sync")
		return costOf(s.run(s.binary, "restore", "--yes", taken.ID))
	}
	m = medians(b.runs, pull, restore)
	b.add("pull into an empty store", seconds, m[0].seconds, "restore of the whole tree", m[1].seconds, 1)

	s.snapshot()
	wrap := func(flag string) func() cost {
		return func() cost {
			// What the other contender's session left unsent is not this one's to pay for.
			s.run(s.binary, "vault", "push", vault)
			edit(tree, samples[0])
			_, c := s.run(s.binary, "wrap", flag, "true")
			time.Sleep(500 * time.Millisecond) // The session tidies up after wrap has returned.
			return c
		}
	}
	m = medians(b.quickRuns(), wrap("--vault=off"), wrap(vault))
	status, _ := s.run(s.binary, "vault", "status", "--json", vault)
	require(strings.Contains(status, `"unsent":[]`) || strings.Contains(status, `"unsent": []`), "wrap did not send its snapshots")
	b.addLimit("time that the vault adds to `wrap`, after one edit", seconds, m[1].seconds-m[0].seconds, 0.05)
}
