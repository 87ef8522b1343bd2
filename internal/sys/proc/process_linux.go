package proc

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A Process is a process id.
type Process int

// All returns the processes that are running now.
func All() ([]Process, error) {
	dir, err := openDir("/proc")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	if err != nil {
		return nil, err
	}
	var all []Process
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			all = append(all, Process(pid))
		}
	}
	return all, nil
}

// CPUTime returns how long p has run on a processor. While that stays the same,
// p has opened and mapped nothing.
func (p Process) CPUTime() (time.Duration, error) {
	clock := int32(^p<<3 | 2) // As clock_getcpuclockid(3) makes it.
	var ran unix.Timespec
	err := unix.ClockGettime(clock, &ran)
	return time.Duration(ran.Nano()), err
}

// A Status is the start of /proc/PID/stat.
type Status struct {
	// Name is that of the program, cut to 15 bytes.
	Name string
	// State is the letter that ps(1) shows.
	State  byte
	Parent Process
	// Group is its process group, and Started when it began, in clock ticks since boot.
	Group   int
	Started uint64
}

// Status fails if p has ended.
func (p Process) Status() (Status, error) {
	text, err := os.ReadFile(p.path("stat"))
	if err != nil {
		return Status{}, err
	}
	return parseStatus(string(text))
}

// parseStatus reads "PID (NAME) STATE PARENT ...". NAME may hold any character.
func parseStatus(text string) (Status, error) {
	start, end := strings.IndexByte(text, '('), strings.LastIndexByte(text, ')')
	fields := strings.Fields(text[end+1:])
	if start < 0 || end < start || len(fields) < 2 {
		return Status{}, fmt.Errorf("%q is not the status of a process", text)
	}
	parent, err := strconv.Atoi(fields[1])
	status := Status{Name: text[start+1 : end], State: fields[0][0], Parent: Process(parent)}
	const groupField, startedField = 2, 19
	if len(fields) > startedField { // The kernel writes numbers there.
		status.Group, _ = strconv.Atoi(fields[groupField])
		status.Started, _ = strconv.ParseUint(fields[startedField], 10, 64)
	}
	return status, err
}

// HasVariable reports whether p was started with this in its environment. It is
// false for another user's process.
func (p Process) HasVariable(name, value string) bool {
	environ, _ := os.ReadFile(p.path("environ"))
	return strings.Contains("\x00"+string(environ), "\x00"+name+"="+value+"\x00")
}

// Command returns the first word of p's command line, without its directory.
func (p Process) Command() string {
	words, _ := os.ReadFile(p.path("cmdline")) // One that has ended has none.
	program, _, _ := strings.Cut(string(words), "\x00")
	return program[strings.LastIndexByte(program, '/')+1:]
}

func (p Process) path(name string) string { return "/proc/" + strconv.Itoa(int(p)) + "/" + name }

// openDir does without os.Open, which offers each file to Go's poller. That
// would add to the cost of every look at every process.
func openDir(path string) (*os.File, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}
