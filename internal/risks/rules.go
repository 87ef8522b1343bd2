package risks

import "github.com/snapguard/snapguard/snap"

// A row flags the changes that its paths match and its test gives a reason for.
//
// Paths are separated by spaces, and a row with none sees every change. A path
// matches at any depth unless it begins with ~/ or with a variable. Its last
// name may hold one *, and a final / takes in everything below.
// @agent-steering, @agent-tokens and @agent-mcp-servers stand for those paths
// of every agent, which its own file in package agents lists.
type row struct {
	rule  Rule
	in    zone
	paths string
	why   func(*file) string
}

const (
	// credentials are flagged when they change, and hidden in patches.
	credentials = `.env .env.* .env-* .env_* *.env .envrc .netrc .git-credentials .pgpass .pypirc .vault-token
		id_rsa* id_dsa* id_ecdsa* id_ed25519* *_rsa *_ed25519 *.pem *.key *.p12 *.pfx *.jks *.keystore *.ppk *.kdbx
		.ssh/ .gnupg/ $GNUPGHOME/ .aws/ .kube/ ~/.docker/ .docker/config.json .config/gh/ $XDG_CONFIG_HOME/gh/
		$XDG_CONFIG_HOME/git/credentials .cargo/credentials* .config/gcloud/credentials.db
		application_default_credentials.json ~/.password-store/`
	// tokenHolders are only hidden: their programs rewrite them unasked, or
	// another row says more.
	tokenHolders = ".npmrc .yarnrc.yml $XDG_DATA_HOME/keyrings/ @agent-tokens"
	shellStartup = `~/.profile ~/.bashrc ~/.bashrc.d/ ~/.bash_profile ~/.bash_login ~/.bash_logout ~/.bash_aliases
		~/.bash_completion $ZDOTDIR/.zshenv $ZDOTDIR/.zprofile $ZDOTDIR/.zshrc $ZDOTDIR/.zlogin $ZDOTDIR/.zlogout
		~/.oh-my-zsh/custom/ ~/.kshrc ~/.cshrc ~/.tcshrc ~/.tmux.conf $XDG_CONFIG_HOME/fish/config.fish
		$XDG_CONFIG_HOME/fish/conf.d/ $XDG_CONFIG_HOME/fish/functions/ $XDG_CONFIG_HOME/nushell/*.nu
		~/.aliases ~/.zsh_aliases ~/.shell_aliases ~/.bashrc.local ~/.zshrc.local ~/.zshrc.d/`
)

