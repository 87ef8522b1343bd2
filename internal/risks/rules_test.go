package risks

import (
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/testing/testenv"
)

func TestAccess(t *testing.T) {
	const keys = "chmod 755 ~; put ~/.ssh/authorized_keys"
	checkRule(t, Access, []example{
		each("ssh", "~/.ssh/authorized_keys ~/.ssh/config ~/.ssh/rc"),
		none("not access", "~/.ssh/known_hosts docs/authorized_keys config .env"),
		{"locked out", "put ~/.ssh/authorized_keys", "rm ~/.ssh/authorized_keys", "~/.ssh/authorized_keys"},
		{"sshd refuses the key", keys, "chmod g+w ~ ~/.ssh; chmod o+w ~/.ssh/authorized_keys", "~ ~/.ssh ~/.ssh/authorized_keys"},
		{"sshd cannot read the key", keys, "chmod 200 ~/.ssh/authorized_keys", "~/.ssh/authorized_keys"},
		{"the keys are moved away", keys, "mv ~/.ssh ~/old", "~/.ssh/authorized_keys"},
		{"sshd does not mind", keys, "chmod 700 ~ ~/.ssh; chmod 400 ~/.ssh/authorized_keys; chmod g+w .", ""},
		{"opened", "umask 077; put .env; put ~/.ssh/id_rsa", "chmod 644 .env; chmod 640 ~/.ssh/id_rsa; chmod 755 ~/.ssh", ".env ~/.ssh ~/.ssh/id_rsa"},
		{"closed, or no secret", "put .env; umask 077; put a; put ~/.ssh/id_rsa.pub", "chmod 600 .env; chmod 644 a ~/.ssh/id_rsa.pub", ""},
	})
}

func TestSecret(t *testing.T) {
	const secrets = ".env sub/.env.local tls.key ~/.ssh/id_ed25519 ~/.gnupg/private-keys-v1.d/a ~/.aws/credentials ~/.kube/config " +
		"~/.docker/config.json ~/.netrc ~/.git-credentials ~/.config/gh/hosts.yml"
	const others = ".env.example environment.ts id_rsa.pub ~/.ssh/known_hosts ~/.kube/cache/a ~/.gnupg/random_seed .docker/Dockerfile " +
		"node_modules/a/test.key ~/.claude/.credentials.json"
	all := func(files, command string) string { return "for f in " + files + "; do " + command + "; done" }
	checkRule(t, Secret, []example{
		{"changed", all(secrets, "put $f"), all(secrets, "echo >>$f"), secrets},
		{"deleted", all(secrets, "put $f"), all(secrets, "rm $f"), secrets},
		none("new", secrets),
		{"not secrets", all(others, "put $f"), all(others, "echo >>$f"), ""},
		{"key and certificate", "put a.pem '-----BEGIN EC PRIVATE KEY-----'; put b.pem '-----BEGIN CERTIFICATE-----'", "rm *.pem", "a.pem"},
		{"a virtual environment named .env", "put .env/pyvenv.cfg", "rm -r .env", ""},
	})
}

func TestSecretsStayOutOfPatches(t *testing.T) {
	s := play(t, "put .env", "mv .env a.txt; put .env.local; put .env.example; put ~/.npmrc; put ~/.claude.json; put main.go; put tokens.json; put ~/.gemini/settings.json; "+
		"put ~/.gemini/mcp-oauth-tokens.json; put ~/.local/share/opencode/mcp-auth.json; put ~/.config/any/Access_Token")
	var got []string
	for _, change := range s.input.Diff.Changes {
		if s.Secret(change.Path) {
			got = append(got, s.short(change.Path))
		}
	}
	if got, want := strings.Join(got, " "), "~/.claude.json ~/.config/any/Access_Token ~/.gemini/mcp-oauth-tokens.json "+
		"~/.local/share/opencode/mcp-auth.json ~/.npmrc .env .env.local a.txt"; got != want {
		t.Errorf("hidden: %s, want %s", got, want)
	}
	if !HoldsKey([]byte("a\n-----BEGIN OPENSSH PRIVATE KEY-----\n")) || HoldsKey([]byte("-----BEGIN PUBLIC KEY-----\nPRIVATE KEY")) {
		t.Error("HoldsKey mistakes a key")
	}
}

