package agents

import (
	"cmp"
	"os"
	"os/exec"
	"strings"

	"github.com/snapguard/snapguard/internal/textfmt"
)

// Found reports whether this user has the agent: on PATH, or by its directory of settings.
func (a *Agent) Found() bool {
	for _, command := range []string{a.Name, a.Command()} {
		if _, err := exec.LookPath(command); err == nil {
			return true
		}
	}
	info, err := os.Stat(a.SettingsDir())
	return err == nil && info.IsDir()
}

// Command returns the one that starts the agent in a terminal. Its name may start an editor.
func (a *Agent) Command() string { return cmp.Or(a.otherCommand, a.Name) }

// SettingsDir returns the directory that the permanent hook goes into.
func (a *Agent) SettingsDir() string { return a.home.path("") }

// In returns the agent with its settings in dir, whatever the environment says.
func (a *Agent) In(dir string) *Agent {
	moved := *a
	moved.home.fixed = dir
	return &moved
}

// PlanFile returns the edit that change makes to any file of settings, or nil if it
// makes none. To change, nil stands for no file.
func PlanFile(path string, change func(old []byte) ([]byte, error)) (*Edit, error) {
	return planFile(path, change)
}

// HooksInto reports whether the agent's permanent hook runs h's program, whatever its flags.
func (a *Agent) HooksInto(h Hook) bool {
	present, _ := a.Uninstall() // The agent gets no hook from settings that cannot be read, either.
	for _, edit := range present {
		for _, form := range []string{h.Binary, textfmt.Shell(h.Binary)} {
			if strings.Contains(string(edit.Old), strings.Trim(literal(form), `"`)) {
				return true
			}
		}
	}
	return false
}
