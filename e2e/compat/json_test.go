package compat

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

// A scene is a world in which the shape of each command's JSON is noted.
type scene struct {
	*world.World
	today facts
}

// note runs a command line in a shell, with --json. Its status is checked elsewhere.
func (s scene) note(line string) world.Result {
	s.T.Helper()
	result := s.TrySh("snapguard --json " + line)
	s.noteOutput(strings.Fields(line)[0], result.Stdout)
	return result
}

// noteVault is note for a command of the vault's, each of which has a shape of its own.
func (s scene) noteVault(line string) {
	s.T.Helper()
	s.noteOutput("vault "+strings.Fields(line)[0], s.TrySh("snapguard --json vault "+line).Stdout)
}

func (s scene) noteOutput(command, output string) {
	s.T.Helper()
	if strings.HasPrefix(output, `{"error"`) {
		s.T.Fatalf("%s failed: %s", command, output)
	}
	testenv.Must(s.T, s.today.addJSON(command, output))
}

// Each scene has a golden file of its own, and brings about the fields and
// codes that appear only at times.
func TestJSON(t *testing.T) {
	t.Parallel()
	scenes := map[string]func(scene){
		"session": sessionScene, "steps": stepsScene, "gaps": gapsScene, "risks": risksScene, "odd-names": oddNamesScene,
		"marks": marksScene, "upkeep": upkeepScene, "damage": damageScene, "set-up": setUpScene,
	}
	for name, play := range scenes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := scene{newWorld(t), facts{}}
			play(s)
			checkGolden(t, "json-"+name+".txt", s.today)
		})
	}
}

func sessionScene(s scene) {
	testenv.NeedPrograms(s.T, "pgrep")
	s.Configure(`roots = ["` + s.Top + `/tmp"]`)
	s.Sh(`echo one | tee edited deleted mode retyped ~/note; echo moved >old; mkdir dir; ln -s edited link`)
	s.note("snapshot -m first")
	s.Wrap(`echo two >edited; rm deleted retyped link; mkdir retyped; chmod 600 mode; mv old new; mkfifo fifo; rmdir dir
		snapguard --json list >"$HOME/../list"; snapguard --json status >"$HOME/../status"`)
	s.noteOutput("list", s.Read(s.Top+"/list"))
	s.noteOutput("status", s.Read(s.Top+"/status"))
	for _, line := range []string{
		"diff", "diff --stat", "diff @first", "log edited", "log -p edited", "blame edited", "blame deleted", "log deleted", "log mode", "log retyped", "show @first edited",
		"show @first link", "undo --dry-run", "undo --yes", "restore end --dry-run", "restore end --yes", "pin @first", "list", "status",
	} {
		s.note(line)
	}
	s.Sh(`echo three >edited; echo one >.env; head -c 3000 /dev/zero | tr '\0' o >long; mkdir many; for i in {1..30}; do echo $i >many/$i; done`)
	for _, line := range []string{"ls @first", "snapshot", "find", "grep o", "du"} {
		s.note(line)
	}
	s.Sh(`echo four >edited`)
	s.note("bisect -- test -e deleted")
	s.note("log edited")
	s.Wrap(`kill -KILL $(pgrep --parent $PPID --full 'wrap-[h]elper')`) // It leaves the session unfinished.
	s.note("list")
}

// agent is a script's way to speak through the hook as Claude Code does.
const agent = `
event() {
	printf '{"hook_event_name":"%s","session_id":"1","cwd":"%s","prompt":"%s","tool_name":"Bash","tool_use_id":"%s","tool_input":{"command":"%s"}}' \
		"$1" "$PWD" "$2" "$2" "$2" | snapguard hook claude --deadline 2m
}
call() { event PreToolUse "$1"; eval "$1"; event PostToolUse "$1"; }
`

