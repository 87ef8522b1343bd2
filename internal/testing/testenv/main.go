// Package testenv keeps tests away from real files and from root's powers, which
// hide permission bugs. It imports no part of snapguard, and only tests import it.
//
// These variables move the suites to another filesystem or machine:
//
//	SNAPGUARD_TEST_DIR      where scratch directories go
//	SNAPGUARD_TEST_MKDIR    a command that, given a path, makes a root there: "btrfs subvolume create"
//	SNAPGUARD_TEST_BACKEND  the backend that must be chosen for such a root
//	SNAPGUARD_TEST_BINARY   a snapguard that is already built
//	SNAPGUARD_TEST_AS_ROOT  if set, root stays root
package testenv

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// Nobody is the user and the group that tests run as when root starts them.
const Nobody = 65534

// Main is a TestMain. It runs the tests with a scratch HOME and, if root started
// them, as Nobody.
func Main(m *testing.M) { os.Exit(Run(m)) }

// Run is Main for a TestMain that has more to do. It returns the exit status.
// Under root it starts the test binary again, so what comes before it runs twice.
func Run(m *testing.M) int {
	flag.Parse()
	switch {
	case User() == nil:
		return RunPrivileged(m)
	case flagValue("test.fuzzworker") == "true":
		// A worker inherits shared memory, so it is not started again.
		return status(0, errors.Join(syscall.Setgroups(nil), syscall.Setgid(Nobody), syscall.Setuid(Nobody)), m)
	case flagValue("test.fuzz") != "":
		// The coordinator runs no input, and needs root to save a failing one.
		return status(0, flag.Set("test.run", "^$"), m)
	}
	code, err := runAsNobody()
	return status(code, err, nil)
}

// RunPrivileged is Run for tests that mount things: root stays root.
func RunPrivileged(m *testing.M) int {
	// Under nohup, or in the background of a script, the programs under test would
	// inherit these as ignored. One that is caught goes back to its default in them.
	for _, sig := range []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU} {
		if signal.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
	home, err := scratch(os.TempDir())
	if err != nil {
		return status(0, err, nil)
	}
	for _, v := range os.Environ() {
		name, _, _ := strings.Cut(v, "=")
		ours := strings.HasPrefix(name, "SNAPGUARD_") && !strings.HasPrefix(name, "SNAPGUARD_TEST_")
		if ours && os.Getenv(insideVar) == "" || strings.HasPrefix(name, "XDG_") {
			err = errors.Join(err, os.Unsetenv(name))
		}
	}
	if os.Geteuid() == 0 { // Root's default store does not follow HOME.
		err = errors.Join(err, os.Setenv("SNAPGUARD_STORE", filepath.Join(home, "store")))
	}
	code := status(0, errors.Join(err, os.Setenv("HOME", home), os.Setenv(insideVar, "1")), m)
	return status(code, RemoveAll(home), nil)
}

// insideVar marks a test binary that a test started, on purpose with its variables.
const insideVar = "SNAPGUARD_TEST_INSIDE"

// User returns whom to run programs as, or nil if this process is that user.
func User() *syscall.Credential {
	if os.Geteuid() != 0 || os.Getenv("SNAPGUARD_TEST_AS_ROOT") != "" {
		return nil
	}
	return &syscall.Credential{Uid: Nobody, Gid: Nobody}
}

// Privileged reports whether the code under test runs as root, and so ignores modes.
func Privileged() bool { return os.Geteuid() == 0 && User() == nil }

func status(code int, err error, then *testing.M) int {
	if err != nil {
		fmt.Fprintln(os.Stderr, "testenv:", err)
		return 1
	}
	if then != nil {
		return then.Run()
	}
	return code
}

func flagValue(name string) string { return flag.Lookup(name).Value.String() }

// outputFlags name the files that a test binary writes for the go command.
var outputFlags = []string{"test.testlogfile", "test.coverprofile", "test.cpuprofile", "test.memprofile", "test.trace"}

// runAsNobody runs a copy of this binary, since the go command's directory is
// private to root, and carries its output files back there. The current
// directory is inherited, so testdata is found even below a closed one.
func runAsNobody() (code int, err error) {
	dir, err := scratch(os.TempDir())
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, RemoveAll(dir)) }()
	binary := filepath.Join(dir, filepath.Base(os.Args[0]))
	if err := CopyFile("/proc/self/exe", binary); err != nil {
		return 0, err
	}
	args := slices.Clone(os.Args[1 : len(os.Args)-flag.NArg()])
	for _, name := range append([]string{"test.gocoverdir"}, outputFlags...) {
		if flagValue(name) == "" {
			continue
		}
		if name == "test.gocoverdir" {
			args = append(args, "-"+name+"="+dir)
		} else {
			args = append(args, "-"+name+"="+filepath.Join(dir, name))
		}
	}
	cmd := exec.Command(binary, append(args, flag.Args()...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), "USER=nobody", "LOGNAME=nobody", "TMPDIR="+dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: User(), Pdeathsig: syscall.SIGKILL}
	runtime.LockOSThread() // Pdeathsig follows the thread.
	if err := cmd.Run(); cmd.ProcessState == nil || !cmd.ProcessState.Exited() {
		return 0, fmt.Errorf("running the tests as nobody: %w", err)
	}
	for _, name := range outputFlags {
		to := flagValue(name)
		if to != "" && !filepath.IsAbs(to) {
			to = filepath.Join(flagValue("test.outputdir"), to)
		}
		if data, missing := os.ReadFile(filepath.Join(dir, name)); missing == nil {
			err = errors.Join(err, os.WriteFile(to, data, 0o666))
		}
	}
	return cmd.ProcessState.ExitCode(), err
}
