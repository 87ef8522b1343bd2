package child

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// Detached returns a command that runs this program in a process session of its
// own, out of reach of the terminal's signals. It should call CloseInherited.
func Detached(args ...string) *exec.Cmd {
	return &exec.Cmd{
		Path:        Self,
		Args:        append([]string{"snapguard"}, args...),
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
}

// CloseInherited lets go of the descriptors that this process's callers passed
// down, since whoever reads such a pipe would wait for it to end. It keeps the
// standard three, and those that close on exec, as Go's own do.
func CloseInherited() {
	entries, _ := os.ReadDir("/proc/self/fd") // If it fails, the readers wait.
	for _, entry := range entries {
		fd, err := strconv.Atoi(entry.Name())
		if err != nil || fd <= unix.Stderr {
			continue
		}
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
		if err == nil && flags&unix.FD_CLOEXEC == 0 {
			unix.Close(fd)
		}
	}
}
