package guard

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/storage/native"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/snap"
)

const (
	pruneFix    = "snapguard prune"
	pruneCost   = "old snapshots go; it shows which, and asks first"
	copyFix     = "export SNAPGUARD_BACKEND=copy"
	copyCost    = "files are copied, which takes time and room"
	destroyCost = "the destroy right also lets you, and so an agent, destroy every other snapshot of this dataset, " +
		"and its child datasets that are not mounted"
)

var backendWords = map[snap.BackendName]string{
	snap.ZFS:     "ZFS snapshots: instant, and of any size",
	snap.Btrfs:   "btrfs snapshots: instant, and of any size",
	snap.Reflink: "reflinks: large files are cloned, small ones copied",
	snap.Copy:    "copies",
}

// describePart says which backend a part got, and why no better one.
func (e *exam) describePart(part snap.Part, refusals []error) {
	f := Finding{Check: CheckBackend, Level: Good, Path: part.Path, Message: backendWords[part.Backend]}
	switch {
	case part.Fallback != "":
		// The first with something to say is the best backend that was missed.
		f = e.advise(part.Path, refusals[slices.IndexFunc(refusals, func(err error) bool { return strings.HasPrefix(part.Fallback, err.Error()) })])
		f.Message = backendWords[part.Backend] + ". Nothing better, since " + part.Fallback
	case e.Backend != "":
		f.Message += ", as was asked for"
	case part.Backend == snap.Copy:
		f.Message += ", since its filesystem has neither snapshots nor reflinks"
	case part.Backend == snap.Reflink:
		f.Message += "; its filesystem has no snapshots"
	}
	f.Backend = part.Backend
	e.add(f)
	if mount := mountOf(part.Path); part.Backend == snap.Btrfs && os.Geteuid() != 0 && mount != nil &&
		!slices.Contains(strings.Split(mount.VFSOptions, ","), "user_subvol_rm_allowed") {
		e.add(Finding{
			Check: CheckCleanUp, Level: Advice, Message: "old btrfs snapshots are removed file by file, which is slow for a large subvolume",
			Fix:  "sudo mount -o remount,user_subvol_rm_allowed " + e.arg(mount.Mountpoint),
			Cost: "users can then delete a subvolume of theirs in one step, others' files in it too; to make it last, add the option to /etc/fstab",
		})
	}
}

func mountOf(path string) (found *mountinfo.Info) {
	mounts, _ := mountinfo.GetMounts(nil) // The capture has just read them.
	for _, m := range mounts {
		if snap.Within(path, m.Mountpoint) && (found == nil || len(m.Mountpoint) >= len(found.Mountpoint)) {
			found = m
		}
	}
	return found
}

// advise returns a finding with the fix for what a backend said about a path.
func (e *exam) advise(path string, err error) Finding {
	f := Finding{Check: CheckBackend, Level: Advice, Path: path}
	refusal, ok := errors.AsType[*native.Refusal](err)
	switch {
	case ok:
	case path != "" && Explain(err).Failure == BadBackend && e.Backend == "":
		refusal = &native.Refusal{Cause: native.NoShelf} // It is all that keeps reflinks from working.
	case path != "" && Explain(err).Failure == BadBackend:
		f.Fix, f.Cost = "export SNAPGUARD_BACKEND=auto", "none; also leave out --backend"
		return f
	default:
		f.Level, f.Fix, f.Cost = Problem, "snapguard verify", "it reads the whole store"
		return f
	}
	subject := e.arg(refusal.Subject)
	switch refusal.Cause {
	case native.LowSpace:
		f.Level, f.Fix, f.Cost = Problem, pruneFix, pruneCost
	case native.NoCgo:
		f.Fix, f.Cost = "CGO_ENABLED=1 go install ./cmd/snapguard", "it is run in snapguard's source, and needs a C compiler and the kernel's headers"
	case native.NotOwner:
		f.Fix, f.Cost = e.makeSubvolume(path)
	case native.NoShelf:
		f.Fix, f.Cost = e.moveStore(path)
	case native.HoldsStore:
		f.Fix, f.Cost = "snapguard purge", "every snapshot goes; the next store is made as a subvolume"
	case native.NoProgram:
		f.Fix, f.Cost = `export PATH="$PATH:/usr/sbin:/sbin"`, "none"
	case native.NoRight:
		f.Fix, f.Cost = zfsAllow("snapshot,destroy,mount", refusal.Subject), destroyCost+"; with snapshot alone, root must destroy old snapshots"
	case native.NoDestroy:
		f.Level, f.Fix, f.Cost = Problem, zfsAllow("destroy,mount", refusal.Subject), destroyCost
	case native.Leftover:
		f.Fix, f.Cost = "sudo btrfs subvolume delete "+subject, "none; no snapshot needs it"
	case native.Held:
		// ZFS also refuses one that it mounted for another mount namespace.
		const release = "zfs holds -H %s | cut -f2 | xargs -I@@ sudo zfs release @@ %[1]s; findmnt -nlo TARGET -S %[1]s | xargs -rd '\\n' sudo umount"
		f.Fix = fmt.Sprintf(release, term.Shell(refusal.Subject))
		f.Cost = "whoever placed a hold on it, such as a replication, loses the snapshot"
	case native.Unreachable, native.Failed:
		f.Fix, f.Cost = copyFix, "none while this lasts; it only ends the attempts"
	}
	if f.Fix == "" {
		f.Level = Good // Nothing better is within reach.
	}
	return f
}

func zfsAllow(rights, dataset string) string {
	who := strconv.Itoa(os.Geteuid())
	if u, err := user.Current(); err == nil {
		who = u.Username
	}
	return term.Command([]string{"sudo", "zfs", "allow", "-u", who, rights, dataset})
}

// makeSubvolume has no fix for a directory that holds the store, whose
// snapshots a copy would flatten, or that cannot be renamed.
func (e *exam) makeSubvolume(path string) (fix, cost string) {
	if mount := mountOf(path); snap.Within(e.Store, path) || mount != nil && mount.Mountpoint == path {
		return "", ""
	}
	const steps = "btrfs subvolume create %[2]s && cp -a --reflink=auto %[1]s/. %[2]s && mv -T %[1]s %[3]s && mv -T %[2]s %[1]s"
	fix = fmt.Sprintf(steps, e.arg(path), e.arg(path+".new"), e.arg(path+".old"))
	if parent := filepath.Dir(path); unix.Access(parent, unix.W_OK) != nil {
		fix = "sudo " + strings.ReplaceAll(fix, "&& ", "&& sudo ")
	}
	return fix, "close what is open in it first; the old directory stays as " + e.show(path+".old") + " until you remove it"
}

// moveStore names a store on the filesystem of path, beside it if possible.
func (e *exam) moveStore(path string) (fix, cost string) {
	place, mount, stores := e.writableAbove(path), mountOf(path), mountOf(e.Store)
	if mount == nil || stores == nil || mount.ID == stores.ID {
		return "", "" // It is there already, and the filesystem was made without reflinks.
	}
	if !snap.Within(place, mount.Mountpoint) {
		place = path
	}
	return "export SNAPGUARD_STORE=" + e.arg(filepath.Join(place, ".snapguard")),
		"snapshots in the old store stay there, and roots on other filesystems are copied"
}
