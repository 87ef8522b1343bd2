// Package vaultssh tests the vault behind a real sshd on loopback, with a forced
// command and an account of its own.
package vaultssh

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"sync"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestMain(m *testing.M) { world.MainPrivileged(m) }

// keeper is the id of the account that keeps the vault. Only sshd's own mount namespace
// has it in /etc/passwd.
const keeper = 64321

// A host is the other machine: a home, and an sshd that lets its owner in.
type host struct {
	t         *testing.T
	dir, home string
	address   string
}

func newHost(t *testing.T) *host {
	testenv.Need(t, os.Geteuid() == 0, "root, to be two users")
	testenv.NeedPrograms(t, "/usr/sbin/sshd", "ssh", "ssh-keygen", "unshare", "setpriv")
	h := &host{t: t, dir: testenv.Dir(t)}
	h.home = h.dir + "/home"
	h.asRoot(`chmod 755 .; mkdir -m 700 home; ssh-keygen -q -t ed25519 -N '' -f home/host_key
		{ cat /etc/passwd; echo "keeper:x:$KEEPER:$KEEPER::$PWD/home:/bin/sh"; } >passwd
		printf '%s\n' "HostKey $PWD/home/host_key" "AuthorizedKeysFile $PWD/home/authorized_keys" 'StrictModes no' 'LogLevel ERROR' >sshd_config
		chown -R "$KEEPER" home`)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Must(t, err)
	h.address = "ssh://keeper@" + listener.Addr().String()
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			serving.Go(func() { h.runSSHD(conn.(*net.TCPConn)) })
		}
	})
	t.Cleanup(func() {
		listener.Close()
		serving.Wait()
	})
	return h
}

// runSSHD hands a connection to sshd as inetd does, so that no other test can take the port first.
func (h *host) runSSHD(conn *net.TCPConn) {
	socket, err := conn.File()
	conn.Close()
	if err != nil {
		h.t.Error(err)
		return
	}
	defer socket.Close()
	cmd := h.command(`exec unshare --mount sh -ec 'mount --bind passwd /etc/passwd
		exec setpriv --reuid "$KEEPER" --regid "$KEEPER" --clear-groups /usr/sbin/sshd -i -e -f sshd_config'`)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = socket, socket, h.t.Output()
	_ = cmd.Run() // It ends with status 255 when the client goes.
}

func (h *host) command(script string, args ...string) *exec.Cmd {
	cmd := exec.Command("sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Dir, cmd.Env = h.dir, []string{"PATH=/usr/bin:/bin", fmt.Sprint("KEEPER=", keeper)}
	return cmd
}

func (h *host) asRoot(script string, args ...string) {
	h.t.Helper()
	if out, err := h.command(script, args...).CombinedOutput(); err != nil {
		h.t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// admit makes a key in the client's home, and lets it in with these options.
func (h *host) admit(w *world.World, options string) {
	h.t.Helper()
	// ssh looks for ~/.ssh by the account, not by HOME.
	key := w.In(w.Top).Sh(`mkdir -p -m 700 ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/key; cat ~/.ssh/key.pub
		printf '%s\n' "IdentityFile $HOME/.ssh/key" "UserKnownHostsFile $HOME/.ssh/known_hosts" 'StrictHostKeyChecking accept-new' 'LogLevel ERROR' >~/.ssh/config
		printf '#!/bin/sh\nexec /usr/bin/ssh -F "$HOME/.ssh/config" "$@"\n' >bin/ssh; chmod +x bin/ssh`)
	h.asRoot(`echo "$1 $2" >home/authorized_keys`, options, key)
}

func forcedCommand() string {
	return `restrict,command="GORACE=atexit_sleep_ms=0 ` + world.Binary() + ` vault serve --dir vault --stdio"`
}

func TestAllComesBackAfterTheClientIsWipedAsRoot(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	w := world.New(t).With("SNAPGUARD_VAULT=" + h.address)
	w.Configure("[vault]\nwait = \"3m\"\n")
	h.admit(w, forcedCommand())
	w.Sh(`mkdir src ~/docs; head -c 3000000 /dev/urandom >src/data; echo key >.env; ln -s src link; echo thesis >~/docs/thesis; chmod 600 .env`)
	workspace, documents := w.Tree(), treecmp.Read(t, w.Path("~/docs"))

	// The agent has the key too, and whatever it asks for gets the vault's protocol.
	session := w.Wrap(`echo "$SNAPGUARD_SESSION"; rm -r src ~/docs
		ssh "$SNAPGUARD_VAULT" 'rm -rf vault' </dev/null >/dev/null; ! rm -rf ` + h.home + `/vault 2>/dev/null`).Stdout
	session = session[:len(session)-1]
	testenv.Eventually(t, "the session's helper to end", func() bool { return w.Try("purge", "--yes").Code == 0 })
	testenv.Must(t, os.RemoveAll(w.Home))

	w = w.In(w.Top)
	h.admit(w, forcedCommand())
	w.Run("vault", "pull")
	w.Run("restore", "--yes", "--missing", session, w.Home)
	w.Check(workspace)
	treecmp.Check(t, documents, w.Path("~/docs"))
	w.Run("verify")
}

func TestKeyWithoutAForcedCommandIsNoVault(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	w := world.New(t).With("SNAPGUARD_VAULT=" + h.address)
	h.admit(w, `restrict,command="PATH=`+w.Top+`/bin:$PATH; eval $SSH_ORIGINAL_COMMAND"`)
	h.asRoot(`chmod 755 "$1" "$1/bin"`, w.Top)
	w.Snapshot()
	w.Try("vault", "push").Exits(1).Says("forced command")
	w.Doctor().Want(w, "vault", "problem")
}
