package watcher

import (
	"errors"
	"fmt"
	"path"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/exclude"
)

// A mountTable follows mounts, of which inotify says nothing.
type mountTable struct {
	// fd polls as exceptional once after each change. It is kept from Go's
	// poller, which would use that up.
	fd int
	// stale is set from a change until the table has been read again.
	stale  bool
	points map[string]mountinfo.Info
}

func openMountTable() (*mountTable, error) {
	fd, err := unix.Open("/proc/self/mountinfo", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("snapguard needs /proc to be mounted: %w", err)
	}
	m := &mountTable{fd: fd, stale: true}
	if _, err := m.changes(); err != nil {
		m.close()
		return nil, err
	}
	return m, nil
}

func (m *mountTable) close() { unix.Close(m.fd) }

// changes returns the mount points that differ from the last call's.
func (m *mountTable) changes() ([]string, error) {
	ready, err := unix.Poll([]unix.PollFd{{Fd: int32(m.fd), Events: unix.POLLPRI}}, 0)
	if ready != 0 || errors.Is(err, unix.EINTR) {
		m.stale = true
	}
	if !m.stale {
		return nil, nil
	}
	mounts, err := mountinfo.GetMounts(nil)
	if err != nil {
		return nil, err
	}
	before := m.points
	m.points, m.stale = make(map[string]mountinfo.Info, len(mounts)), false
	for _, mount := range mounts {
		m.points[mount.Mountpoint] = *mount
	}
	var changed []string
	for point, mount := range m.points {
		if before[point] != mount {
			changed = append(changed, point)
		}
		delete(before, point)
	}
	for point := range before {
		changed = append(changed, point)
	}
	return changed, nil
}

// local reports whether every change in dir raises an event, as none does that
// is made on an NFS server or in a virtual machine's shared folder. It does not
// touch dir, since a dead server would hang that.
func (m *mountTable) local(dir string) bool {
	for ; ; dir = path.Dir(dir) {
		mount, isMountPoint := m.points[dir]
		if isMountPoint || dir == "/" {
			return exclude.LocalFilesystem(mount.FSType) || mount.FSType == "overlay"
		}
	}
}
