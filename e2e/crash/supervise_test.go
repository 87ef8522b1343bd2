package crash

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

// An effect is what a system call does to a filesystem.
type effect int

const (
	writes effect = iota
	syncs
	syncsAll
	creates
	links
	renames
	removes
	// locksReadOnly is an exclusive flock on a descriptor that is not open for writing.
	locksReadOnly
)

// A call is one system call of a supervised process, stopped before it acts.
type call struct {
	name   string
	effect effect
	// path is what the call changes, and from the old name in a rename or link.
	path, from string
	thread     int
	// flagged is set for a rename with flags.
	flagged bool
}

func (c call) String() string { return c.name + " " + c.path }

// watched are the calls that stop. path and from are positions in the arguments:
// of a descriptor, followed by a name from creates on.
var watched = map[int32]struct {
	name       string
	effect     effect
	path, from int
}{
	unix.SYS_WRITE:           {name: "write", effect: writes},
	unix.SYS_WRITEV:          {name: "writev", effect: writes},
	unix.SYS_PWRITE64:        {name: "pwrite", effect: writes},
	unix.SYS_PWRITEV:         {name: "pwritev", effect: writes},
	unix.SYS_SENDFILE:        {name: "sendfile", effect: writes},
	unix.SYS_COPY_FILE_RANGE: {name: "copy_file_range", effect: writes, path: 2},
	unix.SYS_FTRUNCATE:       {name: "ftruncate", effect: writes},
	unix.SYS_FALLOCATE:       {name: "fallocate", effect: writes},
	unix.SYS_FSYNC:           {name: "fsync", effect: syncs},
	unix.SYS_FDATASYNC:       {name: "fdatasync", effect: syncs},
	unix.SYS_SYNCFS:          {name: "syncfs", effect: syncsAll},
	unix.SYS_OPENAT:          {name: "create", effect: creates},
	unix.SYS_MKDIRAT:         {name: "mkdir", effect: creates},
	unix.SYS_MKNODAT:         {name: "mknod", effect: creates},
	unix.SYS_SYMLINKAT:       {name: "symlink", effect: creates, path: 1},
	unix.SYS_LINKAT:          {name: "link", effect: links, path: 2},
	unix.SYS_RENAMEAT:        {name: "rename", effect: renames, path: 2},
	unix.SYS_RENAMEAT2:       {name: "rename", effect: renames, path: 2},
	unix.SYS_FLOCK:           {name: "flock", effect: locksReadOnly},
	unix.SYS_UNLINKAT:        {name: "unlink", effect: removes},
}

// The kernel's struct seccomp_notif and struct seccomp_notif_resp.
type (
	notice struct {
		id            uint64
		thread, flags uint32
		number        int32
		arch          uint32
		address       uint64
		args          [6]uint64
	}
	answer struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}
)

// execFiltered is all that this binary does when started by supervise: it has the
// watched calls stop, sends the descriptor that reports them over descriptor 3,
// and becomes the program in argv.
func execFiltered(argv []string) error {
	runtime.LockOSThread()
	filter := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}}
	for number := range watched {
		filter = append(filter,
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: uint32(number), Jf: 1},
			unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF})
	}
	filter = append(filter, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	// Without the second flag, Go's own signals would have calls reported twice.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(program)))
	if errno != 0 {
		return fmt.Errorf("seccomp with a listener, which takes Linux 5.19: %w", errno)
	}
	if err := unix.Sendmsg(3, []byte{0}, unix.UnixRights(int(listener)), nil, 0); err != nil {
		return err
	}
	unix.Close(3)
	return syscall.Exec(argv[0], argv, os.Environ())
}

// skip, as a verdict, has a call report success without being made.
const skip = syscall.Errno(1 << 16)

