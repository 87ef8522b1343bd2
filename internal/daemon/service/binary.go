package service

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/snapguard/snapguard/snap"
)

// SystemBinary returns the path of this program, if that is among the system's
// programs and so out of the way of whatever happens to a home or a workspace.
func SystemBinary(home string) (path string, ok bool) {
	path, err := os.Executable()
	// Some systems keep homes below /usr.
	resolved, _ := filepath.EvalSymlinks(home)
	return path, err == nil && (snap.Within(path, "/usr") || snap.Within(path, "/opt")) && !snap.Within(path, cmp.Or(resolved, home))
}

// CopyBinary puts this program where every user can run it and only root can
// change it, and returns that path.
func CopyBinary() (string, error) {
	const path = "/usr/local/lib/snapguard/snapguard"
	program, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		return "", err
	}
	return path, replaceFile(path, program, 0o755)
}
