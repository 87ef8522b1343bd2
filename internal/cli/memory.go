package cli

import (
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// limitFor returns how much memory the process may take, given how much of it is no garbage.
// It stays below 256 MB for as long as it can. Beyond, the room for garbage grows
// with the job, or the time spent on collecting would grow faster than that.
func limitFor(inUse int64) int64 { return max(208<<20, inUse+24<<20, inUse*3/2-80<<20) }

// limitGarbage keeps a large job from taking twice the memory that it needs. After each
// collection it sets Go's soft limit anew, since a fixed limit
// would make a job that needs more collect without end. It gives way to GOMEMLIMIT,
// and to a command that sets a limit of its own.
func limitGarbage() { renewLimit(math.MaxInt64) }

// putOffFirstCollection lets the heap reach 32 MiB, and not 4, before garbage is first
// collected. Most commands are over by then.
func putOffFirstCollection() {
	runtime.AddCleanup(new(*byte), func(usual int) { debug.SetGCPercent(usual) }, debug.SetGCPercent(800))
}

func renewLimit(last int64) {
	runtime.AddCleanup(new(*byte), func(last int64) {
		inUse := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
		metrics.Read(inUse)
		limit := limitFor(int64(inUse[0].Value.Uint64() + inUse[1].Value.Uint64()))
		if found := debug.SetMemoryLimit(limit); found != last {
			debug.SetMemoryLimit(found)
			return
		}
		renewLimit(limit)
	}, last)
}