// supervise runs snapguard, and puts each call that would change something to
// judge, which returns zero to let it go on, an error to fail it with, or skip.
// It returns when all processes that the command started have ended.
func supervise(w *world.World, args []string, judge func(call) syscall.Errno) world.Result {
	w.T.Helper()
	sockets, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	testenv.Must(w.T, err)
	defer unix.Close(sockets[0])
	cmd := w.With(filterVar+"=1").Command("/proc/self/exe", append([]string{world.Binary()}, args...)...)
	cmd.ExtraFiles = []*os.File{os.NewFile(uintptr(sockets[1]), "socket")}
	process := w.Start(cmd)
	cmd.ExtraFiles[0].Close()
	served := make(chan error, 1)
	go func() { served <- serve(sockets[0], judge) }()
	result := process.Wait()
	if err := <-served; err != nil {
		w.T.Fatalf("%v: %s", err, result)
	}
	return result
}

// kill ends the process that made the call, before the call acts.
func (c call) kill() { _ = unix.Kill(c.thread, unix.SIGKILL) }

func serve(socket int, judge func(call) syscall.Errno) error {
	control := make([]byte, unix.CmsgSpace(4))
	_, n, _, _, err := unix.Recvmsg(socket, make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
	if err != nil || n == 0 {
		return errors.Join(errors.New("the filter was not installed"), err)
	}
	listener := int(*(*int32)(unsafe.Pointer(&control[unix.CmsgLen(0)])))
	defer unix.Close(listener)
	ioctl := func(request uintptr, arg unsafe.Pointer) syscall.Errno {
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), request, uintptr(arg))
		return errno
	}
	for {
		ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		switch n, err := unix.Poll(ready, int(patience.Milliseconds())); {
		case errors.Is(err, unix.EINTR):
			continue
		case n <= 0:
			return errors.Join(errors.New("the command hangs"), err)
		case ready[0].Revents&unix.POLLHUP != 0:
			return nil
		}
		var stopped notice
		if ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&stopped)) != 0 {
			continue // a signal took the call back, and it will come again
		}
		reply := answer{id: stopped.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		if c, ok := stopped.call(); ok {
			if verdict := judge(c); verdict != 0 {
				reply = answer{id: stopped.id, errno: -int32(verdict &^ skip)}
			}
		}
		// This fails only if the process has been killed meanwhile.
		for ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&reply)) == unix.EINTR {
			continue
		}
	}
}

// call is false for one that will change nothing, such as a mkdir of what exists.
func (n *notice) call() (call, bool) {
	w := watched[n.number]
	if n.number == unix.SYS_OPENAT && n.args[2]&unix.O_CREAT == 0 {
		return call{}, false
	}
	if n.number == unix.SYS_FLOCK {
		return call{name: w.name, effect: w.effect, path: n.path(0, false), thread: int(n.thread)}, n.args[1]&unix.LOCK_EX != 0 && n.readOnly(0)
	}
	c := call{name: w.name, effect: w.effect, path: n.path(w.path, w.effect >= creates), thread: int(n.thread)}
	switch _, missing := os.Lstat(c.path); c.effect {
	case creates:
		return c, missing != nil
	case removes:
		return c, missing == nil
	case links, renames:
		c.from, c.flagged = n.path(w.from, true), n.number == unix.SYS_RENAMEAT2 && n.args[4] != 0
	}
	return c, true
}

// readOnly tells by the mode of a descriptor's link in /proc, which shows how it was opened.
func (n *notice) readOnly(position int) bool {
	info, err := os.Lstat(fmt.Sprintf("/proc/%d/fd/%d", n.thread, int32(n.args[position])))
	return err == nil && info.Mode()&0o200 == 0
}

func (n *notice) path(position int, named bool) string {
	proc := fmt.Sprintf("/proc/%d/", n.thread)
	link := proc + "cwd"
	if fd := int32(n.args[position]); fd != unix.AT_FDCWD {
		link = fmt.Sprint(proc, "fd/", fd)
	}
	path, _ := os.Readlink(link) // a bad descriptor is the kernel's to refuse
	if !named {
		return path
	}
	memory, err := os.Open(proc + "mem")
	if err != nil {
		return ""
	}
	defer memory.Close()
	name := make([]byte, unix.PathMax)
	_, _ = memory.ReadAt(name, int64(n.args[position+1])) // short at the end of a mapping
	if name, _, _ = bytes.Cut(name, []byte{0}); bytes.HasPrefix(name, []byte("/")) {
		path = ""
	}
	return filepath.Join(path, string(name))
}
