package snap

import "strings"

var sidecarSuffixes = []string{"-wal", "-shm", "-journal"}

// Database returns the name of the SQLite database that a file of this name
// would belong to, or the name itself if it is not that of a sidecar file.
func Database(name string) string {
	for _, suffix := range sidecarSuffixes {
		if db, ok := strings.CutSuffix(name, suffix); ok && db != "" && !strings.HasSuffix(db, "/") {
			return db
		}
	}
	return name
}

// Unit returns a database's name followed by those of its sidecar files. They
// are only consistent together, so they are captured and restored together.
func Unit(database string) []string {
	names := []string{database}
	for _, suffix := range sidecarSuffixes {
		names = append(names, database+suffix)
	}
	return names
}
