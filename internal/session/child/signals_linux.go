package child

import (
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	lastSignal = 64
	sigIgnore  = 1 // SIG_IGN; SIG_DFL is 0.
)

// A signalSet has bit n-1 set for signal n, as the kernel's masks do.
type signalSet uint64

// An action is the kernel's struct sigaction, with room to spare. Go's os/signal
// can set neither the default action nor, for some signals, SIG_IGN.
type action struct {
	handler uintptr
	_       [4]uint64
}

// swap sets a signal's action, unless next is nil, and returns the one before.
// The call fails only for KILL and STOP, whose action is always the default.
func swap(sig syscall.Signal, next *action) (previous action) {
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig),
		uintptr(unsafe.Pointer(next)), uintptr(unsafe.Pointer(&previous)), lastSignal/8, 0, 0)
	return previous
}

func (set signalSet) has(sig syscall.Signal) bool { return set&(1<<(sig-1)) != 0 }

func (set signalSet) ignore() {
	for sig := syscall.Signal(1); sig <= lastSignal; sig++ {
		if set.has(sig) {
			swap(sig, &action{handler: sigIgnore})
		}
	}
}

// raise takes a signal's default action. If that is to stop, it returns once
// the process has been continued.
func raise(sig syscall.Signal) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	previous := swap(sig, &action{})
	var only unix.Sigset_t
	bits := 8 * int(unsafe.Sizeof(only.Val[0]))
	only.Val[int(sig-1)/bits] = 1 << (int(sig-1) % bits)
	_ = unix.PthreadSigmask(unix.SIG_UNBLOCK, &only, nil)
	_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), sig)
	swap(sig, &previous)
}
