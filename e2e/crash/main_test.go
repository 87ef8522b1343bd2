package crash

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/snapguard/snapguard/internal/testing/world"
)

// patience is how long anything may take before it counts as hanging.
const patience = 3 * time.Minute

// The variables by which this binary knows why it was started again.
const (
	filterVar    = "SNAPGUARD_TEST_FILTERED"
	namespaceVar = "SNAPGUARD_TEST_NAMESPACE"
)

func TestMain(m *testing.M) {
	if os.Getenv(filterVar) != "" {
		fmt.Fprintln(os.Stderr, execFiltered(os.Args[1:]))
		os.Exit(1)
	}
	if os.Geteuid() == 0 && os.Getenv(namespaceVar) == "" {
		if exit, err := inMountNamespace(); err == nil {
			os.Exit(exit)
		}
	}
	world.MainPrivileged(m)
}

// inMountNamespace runs the tests where their mounts go when they do, however
// they end. If it cannot, those that mount say what they need.
func inMountNamespace() (exit int, err error) {
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdout, os.Stderr, append(os.Environ(), namespaceVar+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
	runtime.LockOSThread() // Pdeathsig follows the thread.
	defer runtime.UnlockOSThread()
	if err = cmd.Run(); errors.As(err, new(*exec.ExitError)) {
		err = nil
	}
	return cmd.ProcessState.ExitCode(), err
}
