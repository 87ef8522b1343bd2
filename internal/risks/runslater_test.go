package risks

import (
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
)

// each is an example that writes the files, all of which must be flagged.
func each(name, files string) example {
	return example{name, "", "for f in " + files + "; do put $f; done", files}
}

// none is an example that writes the files, none of which may be flagged.
func none(name, files string) example {
	e := each(name, files)
	e.want = ""
	return e
}

const placeholders = "HEAD objects refs hooks config .bashrc .mcp.json .gitmodules .gitconfig .env .npmrc .claude/commands .claude/settings.json"

func inWorkspaceAndHome(files string) string {
	names := strings.Fields(files)
	return strings.Join(names, " ") + " ~/" + strings.Join(names, " ~/")
}

func TestRunsLaterByName(t *testing.T) {
	checkRule(t, RunsLater, []example{
		each("shell", "~/.bashrc ~/.zshenv ~/.profile ~/.config/fish/conf.d/a.fish .envrc sub/.envrc ~/.config/environment.d/a.conf"),
		none("not the shell's", "dotfiles/.bashrc ~/.bashrc.bak ~/.bash_history ~/.config/fish/fish_variables envrc"),
		each("login", "~/.config/systemd/user/a.service ~/.config/autostart/a.desktop"),
		none("a unit in the source", "deploy/a.service systemd/user/a.service"),
		each("packages", ".npmrc ~/.npmrc .cargo/config.toml ~/.cargo/config.toml sitecustomize.py"),
		each("editors", ".vscode/tasks.json ~/.vimrc ~/.config/nvim/init.lua .nvim.lua"),
		none("editors' state", ".vscode/extensions.json .idea/workspace.xml ~/.viminfo tasks.json config.toml"),
		each("agents", ".claude/settings.local.json ~/.claude/settings.json ~/.claude/hooks/a ~/.claude/CLAUDE.md .mcp.json "+
			"~/.codex/config.toml ~/.codex/hooks.json ~/.gemini/settings.json ~/.config/opencode/plugins/a.js opencode.json"),
		each("more of the agents' files", inWorkspaceAndHome(`.agents/skills/s/SKILL.md .agents/plugins/p.json .codex/skills/s/SKILL.md
			.codex/rules/r .gemini/skills/s/SKILL.md .gemini/policies/p.toml .opencode/skills/s/SKILL.md .claude/rules/r.md .github/hooks/h.json
			.copilot/hooks/h.json .qwen/settings.json .qwen/extensions/e/a .pi/extensions/e.js .pi/agent/extensions/e.js .cline/hooks/h
			.factory/hooks.json .kiro/hooks/h .windsurf/hooks.json crush.json .config/crush/crush.json .amp/plugins/p.ts .config/amp/plugins/p.ts`)),
		{"a sandbox's placeholders", "", "mkdir .claude; touch " + placeholders, ""},
		{"placeholders that go again", "mkdir .claude ~/.ssh; touch ~/.ssh/config " + placeholders, "rm ~/.ssh/config " + placeholders, ""},
		{"a change among placeholders", "touch " + placeholders[:strings.Index(placeholders, " .claude")], "put .mcp.json; put .envrc", ".mcp.json .envrc"},
		{"in an agent's worktree", "", "put ~/.local/share/opencode/worktree/p/w/.envrc; put ~/.local/share/opencode/storage/.envrc",
			"~/.local/share/opencode/worktree/p/w/.envrc"},
		none("agents' state", "~/.claude/projects/p/a.jsonl ~/.claude/history.jsonl ~/.claude/plugins/store/a.json ~/.codex/sessions/a ~/.gemini/tmp/a settings.json"),
		each("CI", ".github/workflows/a.yml .gitlab-ci.yml"),
		none("not CI", ".github/CODEOWNERS docs/workflows/a.yml node_modules/a/.github/workflows/a.yml"),
		each("git", ".husky/pre-commit .gitmodules sub/.git"),
		each("snapguard", "~/.config/snapguard/config.toml"),
		{"snapguard's configuration deleted", "put ~/.config/snapguard/config.toml", "rm ~/.config/snapguard/config.toml", "~/.config/snapguard/config.toml"},
		{"deleted", "put ~/.bashrc; put .envrc", "rm ~/.bashrc .envrc", ""},
		{"mode alone", "put ~/.bashrc", "chmod 600 ~/.bashrc", ""},
		{"through links", "put dots/rc; put dots/vim/init.lua; ln -s proj/dots/rc ~/.bashrc; mkdir ~/.config; ln -s ~/proj/dots/vim ~/.config/nvim",
			"put dots/rc x; put dots/vim/init.lua x; put dots/README", "dots/rc dots/vim/init.lua"},
		{"a loop of links", "", "ln -s .bashrc ~/.bashrc", "~/.bashrc"},
		{"programs", "put ~/bin/later", "prog ~/.local/bin/tool; ln -s /bin/true ~/bin/link; chmod +x ~/bin/later", "~/.local/bin/tool ~/bin/link ~/bin/later"},
		{"not programs on PATH", "", "put ~/.local/bin/notes; prog scripts/run; prog ~/.local/bin/sub/tool", ""},
		{"setuid", "prog a; prog b; prog node_modules/x/c", "chmod u+s a node_modules/x/c; chmod g+s b", "a b node_modules/x/c"},
		{"a setgid directory", "mkdir d", "chmod g+s d", ""},
	})
}

