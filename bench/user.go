package main

import (
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

const nobody = 65534

var startedAsRoot = os.Geteuid() == 0

// claim makes dir the work directory of this run alone, and gives up root.
func claim(dir string) {
	check(os.MkdirAll(dir, 0o755))
	lock := filepath.Join(dir, "bench.lock")
	_, err := os.Lstat(lock)
	require(err == nil || len(must(os.ReadDir(dir))) == 0, "%s holds other files: give -work an empty directory", dir)
	if startedAsRoot {
		check(os.Lchown(dir, nobody, nobody))
		check(syscall.Setgroups(nil))
		become(nobody)
	}
	check(os.Chdir(dir))
	fd := must(unix.Open(lock, unix.O_CREAT|unix.O_RDWR|unix.O_CLOEXEC, 0o644))
	require(unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB) == nil, "another run is using %s", dir)
}

// become keeps root as the saved user, which a child loses when it starts.
func become(id int) {
	check(syscall.Setresuid(0, 0, 0))
	check(syscall.Setresgid(id, id, id))
	check(syscall.Setresuid(id, id, 0))
}

func asRoot(steps func()) {
	become(0)
	defer become(nobody)
	steps()
}
