package vault

import (
	"os"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestAllComesBackAfterTheAgentHasDoneItsWorst(t *testing.T) {
	l := served(t)
	treecmp.Populate(t, l.Work, 1, 60)
	l.Sh(`chmod -R u+rX .; head -c 3M /dev/urandom >large; truncate -s 1G sparse; ln src/a src/b; mkdir ~/Documents; echo thesis >~/Documents/t`)
	wantWork, wantHome := l.Tree(), treecmp.Read(t, l.Home+"/Documents")
	l.Try("wrap", "bash", "-c", `
		kill -KILL $(pgrep --parent $PPID --full 'wrap-[h]elper') $PPID
		unset SNAPGUARD_SESSION; echo junk >src/a; snapguard snapshot; snapguard vault push
		snapguard forget src ~/Documents --yes; snapguard moved . /elsewhere --yes
		for id in $(snapguard list --json | grep -o '"id":"[a-z]*"' | cut -d'"' -f4); do snapguard unpin $id; snapguard delete $id --yes; done
		snapguard prune --yes; snapguard vault push; snapguard purge --yes
		cd /; chmod -R u+rwx ~; rm -rf ~; touch "$TMPDIR/done"`)
	testenv.Eventually(t, "the agent's end", func() bool { return l.Exists(l.Top + "/tmp/done") })

	w := l.wipe()
	for _, args := range [][]string{{"undo", "--yes"}, {"diff"}, {"log", l.Path(".env")}, {"show", "start", l.Path(".env")}} {
		w.Try(args...).Exits(1).Says("snapguard vault pull").Omits("Take one")
	}
	w.Try("restore", "start", "--yes").Exits(1).Says("snapguard vault pull")
	w.Run("list").Says("has lost", "snapguard vault pull")
	w.Run("vault", "pull")
	w.Run("list").Omits("vault pull")
	w.Restore(l.status().Snapshots[0].ID, "--all")
	l.Check(wantWork)
	treecmp.Check(t, wantHome, l.Home+"/Documents")
	if got := l.Read("~/notes"); got != "notes\n" {
		t.Errorf("notes has %q", got)
	}
	w.Run("verify")
}

func TestHistoryMovesToAnotherHome(t *testing.T) {
	l := newLab(t)
	want := l.Tree()
	l.Wrap(`rm .env`)
	l.Snapshot("-m", "tidy")
	l.Run("pin", "@tidy")
	l.Run("vault", "push")
	before := l.List()

	other := l.wipe().With("HOME=" + l.Top + "/new")
	other.Sh(`mkdir -p ~/proj/src`)
	other.Run("vault", "pull").Says("snapguard moved " + l.Home + " ~")
	if after := other.List(); !reflect.DeepEqual(before, after) {
		t.Errorf("was %+v\nis  %+v", before, after)
	}
	other.Run("list", "--json").Says(`"pinned":true`)
	other.Run("moved", l.Home, l.Top+"/new", "--yes")
	other.In(l.Top + "/new/proj").Restore("start")
	treecmp.Check(t, want, l.Top+"/new/proj")
	other.Run("vault", "pull").Says("already has all")
	other.Run("vault", "push").Says("nothing to send")
}

func TestPullMendsAHalfDeletedStore(t *testing.T) {
	for name, harm := range map[string]string{
		"packs": `rm -r packs`, "catalog": `rm catalog.*`, "all but a pack": `find . -mindepth 1 -maxdepth 1 ! -name packs -exec rm -r {} +`,
		"flipped bit": `for p in packs/*; do printf XXXX | dd of=$p bs=1 seek=12 conv=notrunc status=none; done`,
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			l.World = l.With("SNAPGUARD_BACKEND=copy")
			want, id := l.Tree(), l.Snapshot().ID
			l.Run("vault", "push")
			l.Sh(`rm -r src .env; cd "$1/sealed/store"; `+harm, l.Store)
			l.Try("restore", id, "--yes").Exits(1).Says("snapguard vault pull")
			l.Run("vault", "pull")
			l.Restore(id)
			l.Check(want)
			l.Run("verify")
		})
	}
}

