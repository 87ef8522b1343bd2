package compat

import (
	"bufio"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

// Each ending is a script whose last command ends in a way that was promised. It
// starts in a workspace that has a snapshot @first, since which "file" has changed.
var endings = []struct{ name, script string }{
	{"snapshot", `snapguard snapshot`},
	{"snapshot with a new gap", `chmod 0 file; snapguard snapshot`},
	{"diff with changes", `snapguard diff @first`},
	{"diff -p with a file left out", `yes | head -c 17M >large; snapguard diff -p @first`},
	{"restore", `snapguard restore --yes @first`},
	{"restore with a file in use", `exec 3>>file; snapguard restore --yes @first 3>&-`},
	{"undo", `snapguard wrap --no-home rm file; snapguard undo --yes`},
	{"undo with a conflict", `snapguard wrap --no-home rm file; echo later >file; snapguard undo --yes`},
	{"verify", `snapguard verify`},
	{"verify with data lost", `head -c 1000000 /dev/urandom >large; snapguard snapshot; ` + rot + `; snapguard verify`},
	{"doctor with a problem", `echo 'store.min_free = "1000TiB"' >full; snapguard --config full doctor`},
	{"hook with bad input", `echo nonsense | snapguard hook no-such-agent --no-such-flag`},
	{"wrap of a command that exits 42", `snapguard wrap --no-home sh -c 'exit 42'`},
	{"wrap of a command that is killed", `snapguard wrap --no-home sh -c 'kill -TERM $$'`},
	{"wrap that cannot take its snapshot", `snapguard wrap --store "$PWD/file/store" true`},
	{"wrap of a file that cannot be run", `snapguard wrap --no-home ./file`},
	{"wrap of a command that is not found", `snapguard wrap --no-home no-such-command`},
	{"wrap sets SNAPGUARD_SESSION", `snapguard wrap --no-home printenv SNAPGUARD_SESSION`},

	{"unknown command", `snapguard --json no-such-command`},
	{"unknown flag", `snapguard --json list --no-such-flag`},
	{"question with no terminal", `snapguard --json restore @first`},
	{"faulty SNAPGUARD_CONFIG", `echo 'no_such_key = 1' >bad; SNAPGUARD_CONFIG=$PWD/bad snapguard --json snapshot`},
	{"unknown label", `snapguard --json restore --yes @no-such-label`},
	{"prefix of two ids", `for i in {1..40}; do
			twice=$(snapguard --json list | grep -o '"id":".' | sort | uniq -d | head -1)
			if [ -n "$twice" ]; then break; fi
			snapguard snapshot
		done
		snapguard --json pin "${twice: -1}"`},
	{"path outside the snapshot", `snapguard --json show @first ~/elsewhere`},
	{"store as the workspace", `snapguard --json snapshot ~/.local/share/snapguard`},
	{"SNAPGUARD_STORE below a file", `SNAPGUARD_STORE=$PWD/file/store snapguard --json snapshot`},
	{"store of a later format", `cd ~/.local/share/snapguard/sealed/store; rm -f format; echo 'snapguard store format 999' >format
		cd ~/proj; snapguard --json list`},
	{"SNAPGUARD_BACKEND that cannot work", `SNAPGUARD_BACKEND=zfs snapguard --json snapshot`},
	{"restore of damaged data", `head -c 1000000 /dev/urandom >large; snapguard snapshot -m large; rm large; ` + rot + `
		snapguard --json restore --yes @large`},
	{"no room", `echo 'store.min_free = "1000TiB"' >full; snapguard --json --config full snapshot`},
	{"purge during a session", `snapguard wrap --no-home snapguard --json purge --yes`},
	{"forget during a session", `snapguard wrap --no-home snapguard --json forget --yes file`},
	{"delete of a pin", `snapguard pin @first; snapguard --json delete --yes @first`},
	{"service with no systemd", `ln -s /bin/false ~/../bin/systemctl; snapguard --json service install`},
}

func TestExitStatusesAndErrorCodes(t *testing.T) {
	t.Parallel()
	today := facts{}
	for _, ending := range endings {
		noteEnding(t, today, ending.name, changedWorld(t).TrySh(ending.script))
	}
	noteEnding(t, today, "question answered with no", decline(changedWorld(t)))
	noteEnding(t, today, "SIGTERM during a snapshot", interrupt(changedWorld(t)))
	checkGolden(t, "statuses.txt", today)
}

func changedWorld(t *testing.T) *world.World {
	w := newWorld(t)
	w.Sh(`echo old >file; snapguard snapshot -m first; echo new >file`)
	return w
}

func noteEnding(t *testing.T, today facts, name string, result world.Result) {
	today.add(name+": status", fmt.Sprint(result.Code))
	lines := strings.Split(strings.TrimSpace(result.Stdout), "\n")
	last := lines[len(lines)-1]
	var failure world.Failure
	err := json.Unmarshal([]byte(last), &failure)
	if err == nil && failure.Error.Reason != "" {
		today.add(name+": error code", failure.Error.Reason)
		testenv.Must(t, today.addJSON("any failure", last))
	}
}

// decline waits on a terminal for a restore's question, and answers no.
func decline(w *world.World) world.Result {
	keyboard, terminal, err := pty.Open()
	testenv.Must(w.T, err)
	defer keyboard.Close()
	cmd := w.Command("snapguard", "--json", "restore", "@first")
	cmd.Stdin, cmd.Stderr = terminal, terminal
	process := w.Start(cmd)
	testenv.Must(w.T, terminal.Close())

	screen := bufio.NewScanner(keyboard)
	screen.Split(bufio.ScanWords)
	for screen.Scan() {
		if strings.HasPrefix(screen.Text(), "[y/") {
			break
		}
	}
	_, err = keyboard.WriteString("n\n")
	testenv.Must(w.T, err)
	return process.Wait()
}

// interrupt sends SIGTERM to a snapshot that is reading a large file. The file has
// no holes, and the signal is sent while the process is stopped with the file open.
func interrupt(w *world.World) world.Result {
	return w.TrySh(`yes | head -c 200M >large
		snapguard --json snapshot &
		while kill -STOP $! && ! ls -l /proc/$!/fd | grep -q '/large$'; do
			kill -CONT $!
			sleep 0.005
		done
		kill -TERM $!; kill -CONT $!; wait $!`)
}