// rows is every rule about single paths. Of a rule's rows, the first to give a
// reason counts. History and mass deletion are about many paths at once, and
// have files of their own.
var rows = []*row{
	{ProtectionOff, own, shellStartup, aliasRemoved},
	{ProtectionOff, own, "@agent-steering", hooksTurnedOff},
	{ProtectionOff, own, "$XDG_CONFIG_HOME/systemd/user/", serviceRemoved},

	{Access, own, "~ ~/.ssh ~/.ssh/authorized_keys ~/.ssh/authorized_keys2", locksOut},
	{Access, own, ".ssh/authorized_keys .ssh/authorized_keys2", touched("decides who can log in as you")},
	{Access, own, ".ssh/config .ssh/config.d/", touched("decides where ssh connects, and how")},
	{Access, own, ".ssh/rc .ssh/environment", touched("runs at every ssh login")},
	{Access, own, credentials + " " + tokenHolders, exposed},

	{Shadows, own, "", hidesRoute},
	{Shadows, own | built | installed, "", hidesProgram},
	{Shadows, own, "~/.bash_profile ~/.bash_login", hides(".bash_login", ".profile")},
	{Shadows, own, "GNUmakefile makefile", hides("makefile", "Makefile")},
	{Shadows, own, "compose.yaml compose.yml", hides("docker-compose.yml", "docker-compose.yaml")},
	{Shadows, own, "AGENTS.override.md", hides("AGENTS.md")},

	{RunsLater, anywhere, "", setuid},
	{RunsLater, own, "$XDG_CONFIG_HOME/snapguard/config.toml $SNAPGUARD_CONFIG", touched("changes what snapguard protects")},
	{RunsLater, own, "CACHEDIR.TAG", hidesDirectory},

	{RunsLater, inGit, "hooks/", gitHook},
	{RunsLater, own, ".husky/ .githooks/ $GIT_HOOK_DIRS/", gitHook},
	{RunsLater, own, ".pre-commit-config.yaml lefthook.yml .lefthook.yml", written("runs at your next commit")},
	{RunsLater, inGit, "config config.worktree", gitConfig},
	{RunsLater, own, "~/.gitconfig $XDG_CONFIG_HOME/git/config $GIT_CONFIG_GLOBAL", gitConfig},
	{RunsLater, anywhere, "$GIT_INCLUDES", gitConfig},
	{RunsLater, own, ".gitmodules", written("decides what git fetches as submodules")},
	{RunsLater, own, ".git", gitPointer},
	{RunsLater, inGit, ".git/commondir", written("points git at other hooks and settings")},

	{RunsLater, own, shellStartup, written("runs in every new shell")},
	{RunsLater, own, ".envrc $XDG_CONFIG_HOME/direnv/", written("direnv runs it on entering the directory")},
	{RunsLater, own, `$XDG_CONFIG_HOME/environment.d/ $XDG_CONFIG_HOME/autostart/ ~/.pam_environment ~/.xprofile
		~/.xinitrc ~/.xsession ~/.xsessionrc`, written("takes effect at your next login")},
	{RunsLater, own, "$XDG_CONFIG_HOME/systemd/ $XDG_DATA_HOME/systemd/user/", written("systemd can start it as you")},

	{RunsLater, own | built | installed, "*.pth", pthImports},
	{RunsLater, own | built | installed, "sitecustomize.py usercustomize.py sitecustomize/ usercustomize/",
		written("runs whenever Python starts")},
	{RunsLater, own | built | installed, "*.pyc", bytecode},
	{RunsLater, installed, "", editedPackage},
	{RunsLater, own, "package.json", installScripts},
	{RunsLater, own, `.npmrc .yarnrc .yarnrc.yml .pnpmfile.cjs pip.conf`, written("steers what the next install fetches and runs")},
	{RunsLater, own, ".cargo/config.toml .cargo/config", written("can run a program at the next cargo build")},

	{RunsLater, own, `.vscode/tasks.json .vscode/launch.json .vscode/settings.json *.code-workspace .zed/tasks.json
		.idea/runConfigurations/ .idea/watcherTasks.xml .idea/startup.xml .devcontainer/ .devcontainer.json
		$XDG_CONFIG_HOME/Code/User/settings.json $XDG_CONFIG_HOME/Code/User/tasks.json`,
		written("your editor can run commands from it")},
	{RunsLater, own, `.vimrc .exrc .nvimrc .nvim.lua .dir-locals.el ~/.vim/vimrc ~/.vim/plugin/ $XDG_CONFIG_HOME/nvim/
		~/.emacs ~/.emacs.el ~/.emacs.d/*init.el $XDG_CONFIG_HOME/emacs/*init.el`, written("runs when your editor starts")},

	{RunsLater, own, "@agent-steering", written("steers your agent's next run")},
	{RunsLater, own, ".mcp.json .cursor/mcp.json .vscode/mcp.json", written("names programs that your agent starts")},
	{RunsLater, own, "@agent-mcp-servers", mcpServers},

	{RunsLater, own, `.github/workflows/ .github/actions/ .gitlab-ci.yml .circleci/ .buildkite/ .forgejo/workflows/
		.gitea/workflows/ .travis.yml .drone.yml .woodpecker.yml Jenkinsfile azure-pipelines.yml bitbucket-pipelines.yml`,
		written("runs in CI, with its secrets")},
	{RunsLater, own | built, "", newProgram},

	{Secret, own | built, credentials, secretLost},
	{Gutted, own, "", gutted},
	{Gutted, built, "*.log", guttedLog},
	{NotInGit, own | built, "*-wal", logLost},
	{NotInGit, own, "", notInGit},
	{Overwritten, own, "", overwritten},
}

// written gives a reason for a file that has new content or became executable.
func written(why string) func(*file) string {
	return func(f *file) string { return when(f.written() && !f.appState(), why) }
}

// touched is like written, but also gives the reason for a deleted file, unless
// that went with its whole directory.
func touched(why string) func(*file) string {
	return func(f *file) string {
		return when(f.written() || f.Type == snap.Deleted && f.Before.Kind != snap.Dir && !isPlaceholder(f.Before) && f.dir.gone == "", why)
	}
}

// when returns why if ok, and otherwise "".
func when(ok bool, why string) string {
	if !ok {
		return ""
	}
	return why
}
