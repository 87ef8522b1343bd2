package world

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
)

// A World is one user's files. Any failure in its methods ends the test.
type World struct {
	T testing.TB
	// Top holds all the rest, and is in no root.
	Top string
	// Home holds Work, the workspace, and Store, snapguard's directory.
	Home, Work, Store string
	// Dir is where commands start: Work, unless changed.
	Dir string
	// Env is their whole environment. A later value overrides an earlier one.
	Env []string

	backendSeen *atomic.Bool
}

// New makes a world with an empty workspace, ~/proj.
func New(t testing.TB) *World {
	t.Helper()
	return NewAt(t, testenv.Dir(t))
}

// NewAt makes a world in top, an empty directory that testenv.User can write to.
func NewAt(t testing.TB, top string) *World {
	t.Helper()
	if Binary() == "" {
		t.Fatal("TestMain must call world.Main")
	}
	home := top + "/home"
	w := &World{T: t, Top: top, Home: home, Work: home + "/proj", Store: home + "/.local/share/snapguard", Dir: top}
	w.backendSeen = new(atomic.Bool)
	w.Env = []string{
		"HOME=" + home, "TMPDIR=" + top + "/tmp", "XDG_RUNTIME_DIR=" + top + "/run", "TZ=UTC", "LANG=C.UTF-8",
		"PATH=" + top + "/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin",
		"GORACE=atexit_sleep_ms=0 halt_on_error=1", "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
	if testenv.Privileged() { // Root's default store does not follow HOME.
		w.Store = top + "/store"
		w.Env = append(w.Env, "SNAPGUARD_STORE="+w.Store)
	}
	w.Sh(`mkdir -m 700 bin tmp run; ln -s "$1" bin/snapguard`, Binary())
	testenv.MakeRoot(t, w.Home)
	testenv.MakeRoot(t, w.Work)
	w.Dir = w.Work
	return w
}

// In returns the world with commands starting in dir.
func (w *World) In(dir string) *World {
	moved := *w
	moved.Dir = w.Path(dir)
	return &moved
}

// With returns the world with more variables, each as NAME=VALUE.
func (w *World) With(env ...string) *World {
	changed := *w
	changed.Env = slices.Concat(w.Env, env)
	return &changed
}

// Path resolves a path as a shell in Dir would, with ~ for Home.
func (w *World) Path(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return w.Home + path[1:]
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(w.Dir, path)
}

// Command prepares a program to run in the world, with no terminal. It and its
// process group are killed if it outlasts the test, or five minutes.
func (w *World) Command(name string, args ...string) *exec.Cmd {
	if name == "snapguard" {
		name = Binary()
	}
	ctx, cancel := context.WithTimeout(w.T.Context(), 5*time.Minute)
	w.T.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env = w.Dir, append(slices.Clone(w.Env), "PWD="+w.Dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: testenv.User(), Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 10 * time.Second
	return cmd
}

// Try runs snapguard, whatever comes of it.
func (w *World) Try(args ...string) Result {
	w.T.Helper()
	return w.Start(w.Command("snapguard", args...)).Wait()
}

// Run runs snapguard, which must succeed.
func (w *World) Run(args ...string) Result {
	w.T.Helper()
	return w.Try(args...).Exits(0)
}

// Shell prepares a script for bash -e, with args as $1 and on, and snapguard on PATH.
func (w *World) Shell(script string, args ...string) *exec.Cmd {
	return w.Command("bash", append([]string{"-ec", script, "bash"}, args...)...)
}

// TrySh runs a Shell script, whatever comes of it.
func (w *World) TrySh(script string, args ...string) Result {
	w.T.Helper()
	return w.Start(w.Shell(script, args...)).Wait()
}

// Sh runs a Shell script, which must succeed, and returns its output, trimmed.
func (w *World) Sh(script string, args ...string) string {
	w.T.Helper()
	return strings.TrimSpace(w.TrySh(script, args...).Exits(0).Stdout)
}

// Write makes a file, and the directories above it.
func (w *World) Write(path, content string) {
	w.T.Helper()
	cmd := w.In(w.Top).Shell(`mkdir -p "${1%/*}"; cat >"$1"`, w.Path(path))
	cmd.Stdin = strings.NewReader(content)
	w.Start(cmd).Wait().Exits(0)
}

// Read returns what a file holds.
func (w *World) Read(path string) string {
	w.T.Helper()
	data, err := os.ReadFile(w.Path(path))
	if err != nil {
		w.T.Fatal(err)
	}
	return string(data)
}

// Exists reports whether anything is at path.
func (w *World) Exists(path string) bool {
	_, err := os.Lstat(w.Path(path))
	return err == nil
}

// Configure writes the configuration file.
func (w *World) Configure(toml string) {
	w.T.Helper()
	w.Write("~/.config/snapguard/config.toml", toml)
}

// Tree reads the workspace.
func (w *World) Tree() treecmp.Tree {
	w.T.Helper()
	return treecmp.Read(w.T, w.Work)
}

// Check requires that the workspace is exactly want.
func (w *World) Check(want treecmp.Tree) {
	w.T.Helper()
	treecmp.Check(w.T, want, w.Work)
}

// A Process is a command that has been started.
type Process struct {
	Cmd            *exec.Cmd
	t              testing.TB
	stdout, stderr strings.Builder
}

// Start starts a Command, and collects what output is not already directed.
func (w *World) Start(cmd *exec.Cmd) *Process {
	w.T.Helper()
	p := &Process{Cmd: cmd, t: w.T}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &p.stderr
	}
	if err := cmd.Start(); err != nil {
		w.T.Fatalf("%s: %v", cmd, err)
	}
	w.T.Cleanup(func() { _ = cmd.Wait() }) // The context has killed it, if it still ran.
	return p
}

// Wait waits for the process to end. A Go panic or a data race fails the test.
func (p *Process) Wait() Result {
	p.t.Helper()
	err := p.Cmd.Wait()
	r := Result{t: p.t, args: p.Cmd.Args, Stdout: p.stdout.String(), Stderr: p.stderr.String()}
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		p.t.Fatalf("%v: %s", err, r)
	}
	r.Code = p.Cmd.ProcessState.ExitCode()
	if status := p.Cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		r.Code = 128 + int(status.Signal())
	}
	if strings.Contains(r.Stderr, "\ngoroutine ") || strings.Contains(r.Stderr, "DATA RACE") {
		p.t.Fatalf("crashed: %s", r)
	}
	return r
}

