package agents

import (
	"path/filepath"
	"slices"
	"strings"
)

// attachClaude adds a plugin. A second --settings would replace the user's, and
// the variable, unlike an option, goes with any of its subcommands.
func attachClaude(a *Agent, h Hook, run *launch) error {
	const variable = "CLAUDE_CODE_PLUGIN_DIRS"
	if dirs := filepath.SplitList(run.getenv(variable)); strings.Contains(run.dir, ":") {
		run.argv = slices.Insert(run.argv, run.first, "--plugin-dir="+run.dir)
	} else if !slices.Contains(dirs, run.dir) {
		run.setenv(variable, strings.Join(append(dirs, run.dir), ":"))
	}
	return run.write(file{".claude-plugin/plugin.json", manifest}, file{"hooks/hooks.json", a.hooksFile(h)})
}

func claudeOff(a *Agent, _ Hook) string {
	path := a.home.path(a.settings)
	text, _ := readSettings(path)
	if doc, err := parseDocument(text); err == nil && textOf(member(&doc.root, "disableAllHooks")) == "true" {
		return "disableAllHooks is set in " + path + "; take it out."
	}
	return ""
}
