package daemon

import (
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

const (
	niceness = 10
	// The lowest level of the best-effort class. In the idle class a busy disk
	// could starve the daemon while it holds a lock that an agent's hook needs.
	ioPriority   = 2<<13 | 7
	ioWhoProcess = 1
)

// LowerPriority makes this process yield the processor and the disk to others.
// Linux keeps both priorities for each thread, and a new thread takes its
// maker's, so this goes on until it meets no thread that it has not seen.
func LowerPriority() error {
	for seen, more := map[int]bool{}, true; more; {
		threads, err := os.ReadDir("/proc/self/task")
		if err != nil {
			return err
		}
		more = false
		for _, thread := range threads {
			id, _ := strconv.Atoi(thread.Name()) // Every name there is a number.
			if seen[id] {
				continue
			}
			seen[id], more = true, true
			if err := lowerThread(id); err != nil && !errors.Is(err, unix.ESRCH) {
				return err
			}
		}
	}
	return nil
}

func lowerThread(id int) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOPRIO_SET, ioWhoProcess, uintptr(id), ioPriority); errno != 0 {
		return errno
	}
	// The system call gives 20 minus the niceness. One that is higher already stays.
	current, err := unix.Getpriority(unix.PRIO_PROCESS, id)
	if err != nil || 20-current >= niceness {
		return err
	}
	return unix.Setpriority(unix.PRIO_PROCESS, id, niceness)
}
