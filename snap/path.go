package snap

import (
	"io/fs"
	"strings"
)

// Join appends one name to a clean absolute path.
func Join(dir, name string) string {
	if dir == "/" {
		return dir + name
	}
	return dir + "/" + name
}

// Parent returns the directory above a clean absolute path, and "/" for that itself. Unlike
// path.Dir it does not clean the result, which at each level of a deep tree takes long.
func Parent(path string) string {
	return path[:max(strings.LastIndexByte(path, '/'), min(len(path), 1))]
}

// Within reports whether path is dir or lies below it. Both are clean and absolute.
func Within(path, dir string) bool {
	return strings.HasPrefix(path, dir) && (len(path) == len(dir) || path[len(dir)] == '/' || dir == "/")
}

// Steps returns the names that lead from dir down to path, which is within it.
func Steps(dir, path string) []string {
	return strings.FieldsFunc(path[len(dir):], func(r rune) bool { return r == '/' })
}

// ComparePaths orders paths as a walk meets them: a directory, then everything
// below it, then its next sibling.
func ComparePaths(a, b string) int {
	for block := 1024; block >= 16; block /= 8 { // Deep paths have long beginnings in common.
		for min(len(a), len(b)) > block && a[:block] == b[:block] {
			a, b = a[block:], b[block:]
		}
	}
	for i := range min(len(a), len(b)) {
		switch {
		case a[i] == b[i]:
		case a[i] == '/':
			return -1
		case b[i] == '/':
			return 1
		default:
			return int(a[i]) - int(b[i])
		}
	}
	return len(a) - len(b)
}

// At adds the path that was being read to err, if there is one.
func At(path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: "read", Path: path, Err: err}
}