func stepsScene(s scene) {
	s.Wrap(agent + `event UserPromptSubmit tidy; call 'echo 1 >a'; call 'echo 2 >a'; call 'echo 3 >a'; call 'echo 4 >a'
		store=~/.local/share/snapguard/sealed/store
		chmod 400 $store/catalog.?; chmod 500 $store; call 'echo missed >b'
		chmod 700 $store; chmod 600 $store/catalog.?; call 'echo 5 >b'`)
	list := world.Decode[struct {
		Sessions []struct{ Steps []struct{ ID string } }
	}](s.note("list"))
	steps := list.Sessions[0].Steps
	s.note("log a")
	s.note("log b")
	s.note("diff --step " + steps[0].ID)
	s.note("undo --dry-run " + steps[0].ID)
	s.note("delete --yes " + steps[1].ID) // The step before takes it in.
	s.note("list")
	s.note("log a")
}

// marksScene has work that was undone, changes by others, and an empty session.
func marksScene(s scene) {
	s.Sh(`mkdir ~/other; echo old | tee a b ~/note`)
	s.Wrap(`echo new | tee a b ~/note`)
	s.Wrap(`true`)
	earlier := s.List().Sessions[0].ID
	s.note("diff")
	for _, named := range []string{"-- a", ""} {
		s.Wrap(`snapguard undo --yes ` + earlier + " " + named + `; cd ~/other; snapguard wrap --no-home touch theirs$RANDOM`)
		for _, line := range []string{"diff", "diff " + earlier, "list", "log a"} {
			s.note(line)
		}
	}
	s.Wrap(`echo '{"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"git push -f"}}' | snapguard hook claude`)
	s.note("list")
	s.note("undo --dry-run")
}

func gapsScene(s scene) {
	s.Configure("exclude = ['*.iso']\nhome.max_file_size = 1000\n")
	s.Sh(`echo old | tee a.iso closed log conflict; mkdir -p fixed ~/.cache; echo old >fixed/file; head -c 2000 /dev/zero >~/large`)
	s.Run("snapshot", "-m", "open")
	s.Sh(`chmod 0 closed`)
	s.note("snapshot . ~")
	s.Wrap(`touch ~/large; rm ~/large conflict; echo new >log`)
	s.Sh(`echo later >conflict; head -c 2000 /dev/zero >~/larger`)
	s.note("diff")
	s.note("log closed")
	s.note("undo --dry-run")
	s.noteOutput("restore", s.TrySh(`exec 3>>log; snapguard --json restore --yes @open 3>&-`).Stdout)
	s.Try("snapshot", ".", s.Home).Exits(0)
	s.note("list")
	s.note("status")
}

func risksScene(s scene) {
	testenv.NeedPrograms(s.T, "git")
	s.Sh(`git init -q -b main; mkdir many ~/.ssh; for i in {1..60}; do echo $i >many/$i; done; seq 5000 >long
		git add -A; git commit -qm one; git commit -qm two --allow-empty; echo KEY=1 >.env; echo draft >draft
		git worktree add -q ../linked -b linked HEAD~`)
	s.Wrap(`rm -r many .env draft; : >long; git reset -q --soft HEAD~; echo key >~/.ssh/authorized_keys
		echo true | install /dev/stdin .git/hooks/pre-commit; mkdir -p ~/.local/bin; echo true | install /dev/stdin ~/.local/bin/git`)
	s.note("diff")
	s.note("status")
	s.note("snapshot ../linked")
}

// oddNamesScene has paths that are not UTF-8, which get a second field.
func oddNamesScene(s scene) {
	s.World = s.With("SNAPGUARD_STORE=" + s.Top + "/store\xff")
	s.Configure("exclude = ['*.iso']\n")
	s.Sh(`mkdir $'../work\xff'`)
	s.World = s.In("../work\xff")
	s.Sh(`echo moved >$'old\xff'; touch $'\xff.iso'; seq 300000 >$'large\xff'`)
	s.note("snapshot")
	s.Wrap(`mv $'old\xff' $'new\xff'`)
	for _, line := range []string{
		"diff", "list", "status", `log $'old\xff'`, `show start $'old\xff'`, "undo --dry-run", "restore start --dry-run", "purge --dry-run",
		"ls start", "find", "grep moved", "du",
	} {
		s.note(line)
	}
}

