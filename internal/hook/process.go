package hook

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// goBetweens are the programs that an agent may run its hook through.
var goBetweens = []string{"ash", "bash", "busybox", "dash", "env", "fish", "ksh", "mksh", "nu", "sh", "timeout", "zsh"}

// agentProcess returns the process that ran this hook, or zero.
func agentProcess() int {
	for pid := os.Getppid(); pid > 1; {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		_, rest, _ := strings.Cut(string(stat), "(")
		name, rest, _ := strings.Cut(rest, ") ")
		if !slices.Contains(goBetweens, name) {
			return pid
		}
		var state string
		if _, err := fmt.Sscan(rest, &state, &pid); err != nil {
			break
		}
	}
	return 0
}

// awaitExit reports true when a process has ended, and false at once if it
// cannot be watched.
func awaitExit(pid int) bool {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return errors.Is(err, unix.ESRCH)
	}
	defer unix.Close(fd)
	for {
		if _, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, -1); !errors.Is(err, unix.EINTR) {
			return err == nil
		}
	}
}
