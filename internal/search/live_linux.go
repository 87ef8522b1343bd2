package search

import (
	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/sys/inode"
)

// onDisk returns where a path is now.
func onDisk(path string) inode.At { return inode.At{Dir: unix.AT_FDCWD, Name: path} }