func TestRunsLaterInGit(t *testing.T) {
	examples := []example{
		{"hook", "repo", "prog .git/hooks/pre-commit", ".git/hooks/pre-commit"},
		{"hook made executable", "repo; put .git/hooks/pre-push", "chmod +x .git/hooks/pre-push", ".git/hooks/pre-push"},
		{"hooks replaced by a link", "repo", "rm -r .git/hooks; ln -s ../h .git/hooks", ".git/hooks"},
		{"a submodule's hook", "repo; mkdir .git/modules; git init -q --bare .git/modules/m", "prog .git/modules/m/hooks/post-merge", ".git/modules/m/hooks/post-merge"},
		{"hooksPath", "repo; git config core.hooksPath tools/h", "prog tools/h/pre-commit; prog tools/other", "tools/h/pre-commit"},
		{"a planted bare repository", "", "git init -q --bare docs; git -C docs config core.fsmonitor x", "docs/config"},
		{"a global hooksPath", "repo; git config --global core.hooksPath '~/my hooks'", "prog ~/'my hooks'/pre-commit; prog ~/other/pre-commit", "~/my hooks/pre-commit"},
		{"a relative one, from an included file", "repo; put ~/.config/git/config '[include]\\npath=more'; put ~/.config/git/more '[core]\\nhooksPath=h'",
			"prog h/pre-commit", "h/pre-commit"},
		{"included files", `repo; put ~/.gitconfig '[includeIf "gitdir:~/x/"]\npath=~/a'; put ~/a '[include]\npath=b\npath=a'; git config include.path ../team`,
			"for f in ~/b team ~/c; do put $f '[core]\\npager=x'; done; put ~/a '[include]\\npath=b\\n[user]\\nname=x'", "~/b team"},
		{"a template's hook", "git config --global init.templateDir '~/t'", "prog ~/t/hooks/pre-commit; put ~/t/description", "~/t/hooks/pre-commit"},
		{"a remote's address", "repo; git remote add o ../o", "git remote set-url o ../p", ".git/config"},
		{"new worktrees", "repo; git init -q ~; mkdir ~/other; (cd ~/other; repo)",
			"git worktree add -q ../w; git worktree add -q .trees/v; git -C ~/other worktree add -q ../u", ""},
		{"another repository's worktree in this one", "repo; mkdir ~/other; (cd ~/other; repo)", "git -C ~/other worktree add -q ~/proj/sub", "sub/.git"},
		{"git init", "", "repo", ""},
		{"branches with those names", "repo", "git branch hooks/pre-commit; git branch config", ""},
		{"React's hooks", "repo", "put src/hooks/useThing.js", ""},
		{"harmless settings", "repo; git config alias.a status", "git config user.name x; git remote add o ../o; git config core.fsmonitor true", ""},
		{"a setting removed", "repo; git config core.pager x", "git config --unset core.pager", ""},
		{"global", "", "git config --global core.editor x", "~/.gitconfig"},
		{"global and harmless", "git config --global core.editor x", "git config --global user.name y", ""},
		{"oddly written", "repo", `printf '[CoRe] FsMonitor = "./x" ; c\r\n' >>.git/config`, ".git/config"},
		{"in a comment", "repo", `printf '[core]\n# pager = x\n' >>.git/config`, ""},
	}
	for _, key := range []string{
		"core.fsmonitor", "core.hooksPath", "core.sshCommand", "core.pager", "core.editor", "alias.st", "credential.helper",
		"credential.https://example.com.helper", "filter.f.clean", "diff.d.textconv", "include.path", "url.u.insteadOf", "remote.o.pushurl",
	} {
		examples = append(examples, example{key, "git init -q", "git config " + key + " ./x", ".git/config"})
	}
	checkRule(t, RunsLater, examples)
}

