//go:build vm

// Package service tests the units under a real systemd. It adds users and
// services to the machine, so it runs only in the guest of `make test-vm`.
package service

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
)

// An account is a new user, with snapguard in ~/bin and a workspace in ~/proj.
type account struct {
	*testing.T
	name, uid string
}

func newAccount(t *testing.T, name string) account {
	host, _ := os.Hostname()
	testenv.Need(t, host == "guest" && os.Geteuid() == 0, "root, in the guest of make test-vm")
	a := account{T: t, name: name}
	a.uid = a.root(`useradd --create-home "$NAME"; id -u "$NAME"`)
	a.sh(`mkdir -p ~/bin ~/proj ~/.config/snapguard; cp "$BINARY" ~/bin/snapguard; touch ~/proj/f{1..30}
		printf '[schedule]\nworkspace = "@every 2s"\nhome = "@every 5s"\n[home]\nmax_file_size = "1MB"\n' >~/.config/snapguard/config.toml`)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(a.root(`journalctl --no-pager -n 80`))
		}
	})
	return a
}

func (a account) try(asUser bool, script string) (string, error) {
	home := "/home/" + a.name
	words := []string{"bash", "-ec", script}
	env := []string{"NAME=" + a.name, "BINARY=" + os.Getenv("SNAPGUARD_TEST_BINARY"), "PATH=/usr/sbin:/usr/bin"}
	if asUser {
		words = append([]string{"setpriv", "--reuid", a.name, "--regid", a.name, "--init-groups"}, words...)
		env = append(env, "HOME="+home, "PATH="+home+"/bin:/usr/bin", "XDG_RUNTIME_DIR=/run/user/"+a.uid)
	}
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir, cmd.Env = "/", env
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func (a account) run(asUser bool, script string, says []string) string {
	a.Helper()
	out, err := a.try(asUser, script)
	for _, text := range says {
		if !strings.Contains(out, text) {
			a.Errorf("%s does not say %q:\n%s", script, text, out)
		}
	}
	if err != nil {
		a.Fatalf("%s: %v\n%s", script, err, out)
	}
	a.Logf("$ %s\n%s", script, out)
	return out
}

// sh runs a script as the user, and root as root. It must succeed, and say each text.
func (a account) sh(script string, says ...string) string {
	a.Helper()
	return a.run(true, script, says)
}
func (a account) root(script string, says ...string) string {
	a.Helper()
	return a.run(false, script, says)
}

// await runs a script as root until it succeeds, and returns its output.
func (a account) await(script string) (out string) {
	a.Helper()
	testenv.Eventually(a, script, func() bool {
		var err error
		out, err = a.try(false, "sleep 1; "+script)
		return err == nil
	})
	return out
}

// awaitLog returns the last line of the daemon's log that matches a pattern.
func (a account) awaitLog(pattern string) string {
	a.Helper()
	return a.await(`set -o pipefail; journalctl -o cat _UID=` + a.uid + ` _COMM=snapguard | grep -E '` + pattern + `' | tail -1`)
}

func TestUserUnit(t *testing.T) {
	a := newAccount(t, "ann")
	a.root(`systemctl start user@` + a.uid)
	a.sh(`snapguard service install`, "loginctl enable-linger", "sealed/store/bin/snapguard")
	a.sh(`systemctl --user is-active snapguard; systemctl --user is-enabled snapguard`)
	if out := a.sh(`systemd-analyze --user verify --recursive-errors=no ~/.config/systemd/user/snapguard.service`); out != "" {
		t.Errorf("systemd-analyze verify: %s", out)
	}

	a.sh(`cd ~/proj; snapguard snapshot; echo precious >work`)
	a.awaitLog(`msg=snapshot .*root=/home/ann/proj `)
	a.sh(`busctl --user monitor >$XDG_RUNTIME_DIR/bus.log 2>&1 & until grep -q Monitoring $XDG_RUNTIME_DIR/bus.log; do sleep 1; done`)
	a.sh(`cd ~/proj; when=$(date +%FT%T.%N%:z); rm -r ./*; echo "$when" >~/when`)
	a.awaitLog(`mass deletion" root=/home/ann/proj `)
	a.await(`grep -q 'snapguard restore' /run/user/` + a.uid + `/bus.log`)
	a.sh(`cd ~/proj; snapguard restore --yes "$(cat ~/when)"; cat work; ls f30`, "precious")

	// The binary, the configuration and the unit's file go; the service must come back all the same.
	a.sh(`touch ~/note{1..100}; snapguard snapshot ~ >/dev/null`)
	pid := a.sh(`rm -rf ~ 2>/dev/null || true; systemctl --user show -P MainPID snapguard`)
	a.sh(`kill -9 ` + pid)
	a.awaitLog(`store.s copy is used`)
	_, command, _ := strings.Cut(a.awaitLog(`mass deletion" root=/home/ann `), `restore="`)
	a.sh(strings.TrimSuffix(command, `"`)+` --yes || [ $? = 3 ]; cat ~/proj/work; cp "$BINARY" ~/bin/snapguard`, "precious")
	a.sh(`systemctl --user show -p NRestarts -p ActiveState snapguard`, "NRestarts=1", "ActiveState=active")

	a.sh(`systemctl --user reload snapguard`)
	a.awaitLog(`configuration reloaded`)
	a.sh(`snapguard service uninstall; snapguard service uninstall`, "stopped and removed", "not installed")
	a.sh(`! systemctl --user is-active snapguard && [ -z "$(find ~/.config/systemd -name 'snapguard*')" ]`)
	a.awaitLog(`msg=stopped`)
	a.root(`systemctl stop user@` + a.uid)
}

func TestSystemUnit(t *testing.T) {
	a := newAccount(t, "bob-b")
	a.root(`mkdir /etc/systemd/system/snapguard@.service.d
		printf '[Service]\nWatchdogSec=15\n' >/etc/systemd/system/snapguard@.service.d/quick.conf
		"$BINARY" service install --system "$NAME" --listen ''`, "snapguard@bob-b.service", "/usr/local/lib/snapguard/snapguard")
	if out := a.root(`systemd-analyze verify --recursive-errors=no snapguard@$NAME.service`); out != "" {
		t.Errorf("systemd-analyze verify: %s", out)
	}
	a.awaitLog(`msg=snapshot .*root=/home/bob-b `)
	a.root(`systemctl is-enabled snapguard@$NAME; kill -STOP "$(systemctl show -P MainPID snapguard@$NAME)"`)
	a.await(`journalctl -u snapguard@$NAME | grep -q 'Watchdog timeout' && [ "$(systemctl show -P NRestarts snapguard@$NAME)" -gt 0 ] && systemctl is-active snapguard@$NAME`)
	terminated := a.root(`systemctl show -P MainPID snapguard@$NAME`)
	a.root(`kill -TERM ` + terminated)
	a.await(`[ "$(systemctl show -P MainPID snapguard@$NAME)" != ` + terminated + ` ] && systemctl is-active snapguard@$NAME`)
	a.root(`"$BINARY" service uninstall --system "$NAME"; ! systemctl is-active snapguard@$NAME && [ -z "$(find /etc/systemd/system -name "*$NAME*")" ]`)
}
