package exclude

import "slices"

// LocalFilesystem reports whether a type of filesystem holds a user's own files,
// which only this kernel writes to. Network, FUSE and pseudo filesystems can hang
// or be endless, and images cannot change.
func LocalFilesystem(name string) bool {
	return slices.Contains([]string{
		"bcachefs", "btrfs", "exfat", "ext2", "ext3", "ext4", "f2fs", "jfs", "nilfs2", "ntfs3", "tmpfs", "vfat", "xfs", "zfs",
	}, name)
}
