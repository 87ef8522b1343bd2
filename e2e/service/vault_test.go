//go:build vm

package service

import (
	"strings"
	"testing"
)

func TestVaultOutlivesAnAgentWithTheUsersRights(t *testing.T) {
	a := newAccount(t, "cat")
	const program = "/usr/local/lib/snapguard/snapguard"
	dir, unit := "/var/lib/snapguard-vault/"+a.uid, "snapguard-vault@"+a.uid
	a.sh(`snapguard vault install || [ $? = 2 ]`, "sudo")
	a.root(`SUDO_USER=$NAME "$BINARY" vault install --hold 2d`, dir, program)
	if out := a.root(`systemd-analyze verify --recursive-errors=no ` + unit + `.service ` + unit + `.socket`); out != "" {
		t.Errorf("systemd-analyze verify: %s", out)
	}

	a.sh(`printf '[vault]\nwait = "5m"\n' >~/.config/snapguard/config.toml; echo precious >~/proj/work; echo thesis >~/thesis`)
	const describe = `cd ~; stat -c '%n %a %y' proj/* thesis; cat proj/work thesis`
	before := a.sh(describe)
	// The agent waits, so that it can be killed with all else that the user runs.
	a.sh(`cd ~/proj; snapguard wrap sh -c 'echo "$SNAPGUARD_SESSION" >/tmp/session; exec sleep 1000' >/tmp/wrap.log 2>&1 &`)
	session := a.await(`grep . /tmp/session`)
	a.sh(`cd ~/proj; snapguard vault status; snapguard doctor`, "holds 1 snapshot", "the vault")

	pid := a.root(`systemctl show -P MainPID ` + unit)
	a.root(`cat /proc/`+pid+`/status; stat -c %U /proc/`+pid, "CapBnd:\t0000000000000000", "snapguard-vault-"+a.uid)
	a.root(`[ "$(readlink /proc/` + pid + `/ns/net)" != "$(readlink /proc/1/ns/net)" ] && [ ! -e /proc/` + pid + `/root/home/$NAME ]`)
	a.root(`setpriv --reuid tester --regid tester --init-groups env HOME=/home/tester `+program+
		` vault status --vault unix:/run/snapguard-vault/`+a.uid+`.sock || [ $? = 1 ]`, "refuses this user")

	a.root(`pkill -KILL -u "$NAME"; while pgrep -u "$NAME"; do sleep 1; done`)
	a.sh(`cd ~/proj; snapguard delete --yes ` + session + `; snapguard purge --yes
		for attempt in "snapguard vault drop --yes --dir ` + dir + ` ` + session + `" "rm -r ` + dir + `" "kill ` + pid + `" \
			"rm /run/snapguard-vault/` + a.uid + `.sock" "chmod 0 /run/snapguard-vault/` + a.uid + `.sock" "touch ` + program + `"; do
			if $attempt; then exit 1; fi
		done
		chmod -R u+rwx ~; find ~ -mindepth 1 -delete`)

	a.root(`kill -KILL ` + pid)
	a.sh(program + ` vault pull; ` + program + ` restore --yes ` + session + ` ~ || [ $? = 3 ]; cp "$BINARY" ~/bin/snapguard`)
	if after := a.sh(describe); after != before {
		t.Errorf("home was\n%s\nand came back as\n%s", before, after)
	}

	a.root(`"$BINARY" vault uninstall "$NAME"; "$BINARY" vault uninstall "$NAME"`, "is stopped", "nothing was changed")
	if left := a.root(`find /etc/systemd/system /run/snapguard-vault -name "*` + a.uid + `*"; ls ` + dir); strings.Contains(left, a.uid) || left == "" {
		t.Errorf("the units must go and the data stay, but there is: %q", left)
	}
}