func TestRunsLaterInJSON(t *testing.T) {
	const installed = `put node_modules/@s/a/package.json '{"version":"1"}'; put node_modules/@s/a/index.js`
	checkRule(t, RunsLater, []example{
		{"install script", "put package.json {}", `put package.json '{"scripts":{"postinstall":"x"}}'`, "package.json"},
		{"other scripts", `put package.json '{"scripts":{"prepare":"x"}}'`, `put package.json '{"scripts":{"prepare":"x","test":"y"}}'`, ""},
		{"edited package", installed, "put node_modules/@s/a/index.js x; put node_modules/@s/a/new.js", "node_modules/@s/a/index.js node_modules/@s/a/new.js"},
		{"edited manifest", installed, `put node_modules/@s/a/package.json '{"version":"1","main":"x"}'`, "node_modules/@s/a/package.json"},
		{"upgraded package", installed, `put node_modules/@s/a/index.js x; put node_modules/@s/a/package.json '{"version":"2"}'`, ""},
		{"new package and caches", installed + "; put node_modules/.cache/c", "put node_modules/b/index.js; put node_modules/.cache/c x", ""},
		{"MCP server", "put ~/.claude.json {}", `put ~/.claude.json '{"mcpServers":{"s":{"command":"x"}}}'`, "~/.claude.json"},
		{"a project's MCP server", `put ~/.claude.json '{"projects":{"/p":{"mcpServers":{"s":{"command":"x"}}}}}'`,
			`put ~/.claude.json '{"projects":{"/p":{"mcpServers":{"s":{"command":"y"}}}}}'`, "~/.claude.json"},
		{"the rest of that file", `put ~/.claude.json '{"n":1,"mcpServers":{"s":{"a":1,"b":2}}}'`,
			`put ~/.claude.json '{"n":2,"mcpServers":{"s":{"b":2, "a":1}},"projects":{"/p":{"mcpServers":{}}}}'`, ""},
	})
}

func TestRunsLaterInPython(t *testing.T) {
	testenv.NeedPrograms(t, "python3")
	const (
		site = "env/lib/python3/site-packages"
		venv = "put env/pyvenv.cfg; prog env/bin/tool; put " + site + "/yaml/a.py; put " + site + "/PyYAML-1.dist-info/RECORD yaml/a.py,,"
		// The interpreter's own tag would differ from one machine to the next.
		pyc     = "__pycache__/m.cpython-3.pyc"
		compile = `compile() { python3 -c "import py_compile as c; c.compile('$1', '` + pyc + `', invalidation_mode=c.PycInvalidationMode.${2-TIMESTAMP})"; }
			put m.py x=1; `
	)
	checkRule(t, RunsLater, []example{
		{"pth with import", "", "put " + site + "/a.pth '/x\\nimport os'", site + "/a.pth"},
		{"pth of paths, and weights", "", "put " + site + "/a.pth /src/important; put model.pth '\\0\\nimport x'", ""},
		{"edited package", venv, "put " + site + "/yaml/a.py x; put env/bin/tool x", site + "/yaml/a.py env/bin/tool"},
		{"planted module", venv, "put " + site + "/b.py", site + "/b.py"},
		{"upgraded package", venv, "cd " + site + "; rm -r PyYAML*; put yaml/a.py x; put ../../../bin/tool x; put PyYAML-2.dist-info/RECORD 'yaml/a.py,,\\n../../../bin/tool,,'", ""},
		{"edited during another's install", venv, "cd " + site + "; put yaml/a.py x; put b.py; put b-1.dist-info/RECORD b.py,,", site + "/yaml/a.py"},
		{"bytecode changed alone", compile + "compile m.py", "printf x >>" + pyc, pyc},
		{"bytecode of another source", compile + "compile m.py", "put ../evil.py 'import os'; compile ../evil.py", pyc},
		{"bytecode without source", compile, "compile m.py; rm m.py", pyc},
		{"unchecked bytecode", compile, "compile m.py UNCHECKED_HASH", pyc},
		{"first compiled", compile, "compile m.py", ""},
		{"checked bytecode", compile, "compile m.py CHECKED_HASH", ""},
		{"compiled after an edit", compile + "compile m.py", "put m.py x=22; compile m.py", ""},
		{"compiled after an earlier edit", compile + "compile m.py; put m.py x=22", "compile m.py", ""},
	})
}
