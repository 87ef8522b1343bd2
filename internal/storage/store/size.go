package store

import "os"

// FixedSize returns the bytes of the files that are no backend's: the catalog,
// the reserve, and the copies of snapguard and its configuration.
func (s Store) FixedSize() (total int64) {
	paths := []string{s.Binary()}
	entries, _ := os.ReadDir(s.Dir) // What cannot be seen is not counted.
	for _, e := range entries {
		paths = append(paths, s.Path(e.Name()))
	}
	for _, path := range paths {
		info, err := os.Lstat(path)
		if err == nil && info.Mode().IsRegular() {
			total += info.Size()
		}
	}
	return total
}
