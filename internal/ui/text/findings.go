package text

import (
	"fmt"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/allclear"
	"github.com/snapguard/snapguard/internal/doctor"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/snap"
)

// A Finding is one result of doctor, in words.
type Finding struct {
	Check doctor.Check
	Level doctor.Level
	// Path is the root or part that it is about, if any, and Backend what held it.
	Path    string
	Backend snap.BackendName
	Message string
	// Fix is a command for a shell, and Cost what running it gives up.
	Fix, Cost string
}

// IsFault reports whether a finding says that some protection is lacking. Other advice
// is about doing better.
func (f Finding) IsFault() bool {
	return f.Level == doctor.Problem || f.Check == doctor.CheckProtection
}

// FactsOf returns what some findings have against saying that the user is protected.
func FactsOf(findings []Finding) (facts allclear.Facts) {
	for _, f := range findings {
		if f.IsFault() {
			facts.Shown++
		}
	}
	return facts
}

// Findings words what doctor has found. The same advice is given only once.
func (p Page) Findings(found []doctor.Finding) []Finding {
	var findings []Finding
	for _, fact := range found {
		f := Finding{Check: fact.Check, Level: fact.Level, Path: fact.Path, Backend: fact.Backend, Message: p.findingMessage(fact)}
		f.Fix, f.Cost = p.fix(fact)
		repeats := func(other Finding) bool { return other.Fix == f.Fix && other.Message == f.Message }
		if f.Fix == "" || !slices.ContainsFunc(findings, repeats) {
			findings = append(findings, f)
		}
	}
	return findings
}

var backendWords = map[snap.BackendName]string{
	snap.ZFS:     "ZFS snapshots: instant, and of any size",
	snap.Btrfs:   "btrfs snapshots: instant, and of any size",
	snap.Reflink: "reflinks: large files are cloned, small ones copied",
	snap.Copy:    "copies",
}

// nothingBetterWords say why a backend is the best that a filesystem allows.
var nothingBetterWords = map[snap.BackendName]string{
	snap.Reflink: "; its filesystem has no snapshots",
	snap.Copy:    ", since its filesystem has neither snapshots nor reflinks",
}

func (p Page) findingMessage(f doctor.Finding) string {
	space := fmt.Sprintf("the store holds %s of at most %s; the disk has %s free, and %s of that is never used",
		textfmt.Size(f.Space.Used), textfmt.Size(f.Space.Budget), textfmt.Size(f.Space.Free), textfmt.Size(f.Space.Floor))
	watches := fmt.Sprintf("the daemon may watch %s directories, and the last snapshots have %s", number(f.Watches), number(f.Directories))
	switch f.Kind {
	case doctor.StoreUnusable:
		return p.Cause(f.Err)
	case doctor.CaptureFails:
		return "no snapshot can be taken: " + p.Cause(f.Err)
	case doctor.BestBackend:
		return backendWords[f.Backend] + nothingBetterWords[f.Backend]
	case doctor.AskedBackend:
		return backendWords[f.Backend] + ", as was asked for"
	case doctor.FallbackBackend:
		return backendWords[f.Backend] + ". Nothing better, since " + f.Fallback
	case doctor.SlowBtrfsRemoval:
		return "old btrfs snapshots are removed file by file, which is slow for a large subvolume"
	case doctor.SelfTestPassed:
		return fmt.Sprintf("snapshot, damage and restore work, tried by %s in %s", f.Backend, p.path(f.Place))
	case doctor.SelfTestFailed:
		return fmt.Sprintf("a restore tried in %s failed: %s", p.path(f.Place), p.Cause(f.Err))
	case doctor.CleanUpFails:
		return strings.TrimSuffix(p.Cause(f.Err), "; see: snapguard doctor")
	case doctor.NoSnapshot:
		return "NOT protected: it has no snapshot yet"
	case doctor.SnapshotUnreadable:
		return "NOT protected: its last snapshot cannot be read"
	case doctor.FilesLost:
		return "a mass deletion has not been made good"
	case doctor.PartlyCovered:
		return "its last snapshot lacks paths that no rule leaves out"
	case doctor.VerifyFailed:
		return "the last verify found damage"
	case doctor.SealHolds:
		return "rm -rf cannot empty the store, " + p.path(p.Store)
	case doctor.StoreOutsideHome:
		return "the store, " + p.path(p.Store) + ", is outside home, so rm -rf ~ does not reach it"
	case doctor.SealOff:
		return "store.seal is off, so rm -rf ~ would take the snapshots too"
	case doctor.SealIgnored:
		return "modes do not stop this user here, so rm -rf ~ would take the snapshots too"
	case doctor.EnoughRoom:
		return space
	case doctor.NoRoom:
		return "no room for new snapshots: " + space
	case doctor.EnoughWatches:
		return watches
	case doctor.TooFewWatches:
		return watches + "; the rest are walked, which is slower"
	case doctor.NoInotifyInstance:
		return "this user has no inotify instance left, so the daemon must walk everything"
	case doctor.NoDaemon:
		return "no daemon is running, so snapshots are taken only by wrap, hooks and snapshot"
	case doctor.DaemonWithoutHome:
		return "the daemon is running, but has not yet completed a snapshot of home"
	case doctor.DaemonOnTime:
		return "the daemon is running; home was last captured " + textfmt.Moment(f.LastCapture, p.Now)
	case doctor.DaemonNotWorking:
		return "the daemon " + p.daemonTrouble(f.Daemon)
	case doctor.VaultSound, doctor.VaultAway, doctor.VaultFull, doctor.VaultBehind, doctor.VaultHoldsLost:
		return p.vaultFinding(f)
	case doctor.DaemonOverdue:
		return "the daemon is running; home was last captured " + textfmt.Moment(f.LastCapture, p.Now) + ", and is overdue"
	}
	return ""
}