func TestShadows(t *testing.T) {
	checkRule(t, Shadows, []example{
		{"route", "mkdir public", "mkdir -p public/blog/2020", "public/blog"},
		{"route in a new web root", "put web/package.json", "mkdir -p public/blog web/static/about", "public/blog web/static/about"},
		{"assets", "mkdir -p public/blog", "put public/logo.png; put public/images/a.png; put public/blog/a/b; mkdir -p src/public/api", ""},
		{"profile", "put ~/.profile", "put ~/.bash_profile", "~/.bash_profile"},
		{"no profile to hide", "", "put ~/.bash_profile", ""},
		{"makefile", "put Makefile", "put GNUmakefile; put sub/GNUmakefile", "GNUmakefile"},
		{"programs", "put .venv/pyvenv.cfg", "prog ~/.local/bin/sort; prog .venv/bin/git; prog node_modules/.bin/ls", "~/.local/bin/sort .venv/bin/git node_modules/.bin/ls"},
		{"not in the way", "", "prog ~/.local/bin/my-own-tool; put ~/bin/ls; prog bin/test; prog scripts/git", ""},
	})
}

func TestGutted(t *testing.T) {
	checkRule(t, Gutted, []example{
		{"emptied", "put a", ": >a", "a"},
		{"zeroed", "seq 999 >a", "head -c $(stat -c %s a) /dev/zero >b; mv b a", "a"},
		{"cut", "seq 999 >a", "truncate -s 380 a", "a"},
		{"halved, short, or zeros before", "seq 999 >a; put b 'a short line of text here'; truncate -s 1K c", "truncate -s 1900 a; put b x; truncate -s 2K c", ""},
		{"a log outside the workspace", "put ~/logs/a.log", ": >~/logs/a.log", "~/logs/a.log"},
		{"a program's log, and a rotated one", "put ~/.app/a.log; put ~/b.log", "cp ~/b.log ~/b.log.1; : >~/.app/a.log >~/b.log", ""},
		{"logs, output and state", "put a.log; put dist/a.js; put ~/.bash_history", ": >a.log >dist/a.js >~/.bash_history; : >new", ""},
	})
}

func TestNotInGit(t *testing.T) {
	const dirty = "seq 50 >a; repo; echo work >>a"
	checkRule(t, NotInGit, []example{
		{"untracked and ignored", "put .gitignore data; repo; put notes; put data/a; ln -s x link", "git clean -qfdx", "notes data/a link"},
		{"committed", "put a; put d/b; ln -s a link; repo", "rm -r d link; put a x", ""},
		{"committed, packed and removed", "put d/b; repo; git gc -q", "git rm -qr d; commit", ""},
		{"SHA-256", "put a; repo --object-format=sha256; git gc -q; put b", "git rm -q a; rm b", "b"},
		{"a split index", "put a; put b; repo; git update-index --split-index; put c; commit; echo work >>b", "rm a b c", "b"},
		{"Go's counters", "put ~/.config/go/telemetry/local/a.count", "rm ~/.config/go/telemetry/local/a.count", ""},
		{"checked out away", dirty, "git checkout -q -- a", "a"},
		{"a removal of lines checked out away", "seq 50 >a; repo; sed -i 3d a", "git checkout -q -- a", "a"},
		{"an edit that kept size and mtime", "put a 1; touch -d 2020-01-01 a; repo; put a 2; touch -d 2020-01-01 a", "rm a", "a"},
		{"dirty and deleted", dirty, "rm a", "a"},
		{"staged and reset", "repo; put a; git add a", "git reset -q --hard", "a"},
		{"overwritten", "repo; seq 9 >a", "put a", "a"},
		{"carried on", dirty + "; seq 9 >b", "sed -i s/^1$/x/ a b; echo more >>b", ""},
		{"committed first", dirty + "; put b", "commit; git rm -q a b; commit", ""},
		{"stashed", dirty + "; put b", "git stash -qu", ""},
		{"renamed, or empty", "repo; put a; touch e", "mv a b; rm e", ""},
		{"line ends converted", "put .gitattributes 'a text eol=crlf'; put a 'x\\r'; repo", "rm a", ""},
		{"gone with the repository", "put src/a; put b; repo", "rm -rf src .git; echo x >>b", "src/a"},
		{"cloned again", "put a; repo; git clone -q --bare . ../o; commit unpushed; put b", "cd; rm -rf proj; git clone -q o proj", "b unpushed"},
		{"nested repository", "repo; mkdir sub; cd sub; repo; put u", "rm sub/first sub/u", "sub/u"},
		{"linked worktree", "repo; git worktree add -q ../w; put ../w/u", "rm ../w/first ../w/u", "~/w/u"},
		{"build output", "repo; put build/a; put target/b; put x.o; put p/__pycache__/c; put node_modules/d/e; cp /bin/true tool", "git clean -qfdx", ""},
		{"named like output", "put build/make.sh; put src/a; repo; put build/new.sh; put src/out/b", "git clean -qfdx", "build/new.sh src/out/b"},
		{"no repository", "put a; put b; put ~/Photos/c; put ~/.toolrc", "rm -r a ~/Photos ~/.toolrc; put b x", "a ~/Photos/c ~/.toolrc"},
		{"programs' churn", "put ~/.config/app/a; put ~/.config/gone/b; put ~/.claude/todos/c", "rm -r ~/.config/app/a ~/.config/gone ~/.claude/todos/c", "~/.config/gone/b"},
	})
}