func TestWhatIsPulledIsNotPrunedAtOnce(t *testing.T) {
	l := newLab(t)
	old := l.Snapshot("-m", "old").ID
	l.Sh(`echo two >src/a`)
	l.Snapshot()
	l.Run("vault", "push")
	l.Configure("[keep]\nall = 0\nhourly = 0\ndaily = 0\nweekly = 0\nsessions = 0\n")
	l.Run("prune", "--yes", "--json").Says(old)
	l.Run("vault", "pull")
	l.Run("prune", "--yes", "--json").Omits(old)
	l.Run("show", "@old", "src/a").Says("one")
}

func TestForgetInTheStoreAndInTheVault(t *testing.T) {
	l := newLab(t)
	l.World = l.With("SNAPGUARD_BACKEND=copy")
	id := l.Snapshot().ID
	l.Run("vault", "push")
	until := l.status().find(id).Until.Format("2006-01-02 15:04")
	l.Run("forget", ".env", "--yes", "--json").Says("the vault keeps its copy", until, `"vault_until"`)
	l.Try("show", id, ".env").Exits(1)
	l.Run("vault", "pull").Says("forgotten. Those files are back")
	l.Run("show", id, ".env").Says("secret-of-the-project")

	inVault := func() bool { return l.TrySh(`grep -rq secret-of-the-project "$1"`, l.dir).Code == 0 }
	l.Run("vault", "forget", "--dir", l.dir, l.Path(".env"), "--dry-run")
	if !inVault() {
		t.Fatal("a dry run has forgotten it")
	}
	l.Run("vault", "forget", "--dir", l.dir, l.Path(".env"), "--yes")
	l.Run("vault", "push")
	if inVault() || len(l.status().Unsent) > 0 {
		t.Errorf("it is in the vault, or waits to be sent: %+v", l.status())
	}
	w := l.wipe()
	w.Run("vault", "pull")
	w.Run("show", id, l.Path("src/a")).Says("one")
	w.Try("show", id, l.Path(".env")).Exits(1)
}

func TestWhatTheOwnerDropsStaysDropped(t *testing.T) {
	l := served(t)
	l.Sh(`head -c 200K /dev/urandom >large`)
	first := l.Snapshot("-m", "first").ID
	l.Run("pin", first)
	l.Sh(`rm large`)
	second := l.Snapshot().ID
	l.Run("vault", "push")
	l.Try("vault", "drop", "--dir", l.dir, first).Exits(2).Says("--yes")
	l.Try("vault", "drop", "--dir", l.dir, first, "zzzzzz", "--yes").Exits(1).Says("no snapshot or session zzzzzz")
	l.Try("vault", "drop", "--dir", l.Store, first, "--yes").Exits(1).Says("ordinary store")
	l.Run("vault", "drop", "--dir", l.dir, first, "--yes")
	l.Run("vault", "push")
	if s := l.status(); len(s.Snapshots) != 1 || s.find(second) == nil || len(s.Unsent) > 0 || s.Used > 100<<10 {
		t.Errorf("got %+v", s)
	}
}

func TestALabelThatIsUsedAgainKeepsItsSnapshot(t *testing.T) {
	l := newLab(t)
	l.Snapshot("-m", "good")
	l.Run("vault", "push")
	l.Sh(`echo junk >src/a`)
	second := l.Snapshot("-m", "GOOD").ID
	l.Run("vault", "push").Says("@GOOD-" + second)
	w := l.wipe()
	w.Run("vault", "pull")
	w.Run("show", "@good", l.Path("src/a")).Says("one")
	w.Run("show", second, l.Path("src/a")).Says("junk")
}

