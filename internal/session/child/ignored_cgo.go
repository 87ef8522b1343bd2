//go:build cgo

package child

/*
#include <signal.h>

static unsigned long long ignored;

// This runs before Go's runtime puts in its handlers and keeps to itself what
// they replaced.
__attribute__((constructor)) static void note_ignored(void) {
	struct sigaction action;
	for (int sig = 1; sig <= 64; sig++)
		if (sigaction(sig, 0, &action) == 0 && action.sa_handler == SIG_IGN)
			ignored |= 1ULL << (sig - 1);
}

static unsigned long long ignored_at_start(void) { return ignored; }
*/
import "C"

// ignoredAtStart holds the signals that our caller had ignored.
var ignoredAtStart = signalSet(C.ignored_at_start())