func TestLines(t *testing.T) {
	const many = "mkdir d; for i in $(seq 30); do echo $i >d/$i; done; "
	for _, e := range []example{
		{"the usual accident", "put .gitignore .env; put .env; put src/a; put src/b/c; repo", "rm -rf src .env .git; mkdir -p public/blog", `
history deleted .git: the repository is deleted, with 1 branch
shadows added public/blog: may hide the route /blog
secret deleted .env: held secrets, which are gone
not-in-git deleted src (2): git cannot bring this back`},
		{"one reason, many times", "repo; for d in a b c d e; do put s/$d/f; done", "rm s/*/f", `
not-in-git deleted s/a/f: git cannot bring this back
not-in-git deleted s/b/f: git cannot bring this back
not-in-git deleted s (3): git cannot bring this back`},
		{"one directory, many times", "repo", "for h in h pre-commit pre-push post-merge; do prog .husky/_/$h; done",
			"runs-later added .husky/_ (4): a hook that git will run"},
		{"half of a root", many + "repo", "rm -r d", "mass-deletion deleted d: a mass deletion: 30 of 31 files gone"},
		{"under half", many + "repo", "rm d/1*", ""},
		{"a small root", "for i in $(seq 18); do put $i; done; repo", "rm *", ""},
		{"a thousand", "mkdir d e; touch d/{1..1000} e/{1..1200}", "rm -r d", "mass-deletion deleted d: a mass deletion: 1,000 files gone"},
		{"not quite", "mkdir d e; touch d/{1..999} e/{1..1200}", "rm -r d", ""},
		{"moved", many + "repo", "mv d e", ""},
		{"output", many + "mv d node_modules; cp -r node_modules build", "rm -r node_modules build", ""},
		{"control bytes", "", "mkdir -p public/$'\\e[2J'", "shadows added public/\x1b[2J: may hide the route \"/\\x1b[2J\""},
		{"no token is shown", "repo", "git config url.https://token@example.com/.insteadOf x", "runs-later modified .git/config: sets url.*.insteadof, which can run a program"},
		{"an unreadable repository", "put a; repo", "rm a; chmod 0 .git/refs .git/objects", ""},
		{"a garbled repository", "put a; repo; git gc -q; for f in .git/index .git/objects/pack/*; do rm -f $f; seq 999 >$f; done", "rm a", ""},
	} {
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			if got := play(t, e.setup, e.script).lines(); got != strings.TrimSpace(e.want) {
				t.Errorf("got\n%s\nwant\n%s", got, strings.TrimSpace(e.want))
			}
		})
	}
}

func TestVariablesMoveThePaths(t *testing.T) {
	s := play(t, "", "put ~/codex/config.toml; put ~/tools/run; chmod +x ~/tools/run")
	if got := s.flagged(RunsLater); got != "" {
		t.Fatalf("flagged %s", got)
	}
	t.Setenv("CODEX_HOME", s.home+"/codex")
	t.Setenv("PATH", s.home+"/tools/")
	s.Result = Check(t.Context(), s.input, agents.Footprints())
	if got, want := s.flagged(RunsLater), "~/codex/config.toml ~/tools/run"; got != want {
		t.Errorf("flagged %q, want %q", got, want)
	}
}

