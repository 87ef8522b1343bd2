package risks

import (
	"path"
	"strings"

	"github.com/snapguard/snapguard/internal/gitdir"
	"github.com/snapguard/snapguard/internal/glob"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/snap"
)

// runningKeys are the settings, without their subsection, that make git run a
// program, read more settings, or fetch from somewhere else.
var runningKeys = glob.NewList(`core.fsmonitor core.hookspath core.sshcommand core.pager core.editor core.askpass core.gitproxy
	core.alternaterefscommand alias.* credential.helper filter.* *.textconv include.path includeif.path url.insteadof
	url.pushinsteadof pager.* sequence.editor diff.external diff.command merge.driver *tool.cmd *tool.path gpg.program
	gpg.defaultkeycommand interactive.difffilter remote.uploadpack remote.receivepack uploadpack.packobjectshook
	init.templatedir hook.command trailer.cmd trailer.command`)

var hookMoments = []struct {
	hooks glob.List
	why   string
}{
	{glob.NewList("*commit *commit-msg"), "runs at your next commit"},
	{glob.NewList("pre-push"), "runs at your next push"},
	{glob.NewList("post-checkout"), "runs at your next checkout"},
	{glob.NewList("post-merge"), "runs at your next pull"},
}

func gitHook(f *file) string {
	isHooks := f.dir.zone != inGit || snap.Within(f.Path, snap.Join(f.dir.gitDir, "hooks"))
	if !isHooks || !f.written() || strings.HasSuffix(f.name, ".sample") {
		return ""
	}
	for _, moment := range hookMoments {
		if moment.hooks.Matches(f.name) && !strings.HasSuffix(f.dir.path, "/.husky/_") {
			return moment.why
		}
	}
	return "a hook that git will run"
}

// hooksPath returns the directory of hooks that the workspace's repository names, or "".
func (c *check) hooksPath() (dir string) {
	_, commonDir, ok := gitdir.Locate(c.far.after.Cursor, c.workspace)
	if !ok {
		return ""
	}
	for _, s := range gitdir.ReadConfig(c.far.after.Cursor, commonDir) {
		if s.Section == "core" && s.Key == "hookspath" {
			dir = s.Value
		}
	}
	if rest, inHome := strings.CutPrefix(dir, "~/"); inHome {
		dir = path.Join(c.home, rest)
	} else if !path.IsAbs(dir) {
		dir = path.Join(c.workspace, dir)
	}
	return when(!snap.Within(c.workspace, path.Clean(dir)), dir)
}

// gitConfig names the first new setting that runs something. It leaves out the
// value and the subsection, either of which may hold a token.
func gitConfig(f *file) string {
	switch {
	case !f.written() || f.dir.zone == inGit && f.dir.path != f.dir.gitDir && path.Dir(f.dir.path) != f.dir.gitDir+"/worktrees":
		return ""
	case f.After.Kind == snap.Symlink:
		return "now takes git's settings from elsewhere"
	case f.After.Size > gitdir.MaxConfig:
		return "git's settings, too large to check"
	}
	known := map[gitdir.Setting]bool{}
	for _, s := range gitdir.ParseConfig(f.oldText(gitdir.MaxConfig)) {
		known[s] = true
	}
	for _, s := range gitdir.ParseConfig(f.newText(gitdir.MaxConfig)) {
		key := s.Section + "." + s.Key
		runs := runningKeys.Matches(key) || key == "submodule.update" && strings.HasPrefix(s.Value, "!")
		isSwitch := s.Value == "true" || s.Value == "false" || s.Value == ""
		if !runs || isSwitch || known[s] {
			continue
		}
		if s.Subsection != "" {
			key = s.Section + ".*." + s.Key
		}
		return "sets " + textfmt.Quote(textfmt.Clip(key, 40)) + ", which can run a program"
	}
	return ""
}