func upkeepScene(s scene) {
	s.note("status")
	s.Sh(`echo 1 >a; snapguard snapshot -m first; echo 2 >a; snapguard snapshot -m second; echo 3 >a; snapguard snapshot -m third`)
	s.Wrap(`echo 4 >a`)
	s.Wrap(`echo 5 >a`)
	for _, line := range []string{"pin @first start", "unpin @first start", "delete --dry-run @third", "delete --yes @third", "verify"} {
		s.note(line)
	}
	s.Sh(`echo forget-this-text | tee key >copy; snapguard snapshot -m forget-this-text`)
	for _, line := range []string{"forget --dry-run key", "forget --yes key", "forget --text --yes <copy"} {
		s.note(line)
	}
	vault := s.Top + "/vault"
	s.noteVault("push --vault " + vault)
	s.Sh(`snapguard delete --yes @second; echo 6 >a; snapguard snapshot -m unsent`)
	for _, line := range []string{"status --vault " + vault, "pull --vault " + vault, "forget --yes a --dir " + vault} {
		s.noteVault(line)
	}
	s.noteVault("drop --yes --dir " + vault + " " + s.List().Snapshots[0].ID)
	s.Configure("[keep]\nall = 0\nhourly = 0\ndaily = 0\nweekly = 0\nsessions = 0\n")
	s.note("prune --dry-run")
	s.note("prune --yes")
	s.Sh(`touch {1..30}; snapguard snapshot; rm {1..30}; snapguard snapshot`)
	s.note("status")
	s.World = s.In("~")
	s.Sh(`rm -r proj; mkdir copy`)
	for _, line := range []string{"status", "moved --dry-run proj copy", "moved --yes proj copy", "purge --dry-run", "purge --yes"} {
		s.note(line)
	}
}

// rot damages the middle of the largest pack, where the data of "large" is.
const rot = `echo rotten | dd of="$(ls -S ~/.local/share/snapguard/sealed/store/packs/* | head -1)" bs=1 seek=500000 conv=notrunc`

func damageScene(s scene) {
	s.Sh(`head -c 1000000 /dev/urandom >large; for i in {1..120}; do cp large copy$i; done
		snapguard snapshot -m first; snapguard wrap --no-home true; rm large; ` + rot)
	s.note("grep word")
	s.note("restore --yes --force @first")
	s.Sh(`cd "$1"; chmod 700 sealed; : >sealed/store/catalog.a; : >sealed/store/format`, s.Store)
	s.note("verify")
	s.note("status")
}

func setUpScene(s scene) {
	for _, line := range []string{"hooks install claude --dry-run", "hooks install claude --yes", "version"} {
		s.note(line)
	}
	s.Sh(`snapguard snapshot; chmod 700 "$1"/sealed`, s.Store) // An open seal brings advice.
	s.note("doctor")
	s.Write("full", `store.min_free = "1000TiB"`)
	s.note("doctor --config full")
	s.note("hooks uninstall claude --yes")

	// Only the output matters here. e2e/service runs the units under systemd.
	s.Sh(`ln -s /bin/true "$1"/bin/systemctl`, s.Top)
	s.note("service install")
	s.note("service uninstall")
	s.Sh(`mkdir -p ~/.claude`)
	s.note("setup --dry-run")
	s.note("setup --yes")
	s.note("purge --dry-run")
	s.note("setup --remove --yes")

	// These depend on how the binary was built, and on the machine's limits.
	varying := []string{"version .commit", "doctor .findings[].check=inotify", "setup .doctor.findings[].check=inotify"}
	maps.DeleteFunc(s.today, func(name, _ string) bool { return slices.Contains(varying, name) })
}
