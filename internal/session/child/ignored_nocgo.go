//go:build !cgo

package child

import "syscall"

// ignoredAtStart holds the signals that our caller had ignored and Go's runtime
// left so: HUP, INT, TSTP, TTIN, TTOU and CONT. It has replaced the others by
// the time any Go code runs.
var ignoredAtStart = func() (set signalSet) {
	for sig := syscall.Signal(1); sig <= lastSignal; sig++ {
		if swap(sig, nil).handler == sigIgnore {
			set |= 1 << (sig - 1)
		}
	}
	return set
}()
