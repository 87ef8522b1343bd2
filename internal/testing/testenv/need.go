package testenv

import (
	"os"
	"os/exec"
	"testing"
	"time"
)

// Need ends a test that cannot run here; what names the thing that is missing.
// It skips the test, but with CI=true it fails it.
func Need(t testing.TB, ok bool, what string) {
	t.Helper()
	if ok {
		return
	}
	if os.Getenv("CI") == "true" {
		t.Fatalf("could not run: needs %s", what)
	}
	t.Skipf("could not run: needs %s", what)
}

// NeedPrograms is Need for programs on PATH.
func NeedPrograms(t testing.TB, names ...string) {
	t.Helper()
	for _, name := range names {
		_, err := exec.LookPath(name)
		Need(t, err == nil, "the program "+name)
	}
}

// NewGit returns the path of a git that is new enough for reftable, or ends the
// test as Need does.
func NewGit(t testing.TB) string {
	t.Helper()
	path := os.Getenv("SNAPGUARD_TEST_NEW_GIT")
	Need(t, path != "", "a current git in SNAPGUARD_TEST_NEW_GIT, which scripts/new-git.sh installs")
	return path
}

// Eventually waits until done reports true, and fails the test if it never does.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(3 * time.Minute)
	for pause := time.Millisecond; !done(); pause = min(2*pause, 200*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(pause)
	}
}

// Must ends the test if a step of it failed.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