func TestDamageInTheVaultIsReportedAndMended(t *testing.T) {
	l := newLab(t)
	l.World = l.With("SNAPGUARD_BACKEND=copy")
	id := l.Snapshot().ID
	l.Run("vault", "push")
	l.Sh(`sed -i s/secret-of/public-of/ "$1"/sealed/store/packs/*`, l.dir)
	l.Try("vault", "pull", "--store", l.Top+"/other").Exits(3).Says("NOT pulled whole", id)
	l.Run("show", id, "src/a", "--store", l.Top+"/other").Says("one")
	l.Try("show", id, ".env", "--store", l.Top+"/other").Exits(1).Says("damaged").Omits("public-of")
	l.Run("vault", "push")
	l.Run("vault", "pull", "--store", l.Top+"/other")
	l.Run("show", id, ".env", "--store", l.Top+"/other").Says("secret-of-the-project")
}

func TestAnotherUserIsRefused(t *testing.T) {
	l := served(t, "--user", strconv.Itoa(os.Getuid()+1))
	l.Snapshot()
	for _, command := range []string{"push", "pull", "status"} {
		r := l.Try("vault", command, "--json").Exits(1).Says("refuses this user")
		if reason := world.Decode[world.Failure](r).Error.Reason; reason != "vault-refused" {
			t.Errorf("the reason is %s", reason)
		}
	}
}

// This ssh runs a forced command here. It is the way to several servers on one directory.
func TestSeveralServersOnStandardInputShareAVault(t *testing.T) {
	l := newLab(t)
	l.Write(l.Top+"/bin/ssh", "#!/bin/sh\necho \"$@\" >\"$TMPDIR/ssh\"\nexec snapguard vault serve --stdio --dir '"+l.dir+"'\n")
	l.World = l.With("SNAPGUARD_VAULT=ssh://keeper@host:2222")
	l.Sh(`chmod +x "$1/bin/ssh"
		for i in 1 2 3; do head -c 100K /dev/urandom >f$i; snapguard --store "$1/s$i" snapshot -m s$i; done
		for i in 1 2 3; do snapguard --store "$1/s$i" vault push & pids="$pids $!"; done
		for pid in $pids; do wait $pid; done`, l.Top)
	if args := l.Read(l.Top + "/tmp/ssh"); !strings.Contains(args, "-p 2222 keeper@host ") {
		t.Errorf("ssh got %s", args)
	}
	want := l.Tree()
	w := l.wipe()
	w.Run("vault", "pull").Says("3 snapshots")
	w.Restore("@s3", l.Work)
	l.Check(want)

	l.Write(l.Top+"/bin/ssh", "#!/bin/sh\necho 'Permission denied (publickey).' >&2\nexit 255\n")
	w.Try("vault", "status").Exits(1).Says("cannot be reached: Permission denied (publickey).")
	l.Write(l.Top+"/bin/ssh", "#!/bin/sh\necho 'Welcome to this machine'\ncat >/dev/null\n")
	w.Try("vault", "status").Exits(1).Says("is not a vault")
}

func TestBadInput(t *testing.T) {
	l := newLab(t)
	l.Snapshot()
	l.unaware().Try("vault", "push").Exits(1).Says("you have no vault")
	l.Try("vault", "pull").Exits(1).Says("there is no vault in")
	l.Try("vault", "push", "--vault", l.Store).Exits(1).Says("lies in the other")
	l.Try("vault", "push", "--vault", "src").Exits(1).Says("holds other files")
	l.Try("vault", "push", "--vault", "ssh://-oProxyCommand=x").Exits(2).Says("is not unix:PATH")
	l.Try("vault", "serve", "--dir", l.dir, "--socket", l.socket).Exits(2).Says("--user")
	l.Try("vault", "serve", "--dir", l.dir, "--stdio", "--hold", "14").Exits(2).Says("has no unit")
	l.Try("vault", "serve", "--dir", l.dir, "--stdio", "--max-size", "0").Exits(2).Says("more than zero")
	l.Try("vault", "serve", "--dir", l.Store, "--stdio").Exits(1).Says("ordinary store")
	l.Try("vault", "serve", "--dir", l.dir, "--socket", ".env", "--user", "0").Exits(1).Says("is not a socket")
	l.Run("show", "latest", ".env", "--vault", "src").Says("secret")
}
