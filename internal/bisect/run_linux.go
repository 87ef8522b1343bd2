package bisect

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/snapguard/snapguard/snap"
)

// graceTime is how long an interrupted command has to end before it is killed.
const graceTime = 3 * time.Second

// cannotRun is a shell's status for a command that it cannot start.
const cannotRun = 126

// run runs the command in the copy, and returns its status as a shell gives it.
func (s *scratch) run(ctx context.Context, req Request) (int, error) {
	workspace := s.session.Workspace
	if slices.ContainsFunc(req.Command, func(word string) bool { return strings.Contains(word+"/", workspace+"/") }) {
		s.history.Env.Warn(&NamesWorkspaceError{Workspace: workspace})
	}
	dir := s.inCopy(workspace)
	if snap.Within(req.Dir, workspace) {
		dir = s.inCopy(req.Dir)
	}
	// In a directory that did not exist at the time, the command finds nothing.
	if os.MkdirAll(dir, 0o700) != nil {
		return cannotRun, nil
	}
	// The shell looks the program up in the copy's PATH and directory.
	cmd := exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", `exec "$@"`, "bisect"}, req.Command...)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, s.environment(dir), req.Output, req.Output
	// In a session of its own, all that it starts can be ended with it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = graceTime
	err := cmd.Run()
	if cmd.ProcessState == nil {
		return 0, err
	}
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // A server that it left would answer for the next run.
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal()), ctx.Err()
	}
	return cmd.ProcessState.ExitCode(), ctx.Err()
}

// droppedVariables would lead a command back to the original.
var droppedVariables = []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "OLDPWD"}

// environment is this process's, with each path in the workspace turned to its copy.
func (s *scratch) environment(dir string) []string {
	var variables []string
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if slices.Contains(droppedVariables, name) {
			continue
		}
		items := strings.Split(value, ":")
		for i, item := range items {
			if !filepath.IsAbs(item) {
				continue
			}
			if copied := s.copyOf(filepath.Clean(item)); copied != "" {
				items[i] = copied
			}
		}
		variables = append(variables, name+"="+strings.Join(items, ":"))
	}
	return append(variables, "PWD="+dir, "GIT_CEILING_DIRECTORIES="+s.top)
}
