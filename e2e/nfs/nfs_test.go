//go:build vm

// Package nfs runs the main job with home, and so the store, on NFS. It starts the
// kernel's server and changes its exports, so it is only for a virtual machine.
package nfs

import (
	"os"
	"os/exec"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestMain(m *testing.M) { world.MainPrivileged(m) }

func asRoot(t *testing.T, script string, args ...string) {
	t.Helper()
	cmd := exec.Command("bash", append([]string{"-exc", script, "bash"}, args...)...)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
}

// The server speaks only NFS 4, which needs no rpcbind or lockd, and only on
// loopback. Without the short grace period it would grant no lock for 90 seconds.
const startServer = `
	modprobe -a nfsd nfsv4 || grep -qw nfsd /proc/filesystems
	ip link set lo up || true
	mountpoint -q /proc/fs/nfsd || mount -t nfsd nfsd /proc/fs/nfsd
	mkdir -p /var/lib/nfs/v4recovery; touch /var/lib/nfs/etab
	rpc.nfsd 0
	mount -t tmpfs -o mode=1777 export "$1"
	exportfs -i -o rw,fsid=0,no_subtree_check,insecure "127.0.0.1:$1"`

const mountExport = `
	rpc.nfsd --host 127.0.0.1 --no-nfs-version 3 --no-udp --grace-time 10 --lease-time 10 4
	echo Y >/proc/fs/nfsd/v4_end_grace || true
	timeout 120 mount -t nfs4 -o soft,retry=1 127.0.0.1:/ "$1"
	[ "$(stat -f -c %T "$1")" = nfs ]`

// worldOnNFS returns a world that lies wholly on a share of this machine's own.
func worldOnNFS(t *testing.T) *world.World {
	testenv.Need(t, os.Geteuid() == 0, "root, to serve and mount NFS")
	testenv.NeedPrograms(t, "rpc.nfsd", "rpc.mountd", "exportfs", "mount.nfs4")
	export, share := testenv.Dir(t), testenv.Dir(t)
	asRoot(t, startServer, export)
	t.Cleanup(func() {
		asRoot(t, `exportfs -u "127.0.0.1:$1"; rpc.nfsd 0; exportfs -f; umount -l "$1"`, export)
	})
	// The kernel asks mountd what is exported.
	mountd := exec.Command("rpc.mountd", "--foreground", "--no-nfs-version", "3")
	mountd.Stderr = os.Stderr
	testenv.Must(t, mountd.Start())
	t.Cleanup(func() {
		_ = mountd.Process.Kill() // It may have ended by itself.
		_ = mountd.Wait()
	})
	asRoot(t, mountExport, share)
	t.Cleanup(func() { asRoot(t, `umount -l "$1"`, share) })
	return world.NewAt(t, share)
}

func TestHomeOnNFS(t *testing.T) {
	w := worldOnNFS(t)
	w.Sh(`mkdir src; echo code >src/main; ln src/main twin; ln -s src link; echo secret >.env; echo mine >~/.bashrc
		head -c 3000000 /dev/urandom >large`)
	want := w.Tree()

	w.Wrap(`rm -r .env src large ~/.bashrc; echo new >added; snapguard status >~/status`).Says(".env")
	if diff := w.Diff(); len(diff.Changes) < 6 {
		t.Errorf("the diff has only %+v", diff.Changes)
	}
	w.Run("show", "start", ".env").Says("secret")
	w.Undo("--all")
	treecmp.Equal(t, want.WithoutDirTimes(), w.Tree().WithoutDirTimes())
	if got := w.Read("~/.bashrc"); got != "mine\n" {
		t.Errorf("~/.bashrc holds %q", got)
	}

	w.Sh(`rm -r src; echo stray >stray`)
	w.Restore("start")
	w.Check(want)
	w.Run("prune", "--yes")
	w.Run("verify")
}
