package agents

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A hookSwitch is a setting by which all of an agent's hooks are turned off.
type hookSwitch struct {
	// key has dots between its names, and off is the value that turns the hooks off.
	key, off string
	// system is the file that overrides all others, unless systemVar names another.
	system, systemVar string
	// inProject are a project's own files, the one that prevails first. They
	// override the user's settings.json.
	inProject []string
}

// An Off is a setting that keeps an agent from running any hook, under wrap too.
type Off struct{ File, Key string }

func (o *Off) String() string { return o.Key + " in " + o.File + " turns all its hooks off" }

// turnedOff returns the setting that turns the agent's hooks off when it is started
// in one of some directories, or nil.
func (a *Agent) turnedOff(dirs []string) *Off {
	s := a.hookSwitch
	if s == nil {
		return nil
	}
	if len(dirs) == 0 {
		dirs = []string{os.DevNull} // No project has its files there.
	}
	for _, dir := range dirs {
		files := []string{cmp.Or(os.Getenv(s.systemVar), s.system)}
		for _, name := range s.inProject {
			files = append(files, filepath.Join(dir, name))
		}
		for _, file := range append(files, a.home.path("settings.json")) {
			value := settingIn(file, s.key)
			if value == s.off {
				return &Off{File: file, Key: s.key}
			}
			if value != "" {
				break
			}
		}
	}
	return nil
}

// settingIn returns the value of a key as it is written, or "" if the file does not
// set it. The agent gets nothing from a file that cannot be read, either.
func settingIn(file, key string) string {
	text, _ := readSettings(file)
	doc, err := parseDocument(text)
	if err != nil {
		return ""
	}
	value := &doc.root
	for name := range strings.SplitSeq(key, ".") {
		if value = member(value, name); value == nil {
			return ""
		}
	}
	return textOf(value)
}

// hooklessWords, in any of the agents' arguments, may keep a hook from running: they are
// options that leave out plugins, or that carry settings.
var hooklessWords = []string{"--bare", "--safe-mode", "--pure", "--settings", "hooks"}

// WillRunHook reports whether nothing is known to keep the agent from running its hook,
// when a command line starts it in one of some directories.
func (a *Agent) WillRunHook(argv, dirs []string) bool {
	isHookless := func(arg string) bool {
		name, _, _ := strings.Cut(strings.TrimPrefix(arg, "features."), "=")
		return slices.Contains(hooklessWords, name)
	}
	return a.turnedOff(dirs) == nil && !slices.ContainsFunc(argv, isHookless)
}
