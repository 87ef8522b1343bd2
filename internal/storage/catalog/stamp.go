package catalog

import (
	"os"

	"golang.org/x/sys/unix"
)

// A Stamp differs from an earlier one if the catalog has been written to since.
type Stamp [2]struct {
	Size, Modified, Changed int64
	Inode                   uint64
}

// Stamp reads nothing of the catalog, so it is cheap to ask often.
func (c Catalog) Stamp() Stamp {
	var stamp Stamp
	for i, path := range c.copies() {
		// A copy is opened, since only that makes NFS ask the server.
		f, err := os.Open(path)
		if err != nil {
			continue
		}
		var info unix.Stat_t
		if unix.Fstat(int(f.Fd()), &info) == nil {
			stamp[i].Size, stamp[i].Modified, stamp[i].Changed, stamp[i].Inode = info.Size, info.Mtim.Nano(), info.Ctim.Nano(), info.Ino
		}
		f.Close()
	}
	return stamp
}

// Size returns the bytes that both copies take.
func (c Catalog) Size() int64 {
	stamp := c.Stamp()
	return stamp[0].Size + stamp[1].Size
}
