package agents

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Install returns the edits that give the agent the hook for good: none, if it
// has it. An installed hook that tells goes on telling. It changes nothing itself.
func (a *Agent) Install(h Hook) ([]*Edit, error) {
	edits, err := a.planHook(a.keepTelling(h))
	if err != nil || !h.Tell {
		return edits, err
	}
	forSkill, err := a.planSkill([]byte(skill))
	return append(edits, forSkill...), err
}

// keepTelling sets h.Tell if the installed hook has the flag.
func (a *Agent) keepTelling(h Hook) Hook {
	removals, _ := a.planRemoval() // Planning the hook meets the same error.
	for _, edit := range removals {
		h.Tell = h.Tell || bytes.Count(edit.Old, []byte(tellFlag)) > bytes.Count(edit.New, []byte(tellFlag))
	}
	return h
}

func (a *Agent) planHook(h Hook) ([]*Edit, error) {
	if err := h.check(); err != nil {
		return nil, err
	}
	if a.files == nil {
		return a.planSettings(func(old []byte) ([]byte, error) { return a.withHook(old, h) })
	}
	return a.planFiles(a.files(a, h))
}

// Uninstall returns the edits that take the permanent hook and the skill away,
// whichever store it is for. It changes nothing itself.
func (a *Agent) Uninstall() ([]*Edit, error) {
	edits, err := a.planRemoval()
	if err != nil {
		return nil, err
	}
	forSkill, err := a.planSkill(nil)
	return append(forSkill, edits...), err
}

func (a *Agent) planRemoval() ([]*Edit, error) {
	if a.files == nil {
		return a.planSettings(a.withoutHook)
	}
	var removals []file
	for _, f := range a.files(a, Hook{}) {
		removals = append(removals, file{name: f.name})
	}
	edits, err := a.planFiles(removals)
	slices.Reverse(edits)
	return edits, err
}

// planSettings returns the edit, if any, that change makes to the user's settings.
func (a *Agent) planSettings(change func(old []byte) ([]byte, error)) ([]*Edit, error) {
	if err := a.checkHome(); err != nil {
		return nil, err
	}
	edit, err := planFile(a.home.path(a.settings), change)
	if err != nil || edit == nil {
		return nil, err
	}
	return []*Edit{edit}, nil
}

// planFiles returns the edits that give the hook's own files their text. A file
// with no text is removed.
func (a *Agent) planFiles(files []file) ([]*Edit, error) {
	if err := a.checkHome(); err != nil {
		return nil, err
	}
	var edits []*Edit
	for _, f := range files {
		var text []byte
		if f.text != "" {
			text = []byte(f.text)
		}
		edit, err := planFile(a.home.path(f.name), func([]byte) ([]byte, error) { return text, nil })
		if err != nil {
			return nil, err
		}
		if edit == nil {
			continue
		}
		if a.ownDir != "" {
			edit.ownDir = a.home.path(a.ownDir)
		}
		edits = append(edits, edit)
	}
	return edits, nil
}

func (a *Agent) checkHome() error {
	if !filepath.IsAbs(a.home.path("")) {
		return fmt.Errorf("cannot tell where %s keeps its settings; set %s to an absolute path", a.Title, strings.TrimSuffix("HOME or "+a.home.variable, " or "))
	}
	return nil
}

// A Status says how things stand with an agent's permanent hook.
type Status struct {
	// Used is set if the agent has a directory of settings for this user.
	Used      bool
	Installed bool
	// Problem is empty, or says why the hook may not run.
	Problem string
	// Reinstall says that installing the hook again would mend the Problem.
	Reinstall bool
	// Off, if set, keeps every hook from running, installed or not.
	Off *Off
}

// Check compares the agent's permanent hook with h. It looks at the settings of the
// projects in dirs too.
func (a *Agent) Check(h Hook, dirs ...string) Status {
	_, err := os.Stat(a.home.path(""))
	status := Status{Used: err == nil}
	present, err := a.planRemoval()
	if err != nil {
		status.Problem = err.Error()
	}
	status.Installed = len(present) > 0
	if status.Installed {
		status.Problem, status.Reinstall = a.problemWithInstalled(a.keepTelling(h))
	}
	status.Off = a.turnedOff(dirs)
	if status.Installed && status.Problem == "" && status.Off != nil {
		status.Problem = status.Off.String() + "; take it out."
	}
	return status
}

// problemWithInstalled says why the installed hook may not run as h would, or returns "".
func (a *Agent) problemWithInstalled(h Hook) (problem string, reinstall bool) {
	edits, err := a.planHook(h)
	if err != nil {
		return err.Error(), false
	}
	// A plugin from an older version still runs the same command.
	runsOther := func(e *Edit) bool { return !bytes.Contains(e.Old, []byte(a.argvLiteral(h))) }
	if slices.ContainsFunc(edits, runsOther) {
		return "the hook is incomplete, out of date or for another store", true
	}
	info, err := os.Stat(h.Binary)
	if err != nil || info.Mode()&0o100 == 0 {
		return "the program that the hook runs is missing", true
	}
	if a.whyOff != nil {
		return a.whyOff(a, h), false
	}
	return "", false
}
