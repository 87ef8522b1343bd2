package catalog

import "os"

// A Stamp differs from an earlier one if the catalog has been written to since.
type Stamp [2]struct{ size, modified int64 }

// Stamp reads nothing of the catalog, so it is cheap to ask often.
func (c Catalog) Stamp() Stamp {
	var stamp Stamp
	for i, path := range c.copies() {
		if info, err := os.Stat(path); err == nil {
			stamp[i].size, stamp[i].modified = info.Size(), info.ModTime().UnixNano()
		}
	}
	return stamp
}

// Size returns the bytes that both copies take.
func (c Catalog) Size() int64 {
	stamp := c.Stamp()
	return stamp[0].size + stamp[1].size
}