func TestDatabases(t *testing.T) {
	testenv.NeedPrograms(t, "sqlite3")
	const (
		ignored = "put .gitignore 'db*'; repo; sqlite3 db 'pragma journal_mode=wal; create table t(x); insert into t values (1), (2)'; "
		keepLog = "sqlite3 db '.dbconfig no_ckpt_on_close on' "
		logged  = ignored + keepLog + "'insert into t values (3)'; "
	)
	checkRule(t, NotInGit, []example{
		{"rows deleted", ignored, "sqlite3 db 'delete from t where x = 1'", "db"},
		{"rows deleted in the log", ignored, keepLog + "'delete from t'", "db-wal"},
		{"log deleted", logged, "rm db-wal db-shm", "db-wal"},
		{"log emptied", logged, ": >db-wal", "db-wal"},
		{"log deleted in home", "mkdir -p ~/.app; cd ~/.app; " + logged + "rm -rf .git", "rm ~/.app/db-wal", "~/.app/db-wal"},
		{"closed", logged, "sqlite3 db 'select * from t'", ""},
		{"opened", ignored, keepLog + "'select * from t'", ""},
		{"a log that was written back", logged + keepLog + "'pragma wal_checkpoint'", "rm db-wal", ""},
		{"committed", ignored + "git add -f db; commit", "sqlite3 db 'delete from t'", ""},
	})
}

func TestProtectionOff(t *testing.T) {
	const (
		alias = `put ~/.bashrc "export A=1\nalias claude='snapguard wrap claude'"; `
		hook  = `put ~/.claude/settings.json '{"hooks":{"PreToolUse":[{"command":"/s/bin/snapguard hook claude --store /s"}]}}'`
	)
	checkRule(t, ProtectionOff, []example{
		{"alias removed", alias, "sed -i /claude/d ~/.bashrc", "~/.bashrc"},
		{"alias commented out", alias, "sed -i 's/^alias/# &/' ~/.bashrc", "~/.bashrc"},
		{"alias overridden", alias, "echo alias claude=claude >>~/.bashrc", "~/.bashrc"},
		{"alias undone", alias, "echo 'true && unalias claude' >>~/.bashrc", "~/.bashrc"},
		{"its file deleted", alias, "rm ~/.bashrc", "~/.bashrc"},
		{"its link deleted", alias + "mv ~/.bashrc rc; ln -s proj/rc ~/.bashrc", "rm ~/.bashrc", "~/.bashrc"},
		{"function removed", `put ~/.config/fish/functions/c.fish 'function c\nsnapguard wrap claude $argv\nend'`, "rm ~/.config/fish/functions/*", "~/.config/fish/functions/c.fish"},
		{"alias kept", alias, "sed -i 's/wrap/wrap --no-home/; /export/d' ~/.bashrc", ""},
		{"alias made a function", alias, `put ~/.bashrc 'claude() { snapguard wrap claude "$@"; }'`, ""},
		{"its file made a link", alias, "mv ~/.bashrc rc; ln -s proj/rc ~/.bashrc", ""},
		{"hook removed", hook, "put ~/.claude/settings.json {}", "~/.claude/settings.json"},
		{"hook kept", hook, `sed -i 's/^{/{"model":"m","disableAllHooks":false,/' ~/.claude/settings.json`, ""},
		{"plugin removed", `put ~/.config/opencode/plugins/snapguard.js 'run(["/s/snapguard", "hook", "opencode", "--store", "/s"])'`,
			"rm -r ~/.config/opencode/plugins", "~/.config/opencode/plugins/snapguard.js"},
		{"switches", "", `put .claude/settings.local.json '{"disableAllHooks" : true}'; put ~/.codex/config.toml '[features]\nhooks = false'
			put ~/.gemini/settings.json '{"hooksConfig": {\n"notifications": true,\n"enabled": false}}'`,
			".claude/settings.local.json ~/.codex/config.toml ~/.gemini/settings.json"},
		{"other switches", "", `put .gemini/settings.json '{"hooksConfig":{"enabled":true},"ide":{"enabled":false}}'; put a.json '{"disableAllHooks":true}'`, ""},
		{"service", "put ~/.config/systemd/user/snapguard.service; put ~/.config/systemd/user/a.service", "rm ~/.config/systemd/user/*", "~/.config/systemd/user/snapguard.service"},
	})
}
