// Package world tests snapguard from outside, as its user meets it: the real
// binary, a scratch home and workspace, a shell, and nothing of the caller's
// environment. It imports no part of snapguard.
package world

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
)

const (
	binaryVar = "SNAPGUARD_TEST_BINARY"
	sourceVar = "SNAPGUARD_TEST_SOURCE"
)

// Main is a TestMain. It builds snapguard, with the race detector if the tests
// have it, and goes on as testenv.Main.
func Main(m *testing.M) { os.Exit(withBinary(m, testenv.Run)) }

// MainPrivileged is Main for tests that mount things. Root stays root, but a
// world's commands still run unprivileged.
func MainPrivileged(m *testing.M) { os.Exit(withBinary(m, testenv.RunPrivileged)) }

// Binary returns the path of the snapguard under test.
func Binary() string {
	noteSources()
	return os.Getenv(binaryVar)
}

func withBinary(m *testing.M, run func(*testing.M) int) int {
	if os.Getenv(binaryVar) != "" {
		return run(m)
	}
	dir, err := os.MkdirTemp("", "sg")
	if err == nil {
		defer func() { _ = os.RemoveAll(dir) }()
		err = build(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "building snapguard:", err)
		return 1
	}
	return run(m)
}

func build(dir string) error {
	gomod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return err
	}
	binary := filepath.Join(dir, "snapguard")
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	cmd := exec.Command("go", "build", fmt.Sprint("-race=", race), "-buildvcs=false", "-ldflags=-w", "-o", binary, "./cmd/snapguard")
	cmd.Dir, cmd.Stderr = filepath.Dir(string(gomod)), os.Stderr
	if err := cmd.Run(); err != nil {
		return err
	}
	return errors.Join(os.Chmod(dir, 0o755), os.Chmod(binary, 0o755), os.Setenv(binaryVar, binary), os.Setenv(sourceVar, cmd.Dir))
}

// noteSources lists the module's directories. The go command sees that, and so
// does not reuse a test result after the product has changed.
var noteSources = sync.OnceFunc(func() {
	if os.Getenv(sourceVar) == "" {
		return
	}
	top := "." // Relative, since the way to it may be closed to this user.
	for range 8 {
		if _, err := os.Stat(filepath.Join(top, "go.mod")); err != nil {
			top = filepath.Join(top, "..")
		}
	}
	_ = filepath.WalkDir(top, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && path != top && strings.HasPrefix(d.Name(), ".") {
			return fs.SkipDir
		}
		return nil
	})
})