// fix returns the command that mends what was found, and what running it gives up.
func (p Page) fix(f doctor.Finding) (command, cost string) {
	const (
		useCopy     = "export SNAPGUARD_BACKEND=copy"
		oldStore    = "snapshots in the old store stay there"
		destroyCost = "the destroy right also lets you, and so an agent, destroy every other snapshot of this dataset, " +
			"and its child datasets that are not mounted"
	)
	subject := textfmt.ShellPath(f.Fix.Subject, p.Home)
	switch f.Fix.Action {
	case doctor.Prune:
		return p.command("prune").String(), "old snapshots go; it shows which, and asks first"
	case doctor.Verify:
		return p.command("verify").String(), "it reads the whole store"
	case doctor.TakeSnapshot:
		return p.command("snapshot").Paths(f.Fix.Subject).String(), "room in the store; wrap takes one by itself"
	case doctor.GoBack:
		return p.command("restore", "--missing").ID(f.Fix.Snapshot).Paths(f.Fix.Subject).String(), "none; it shows its plan, and asks first"
	case doctor.SeeStatus:
		return p.command("status", "--full").String(), "none; it lists them, each with the reason"
	case doctor.Purge:
		return p.command("purge").String(), "every snapshot goes; the next store is made as a subvolume"
	case doctor.ChooseAnyBackend:
		return "export SNAPGUARD_BACKEND=auto", "none; also leave out --backend"
	case doctor.ChooseCopy:
		return useCopy, "files are copied, which takes time and room"
	case doctor.StopNativeTries:
		return useCopy, "none while this lasts; it only ends the attempts"
	case doctor.BuildWithCgo:
		return "CGO_ENABLED=1 go install ./cmd/snapguard", "it is run in snapguard's source, and needs a C compiler and the kernel's headers"
	case doctor.ExtendPath:
		return `export PATH="$PATH:/usr/sbin:/sbin"`, "none"
	case doctor.MakeSubvolume:
		return p.makeSubvolume(f.Fix), "close what is open in it first; the old directory stays as " + p.path(f.Fix.Subject+".old") + " until you remove it"
	case doctor.AllowSubvolumeRm:
		return "sudo mount -o remount,user_subvol_rm_allowed " + subject,
			"users can then delete a subvolume of theirs in one step, others' files in it too; to make it last, add the option to /etc/fstab"
	case doctor.DeleteSubvolume:
		return "sudo btrfs subvolume delete " + subject, "none; no snapshot needs it"
	case doctor.AllowZFSSnapshot:
		return zfsAllow("snapshot,destroy,mount", f.Fix), destroyCost + "; with snapshot alone, root must destroy old snapshots"
	case doctor.AllowZFSDestroy:
		return zfsAllow("destroy,mount", f.Fix), destroyCost
	case doctor.ReleaseZFSHolds:
		// ZFS also refuses to destroy one that it mounted for another mount namespace.
		const release = "zfs holds -H %s | cut -f2 | xargs -I@@ sudo zfs release @@ %[1]s; findmnt -nlo TARGET -S %[1]s | xargs -rd '\\n' sudo umount"
		return fmt.Sprintf(release, textfmt.Shell(f.Fix.Subject)), "whoever placed a hold on it, such as a replication, loses the snapshot"
	case doctor.UseOtherStore:
		return "export SNAPGUARD_STORE=" + subject, oldStore
	case doctor.UseStoreNearRoot:
		return "export SNAPGUARD_STORE=" + subject, oldStore + ", and roots on other filesystems are copied"
	case doctor.UseStoreInVarLib:
		const dir = `/var/lib/snapguard/"$(id -un)"`
		return `sudo install -d -m 700 -o "$(id -u)" ` + dir + " && export SNAPGUARD_STORE=" + dir, oldStore
	case doctor.TurnSealOn:
		return `sed -i -E 's/(seal *= *)false/\1true/' ` + subject, "du and backup programs will report a directory that they cannot read"
	case doctor.RaiseInstances:
		return raiseInotify("max_user_instances", 1024), "a little kernel memory for each instance in use"
	case doctor.RaiseWatches:
		return raiseInotify("max_user_watches", 4*f.Directories), "about 1 KiB of kernel memory for each watched directory"
	case doctor.InstallService:
		return p.command("service", "install").String(), "a background process, and room for scheduled snapshots; without systemd, keep " + p.command("daemon").String() + " running instead"
	case doctor.PushToVault:
		return p.command("vault", "push").String(), "room in the vault; if it cannot send, it says why"
	case doctor.PullFromVault:
		return p.command("vault", "pull").String(), "room in the store; what you had deleted or forgotten there comes back too"
	case doctor.EnlargeVault:
		return "sudo snapguard vault install --max-size 40%", "room on its disk; for a vault that you serve yourself, raise --max-size there"
	case doctor.ContinueDaemon:
		return "kill -CONT " + f.Fix.Subject, "nothing: it goes on where it was stopped"
	case doctor.RestartService:
		return "journalctl --user -u snapguard -n 20; systemctl --user restart snapguard", "a capture in progress starts again"
	}
	return "", ""
}

func (p Page) makeSubvolume(fix doctor.Fix) string {
	dir := textfmt.ShellPath(fix.Subject, p.Home)
	fresh := textfmt.ShellPath(fix.Subject+".new", p.Home)
	old := textfmt.ShellPath(fix.Subject+".old", p.Home)
	sudo := ""
	if fix.AsRoot {
		sudo = "sudo "
	}
	steps := []string{
		"btrfs subvolume create " + fresh,
		"cp -a --reflink=auto " + dir + "/. " + fresh,
		"mv -T " + dir + " " + old,
		"mv -T " + fresh + " " + dir,
	}
	return sudo + strings.Join(steps, " && "+sudo)
}

func zfsAllow(rights string, fix doctor.Fix) string {
	return textfmt.Command([]string{"sudo", "zfs", "allow", "-u", fix.User, rights, fix.Subject})
}

func raiseInotify(key string, value int) string {
	return fmt.Sprintf("echo fs.inotify.%s=%d | sudo tee -a /etc/sysctl.d/60-snapguard.conf && sudo sysctl --system", key, value)
}
