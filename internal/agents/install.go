package agents

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// Install returns the edits that give the agent the hook for good: none, if it
// has it. It changes nothing itself.
func (a *Agent) Install(h Hook) ([]*Edit, error) {
	if err := h.check(); err != nil {
		return nil, err
	}
	return a.plan(h, func(text string) []byte { return []byte(text) }, func(old []byte) ([]byte, error) { return a.withHook(old, h) })
}

// Uninstall returns the edits that take the permanent hook away, whichever
// store it is for. It changes nothing itself.
func (a *Agent) Uninstall() ([]*Edit, error) {
	edits, err := a.plan(Hook{}, func(string) []byte { return nil }, a.withoutHook)
	slices.Reverse(edits)
	return edits, err
}

func (a *Agent) plan(h Hook, own func(text string) []byte, settings func(old []byte) ([]byte, error)) ([]*Edit, error) {
	if !filepath.IsAbs(a.home.path("")) {
		return nil, fmt.Errorf("cannot tell where %s keeps its settings; set HOME or %s to an absolute path", a.Title, a.home.variable)
	}
	files, change := []file{{name: a.settings}}, settings
	if a.files != nil {
		files = a.files(a, h)
	}
	var edits []*Edit
	for _, f := range files {
		if a.files != nil {
			change = func([]byte) ([]byte, error) { return own(f.text), nil }
		}
		edit, err := planFile(a.home.path(f.name), change)
		if err != nil {
			return nil, err
		}
		if edit != nil {
			edits = append(edits, edit)
		}
	}
	return edits, nil
}

// A Status says how things stand with an agent's permanent hook.
type Status struct {
	// Used is set if the agent has a directory of settings for this user.
	Used      bool
	Installed bool
	// Problem is empty, or says why the hook may not run and what to do.
	Problem string
}

// Check compares the agent's permanent hook with h.
func (a *Agent) Check(h Hook) Status {
	_, err := os.Stat(a.home.path(""))
	status := Status{Used: err == nil}
	present, err := a.Uninstall()
	if err != nil {
		status.Problem = err.Error()
	}
	if status.Installed = len(present) > 0; !status.Installed {
		return status
	}
	again := "; run: snapguard hooks install " + a.Name
	if edits, err := a.Install(h); err != nil {
		status.Problem = err.Error()
	} else if len(edits) > 0 {
		status.Problem = "the hook is incomplete, out of date or for another store" + again
	} else if info, err := os.Stat(h.Binary); err != nil || info.Mode()&0o100 == 0 {
		status.Problem = "the program that the hook runs is missing" + again
	} else if a.off != nil {
		status.Problem = a.off(a, h)
	}
	return status
}
