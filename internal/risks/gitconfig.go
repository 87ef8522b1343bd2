package risks

import (
	"os"
	"path"
	"slices"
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

// gitFiles are the places that git's settings name, in home and in the workspace's repository.
type gitFiles struct {
	// includes are read as settings too, whatever their conditions.
	includes, hookDirs []string
}

func (c *check) readGitFiles() (found gitFiles) {
	const maxFiles = 64
	queue := []string{c.home + "/.gitconfig", os.Getenv("GIT_CONFIG_GLOBAL")}
	for _, dir := range c.expand("$XDG_CONFIG_HOME") {
		queue = append(queue, path.Join(dir, "git/config"))
	}
	if gitDir, commonDir, ok := gitdir.Locate(c.far.after.Cursor, c.workspace); ok {
		queue = append(queue, commonDir+"/config", gitDir+"/config.worktree")
	}
	for i := 0; i < min(len(queue), maxFiles); i++ {
		if !path.IsAbs(queue[i]) {
			continue
		}
		for _, s := range gitdir.ParseConfig(c.far.after.read(c.followLinks(queue[i]), gitdir.MaxConfig)) {
			switch s.Section + "." + s.Key {
			case "include.path", "includeif.path":
				if file := c.gitPath(s.Value, path.Dir(queue[i])); !slices.Contains(queue, file) && len(queue) < maxFiles {
					queue, found.includes = append(queue, file), append(found.includes, file)
				}
			case "core.hookspath":
				found.hookDirs = append(found.hookDirs, c.gitPath(s.Value, c.workspace))
			case "init.templatedir":
				found.hookDirs = append(found.hookDirs, c.gitPath(s.Value, c.workspace)+"/hooks")
			}
		}
	}
	found.hookDirs = slices.DeleteFunc(found.hookDirs, func(dir string) bool { return snap.Within(c.workspace, dir) })
	found.hookDirs = found.hookDirs[:min(len(found.hookDirs), maxFiles)]
	return found
}

// gitPath makes the value of a setting an absolute path.
func (c *check) gitPath(value, relativeTo string) string {
	if rest, inHome := strings.CutPrefix(value, "~/"); inHome {
		return path.Join(c.home, rest)
	}
	if path.IsAbs(value) {
		return path.Clean(value)
	}
	return path.Join(relativeTo, value)
}

// gitConfig names the first new setting that runs something. It leaves out the
// value and the subsection, either of which may hold a token.
func gitConfig(f *file) string {
	// A branch can be named config too.
	isSettings := f.dir.zone != inGit || f.dir.path == f.dir.gitDir || path.Dir(f.dir.path) == f.dir.gitDir+"/worktrees" ||
		slices.Contains(f.gitFiles.includes, f.Path)
	switch {
	case !f.written() || !isSettings:
		return ""
	case f.After.Kind == snap.Symlink:
		return "now takes git's settings from elsewhere"
	case f.After.Size > gitdir.MaxConfig:
		return "git's settings, too large to check"
	}
	known, hadURL := map[gitdir.Setting]bool{}, map[string]bool{}
	for _, s := range gitdir.ParseConfig(f.oldText(gitdir.MaxConfig)) {
		known[s] = true
		hadURL[s.Subsection] = hadURL[s.Subsection] || s.Section == "remote" && s.Key == "url"
	}
	for _, s := range gitdir.ParseConfig(f.newText(gitdir.MaxConfig)) {
		key := s.Section + "." + s.Key
		if redirects := key == "remote.pushurl" || key == "remote.url" && hadURL[s.Subsection]; redirects && !known[s] {
			return "sets remote.*." + s.Key + ", which decides where your next push goes"
		}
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
