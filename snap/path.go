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
