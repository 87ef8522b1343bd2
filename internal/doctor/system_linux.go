package doctor

import (
	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/snap"
)

func hasInotifyInstance() bool {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC)
	if err != nil {
		return false
	}
	unix.Close(fd)
	return true
}

// canWriteIn reports whether this user may make an entry in a directory.
func canWriteIn(dir string) bool { return unix.Access(dir, unix.W_OK|unix.X_OK) == nil }

// mountOf returns the mount that holds path, or nil.
func mountOf(path string) *mountinfo.Info {
	mounts, _ := mountinfo.GetMounts(nil) // The capture has just read them.
	var found *mountinfo.Info
	for _, mount := range mounts {
		if snap.Within(path, mount.Mountpoint) && (found == nil || len(mount.Mountpoint) >= len(found.Mountpoint)) {
			found = mount
		}
	}
	return found
}
