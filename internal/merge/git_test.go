package merge

import (
	"bytes"
	"errors"
	"fmt"
	"go/build"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
)

// An editor changes source code as people do. Each line that it invents holds its name.
type editor struct {
	*rand.Rand
	name string
}

func (e editor) line() string { return fmt.Sprintf("\t%s%d()\n", e.name, e.Uint32()) }

// edit makes a few changes, half of them close to the line near.
func (e editor) edit(lines []string, near int) []string {
	lines = slices.Clone(lines)
	for range 1 + e.IntN(5) {
		at := e.IntN(len(lines))
		if e.IntN(2) == 0 {
			at = max(0, min(len(lines)-1, near+e.IntN(40)-20))
		}
		end := min(len(lines), at+1+e.IntN(8))
		switch e.IntN(9) {
		case 0:
			at += slices.Index(lines[at:], "}\n") + 1
			lines = slices.Insert(lines, at, "\n", "func"+e.line(), e.line(), "\treturn nil\n", "}\n")
		case 1:
			lines = slices.Insert(lines, at, e.line(), "\tif err != nil {\n", "\t\treturn err\n", "\t}\n")
		case 2:
			lines = slices.Insert(lines, at, slices.Clone(lines[at:end])...)
		case 3:
			lines = slices.Insert(lines, at, []string{"\n", "}\n", "\t}\n"}[e.IntN(3)])
		case 4:
			lines = slices.Delete(lines, at, end)
		case 5:
			end = min(len(lines), at+1+e.IntN(70))
			moved := slices.Clone(lines[at:end])
			lines = slices.Delete(lines, at, end)
			lines = slices.Insert(lines, e.IntN(len(lines)+1), moved...)
		case 6:
			for i := at; i < end; i++ {
				lines[i] = "\t" + lines[i]
			}
		default:
			lines[at] = e.line()
		}
	}
	return lines
}

func sourceFiles(t *testing.T) (files [][]string) {
	for _, dir := range []string{"net/http", "go/*", "encoding/*", "os"} {
		names, _ := filepath.Glob(filepath.Join(build.Default.GOROOT, "src", dir, "*.go"))
		for _, name := range names {
			data, err := os.ReadFile(name)
			testenv.Must(t, err)
			lines := slices.Collect(strings.Lines(string(data)))
			if len(lines) >= 80 && len(lines) <= 2000 {
				files = append(files, lines)
			}
		}
	}
	testenv.Need(t, len(files) > 0, "the source of Go's standard library")
	return files
}

func mergeFile(t *testing.T, dir string, base, ours, theirs []byte) (merged []byte, clean bool) {
	for name, data := range map[string][]byte{"base": base, "ours": ours, "theirs": theirs} {
		testenv.Must(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	cmd := exec.Command("git", "merge-file", "-p", "ours", "base", "theirs")
	cmd.Dir = dir
	merged, err := cmd.Output()
	var exit *exec.ExitError
	if errors.As(err, &exit) && exit.ExitCode() > 0 && exit.ExitCode() < 128 {
		return nil, false
	}
	testenv.Must(t, err)
	return merged, true
}

// The merges are those of an undo: the base is what an agent left, theirs is
// what was there before, and ours has later changes.
func TestAgreesWithGit(t *testing.T) {
	testenv.NeedPrograms(t, "git")
	dir, files := testenv.Dir(t), sourceFiles(t)
	random := rand.New(rand.NewPCG(12, 1))
	clean, agreed, cleanOnlyHere := 0, 0, 0
	const rounds = 600
	for round := range rounds {
		before := files[random.IntN(len(files))]
		near := random.IntN(len(before))
		left := editor{random, "agent"}.edit(before, near)
		later := editor{random, "later"}.edit(left, near)
		join := func(lines []string) []byte {
			text := strings.Join(lines, "")
			switch round % 10 {
			case 0:
				text = strings.ReplaceAll(text, "\n", "\r\n")
			case 1:
				text = strings.TrimSuffix(text, "\n")
			}
			return []byte(text)
		}
		base, ours, theirs := join(left), join(later), join(before)
		got, err := Merge(base, ours, theirs, &Labels{})
		testenv.Must(t, err)
		for line := range bytes.Lines(ours) {
			if !bytes.Contains(base, line) && !bytes.Contains(got.Text, line) {
				t.Errorf("round %d lost the later line %q", round, line)
			}
		}
		want, gitIsClean := mergeFile(t, dir, base, ours, theirs)
		if gitIsClean {
			clean++
		}
		if gitIsClean && got.Clean() && bytes.Equal(got.Text, want) {
			agreed++
		}
		if !gitIsClean && got.Clean() {
			cleanOnlyHere++
		}
	}
	t.Logf("agreed on %d of git's %d clean merges, and merged %d that git does not", agreed, clean, cleanOnlyHere)
	if clean < rounds/3 || agreed*100 < clean*99 || cleanOnlyHere*50 > rounds {
		t.Error("too far from git")
	}
}
