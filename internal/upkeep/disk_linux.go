package upkeep

import "golang.org/x/sys/unix"

// diskAt returns the size and the free space of the filesystem that holds path, in bytes.
func diskAt(path string) (total, free int64, err error) {
	var disk unix.Statfs_t
	if err := unix.Statfs(path, &disk); err != nil {
		return 0, 0, err
	}
	block := int64(disk.Frsize) //nolint:unconvert // Its type depends on the architecture.
	return int64(disk.Blocks) * block, int64(disk.Bavail) * block, nil
}
