// Package manual keeps the README and the manual true: it runs their transcripts,
// follows their links, and compares the commands that they name with the program's.
package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

// Root stays root so that -record can write the pages. The commands run unprivileged.
func TestMain(m *testing.M) { world.MainPrivileged(m) }

const top = "../.."

// These match the code in a page.
var (
	fenced = regexp.MustCompile("(?ms)^ *```.*?^ *```$")
	span   = regexp.MustCompile("`([^`]+)`")
)

// pages returns the text of every page, by its path from the top of the source.
func pages(t *testing.T) map[string]string {
	t.Helper()
	all := map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md"} {
		paths, err := filepath.Glob(filepath.Join(top, pattern))
		testenv.Must(t, err)
		if len(paths) == 0 {
			t.Fatalf("no page matches %s", pattern)
		}
		for _, path := range paths {
			text, err := os.ReadFile(path)
			testenv.Must(t, err)
			all[path[len(top)+1:]] = string(text)
		}
	}
	return all
}