// A Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	// Code is the exit status, or 128 plus the signal.
	Code int
	t    testing.TB
	args []string
}

func (r Result) String() string {
	return fmt.Sprintf("%q exited %d\nstdout: %.4000s\nstderr: %.8000s", r.args, r.Code, r.Stdout, r.Stderr)
}

// WasKilled reports whether SIGKILL ended the command. If it ended before the signal
// came it must have succeeded, and the test tries again.
func (r Result) WasKilled() bool {
	r.t.Helper()
	if r.Code == 128+int(syscall.SIGKILL) {
		return true
	}
	r.Exits(0)
	return false
}

// Exits requires this status.
func (r Result) Exits(code int) Result {
	r.t.Helper()
	if r.Code != code {
		r.t.Fatalf("want status %d, but %s", code, r)
	}
	return r
}

// Says requires each text in the output, on either stream. A line may break at a space
// in it, since where sentences break depends on the clock and on the length of paths.
func (r Result) Says(texts ...string) Result {
	r.t.Helper()
	output := r.Stdout + r.Stderr
	unbroken := lineBreak.ReplaceAllString(output, " ")
	for _, text := range texts {
		if !strings.Contains(output, text) && !strings.Contains(unbroken, text) {
			r.t.Fatalf("want %q in the output, but %s", text, r)
		}
	}
	return r
}

var lineBreak = regexp.MustCompile(`\n *`)

// Omits requires that no text is in the output.
func (r Result) Omits(texts ...string) Result {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.Stdout+r.Stderr, text) {
			r.t.Fatalf("want no %q in the output, but %s", text, r)
		}
	}
	return r
}

// Decode returns the one JSON object that must be all of stdout.
func Decode[T any](r Result) (object T) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.Stdout), &object); err != nil {
		r.t.Fatalf("%v: %s", err, r)
	}
	return object
}
