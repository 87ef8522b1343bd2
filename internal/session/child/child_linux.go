// Package child runs a command so that neither it nor its caller can tell that
// snapguard stands in between: the same descriptors, process group and ignored
// signals going in, and the same stops and manner of death coming out. It also
// starts snapguard's own background processes.
package child

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/sys/proc"
	"github.com/snapguard/snapguard/internal/textfmt"
)

// Self is this program, even after its file has been deleted.
const Self = "/proc/self/exe"

// A StartError says why a command could not be run.
type StartError struct {
	Name string
	Err  error
}

func (e *StartError) Error() string {
	name := textfmt.Quote(e.Name)
	if errors.Is(e.Err, errNotOnPath) {
		return name + ": command not found. If it is a shell alias or function, give the command that it stands for"
	}
	return fmt.Sprintf("cannot run %s: %v", name, e.Err)
}

// NotFound is the exit status for a command that does not exist.
const NotFound = 127

// Status is the exit status that env(1) gives for the same failure.
func (e *StartError) Status() int {
	if errors.Is(e.Err, errNotOnPath) || errors.Is(e.Err, fs.ErrNotExist) {
		return NotFound
	}
	return 126
}

var errNotOnPath = errors.New("not on PATH")

// Resolve finds a program as execvp(3) does. Its error is a StartError.
func Resolve(name string) (path string, err error) {
	if strings.Contains(name, "/") {
		if err := runnable(name); err != nil {
			return "", &StartError{name, err}
		}
		return name, nil
	}
	dirs, set := os.LookupEnv("PATH")
	if !set {
		dirs = "/bin:/usr/bin"
	}
	why := errNotOnPath
	for dir := range strings.SplitSeq(dirs, ":") {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err != nil || info.IsDir() {
			continue
		}
		why = runnable(path)
		if why == nil {
			return path, nil
		}
	}
	return "", &StartError{name, why}
}

func runnable(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return unix.EISDIR
	}
	return unix.Access(path, unix.X_OK)
}

// Run runs the program at path to its end, and calls started with its process
// id. If the program cannot be started, the error is a StartError.
//
// From here on this process outlives INT, QUIT, TERM, HUP, TSTP and PIPE, so that
// it can still report after the terminal has sent them to the whole group.
func Run(path string, argv, env []string, started func(pid int)) (syscall.WaitStatus, error) {
	signal.Notify(make(chan os.Signal, 1), unix.SIGINT, unix.SIGQUIT, unix.SIGTSTP, unix.SIGPIPE)
	forward := make(chan os.Signal, 8)
	signal.Notify(forward, unix.SIGTERM, unix.SIGHUP)

	name := argv[0]
	if ignoredAtStart != 0 {
		// Go resets to the default, in a child, every signal that it handles.
		// So a copy of this program ignores them again and becomes the command.
		ignored := strconv.FormatUint(uint64(ignoredAtStart), 16)
		path, argv = Self, append([]string{os.Args[0], ExecCommand, ignored, path}, argv...)
	}
	var process *os.Process
	err := orAsScript(path, argv, func(path string, argv []string) (err error) {
		process, err = os.StartProcess(path, argv, &os.ProcAttr{Env: env, Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}})
		return err
	})
	if err != nil {
		return 0, &StartError{name, errors.Unwrap(err)}
	}
	started(process.Pid)
	go func() {
		for sig := range forward {
			dismissed.Store(true)
			_ = process.Signal(sig) // It may have just ended.
		}
	}()
	return wait(process.Pid)
}

var dismissed atomic.Bool

// Dismissed reports whether TERM or HUP has come since Run, after which no one
// should be kept waiting for an answer.
func Dismissed() bool { return dismissed.Load() }

// ExecCommand is the hidden command whose arguments main must give to Exec.
const ExecCommand = "wrap-exec"

// Exec replaces this process by the command that Run described in args. It
// returns only if that fails.
func Exec(args []string) error {
	if len(args) < 3 {
		return errors.New(ExecCommand + " is only for snapguard's own use")
	}
	ignored, err := strconv.ParseUint(args[0], 16, 64)
	if err != nil {
		return err
	}
	signalSet(ignored).ignore()
	return &StartError{args[2], orAsScript(args[1], args[2:], func(path string, argv []string) error {
		return syscall.Exec(path, argv, os.Environ())
	})}
}

// orAsScript gives a file with no #! line to the shell, as execvp(3) does.
func orAsScript(path string, argv []string, start func(path string, argv []string) error) error {
	err := start(path, argv)
	if errors.Is(err, unix.ENOEXEC) {
		return start("/bin/sh", append([]string{"sh", path}, argv[1:]...))
	}
	return err
}

// wait stops whenever the child does, since the shell watches only us.
func wait(pid int) (syscall.WaitStatus, error) {
	for {
		var status syscall.WaitStatus
		_, err := syscall.Wait4(pid, &status, syscall.WUNTRACED, nil)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil || !status.Stopped():
			return status, err
		case state(pid) == 'T': // Otherwise the whole group was stopped, and has been continued since.
			raise(status.StopSignal())
			if state(pid) == 'T' {
				_ = unix.Kill(pid, unix.SIGCONT)
			}
		}
	}
}

// Running reports whether a process, which need not be our child, has yet to end.
func Running(pid int) bool {
	s := state(pid)
	return s != 0 && s != 'Z'
}

// state is the letter that ps(1) shows for a process, or 0 if there is none.
func state(pid int) byte {
	status, err := proc.Process(pid).Status()
	if err != nil {
		return 0
	}
	return status.State
}

// Exit ends this process as status says that the child ended.
func Exit(status syscall.WaitStatus) {
	if !status.Signaled() {
		os.Exit(status.ExitStatus())
	}
	// A core dump of ours would land in the workspace, on top of the child's.
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	raise(status.Signal())
	os.Exit(128 + int(status.Signal())) // Process 1 of a container cannot kill itself.
}
