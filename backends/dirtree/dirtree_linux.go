// Package dirtree shows a directory on disk as a snap.Tree: live files, and
// btrfs and ZFS snapshots. It imports snap and leaf packages only.
package dirtree

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/exclude"
	"github.com/snapguard/snapguard/internal/sys/inode"
	"github.com/snapguard/snapguard/snap"
)

// Options say which directory to show, and how.
type Options struct {
	// Path is where the files are. It is absolute.
	Path string
	// As is the live path that they stand for, if that is another. Rules, Parts
	// and Boundaries are in its terms.
	As    string
	Rules snap.Rules
	// Parts are the nested mounts, subvolumes and datasets to enter. All others
	// are OtherMount gaps.
	Parts []string
	// Boundaries are more paths to show as OtherMount gaps, such as the live
	// mount points, which a native snapshot shows as plain directories.
	Boundaries []string
	// Known, if set, is an earlier capture of the same directory. What is
	// untouched since is not looked at further, and gets that capture's digest.
	Known snap.Node
	// OtherRules says that Known may lack names that these Rules do not hide.
	OtherRules bool
	// Unlock reads what its owner has made unreadable, by changing the mode for
	// as long as that takes. Only a restore may do so.
	Unlock bool
}

// Open returns the node at opts.Path, which may be of any kind, or absent.
func Open(opts Options) (snap.Node, error) {
	opts.As = cmp.Or(opts.As, opts.Path)
	matcher, err := exclude.Compile(opts.Rules)
	if err != nil {
		return snap.Node{}, err
	}
	w := &walk{Options: opts, matcher: matcher, boundaries: map[string]bool{}}
	mounts, err := mountinfo.GetMounts(nil)
	if err != nil {
		return snap.Node{}, fmt.Errorf("snapguard needs /proc to be mounted: %w", err)
	}
	for _, m := range mounts {
		if m.Mountpoint != opts.Path && snap.Within(m.Mountpoint, opts.Path) {
			w.boundaries[path.Join(opts.As, m.Mountpoint[len(opts.Path):])] = true
		}
	}
	for _, p := range opts.Boundaries {
		w.boundaries[p] = true
	}
	for _, p := range opts.Rules.Hidden {
		e, err := (inode.At{Dir: unix.AT_FDCWD, Name: p}).Stat()
		if err == nil && e.Kind == snap.Dir {
			w.hidden = append(w.hidden, e.Stamp)
		}
	}
	top := &Dir{walk: w, dir: inode.Dir{Fd: unix.AT_FDCWD}, path: path.Dir(opts.As)}
	e, err := top.Stat(path.Base(opts.As))
	return snap.Node{Entry: &e, In: top}, snap.At(opts.As, err)
}

// A walk is what all directories below one Open share.
type walk struct {
	Options
	matcher    *exclude.Matcher
	boundaries map[string]bool
	// hidden recognises snapguard's directories under any name.
	hidden []snap.Stamp
}

// Include returns n, which came from this package, as it would be if no rule
// excluded it. A rule must not keep a restore from a path that its source holds.
func Include(n snap.Node) (snap.Node, error) {
	d, ok := n.In.(*Dir)
	if !ok || n.Gap != snap.Excluded {
		return n, nil
	}
	e := *n.Entry
	e.Gap = 0
	err := d.describe(&e)
	return snap.Node{Entry: &e, In: d}, err
}

// InHome reports whether home's rules apply to a path.
func (d *Dir) InHome(path string) bool { return d.matcher.InHome(path) }

// Stat looks at one child afresh. A failure that concerns only that child is
// reported as its gap.
func (d *Dir) Stat(name string) (snap.Entry, error) {
	top := d.dir.Fd == unix.AT_FDCWD
	full := snap.Join(d.path, name)
	// A mount point is not even stat'ed, since a dead server would hang that.
	if !top && d.boundaries[full] && !slices.Contains(d.Parts, full) {
		if slices.Contains(d.Rules.Hidden, full) {
			return snap.Entry{Name: name}, nil
		}
		return snap.Entry{Name: name, Kind: snap.Dir, Gap: snap.OtherMount}, nil
	}
	at := d.At(name)
	e, err := at.Stat()
	if top && e.Kind == snap.Dir {
		at.Name += "/" // This mounts what is mounted on demand.
		e, err = at.Stat()
	}
	e.Name = name
	e.Gap = snap.GapOf(err)
	if e.Gap != 0 {
		return e, nil
	}
	if err != nil || e.Kind == snap.Absent {
		return e, err
	}
	// No rule applies to the top, which was asked for by name.
	if !top {
		if e.Kind == snap.Dir && d.isHidden(full, e.Stamp) {
			return snap.Entry{Name: name}, nil
		}
		e.Gap = d.whyLeftOut(full, at, &e)
	}
	if e.Gap != 0 {
		return e, nil
	}
	err = d.describe(&e)
	return e, err
}

// whyLeftOut returns the reason not to show the child at a path, or zero.
func (d *Dir) whyLeftOut(path string, at inode.At, e *snap.Entry) snap.Reason {
	isDir := e.Kind == snap.Dir
	switch {
	case d.matcher.Excluded(path, isDir):
		return snap.Excluded
	case isDir && d.isBoundary(e) && !slices.Contains(d.Parts, path):
		return snap.OtherMount
	case isDir && d.matcher.CacheDir(path) && isCache(at):
		return snap.Excluded
	default:
		return 0
	}
}

// describe fills in what stat does not tell.
func (d *Dir) describe(e *snap.Entry) error {
	old := d.Known(e.Name)
	if old.Present() && !old.Torn && old.Untouched(e) {
		e.Xattrs, e.Target = old.Xattrs, old.Target
		if e.Kind == snap.File {
			e.Digest, e.Sparse = old.Digest, old.Sparse
		}
		return nil
	}
	err := d.At(e.Name).Describe(e, d.Unlock)
	e.Gap = snap.GapOf(err)
	if e.Gap != 0 {
		return nil
	}
	return err
}

// zfsControlInode is that of .zfs, through which a dataset's snapshots are read.
const zfsControlInode = 1<<48 - 1

func (d *Dir) isHidden(path string, stamp snap.Stamp) bool {
	if stamp.Inode == zfsControlInode && strings.HasSuffix(path, "/.zfs") {
		return true
	}
	return slices.Contains(d.Rules.Hidden, path) || slices.ContainsFunc(d.hidden, func(h snap.Stamp) bool {
		return h.Device == stamp.Device && h.Inode == stamp.Inode
	})
}

// emptySubvolumeInode is what a btrfs snapshot shows in a nested subvolume's place.
const emptySubvolumeInode = 2

func (d *Dir) isBoundary(e *snap.Entry) bool {
	return e.Stamp.Device != d.device || d.filesystem == unix.BTRFS_SUPER_MAGIC && e.Stamp.Inode == emptySubvolumeInode
}

// isCache reports whether a directory holds a valid CACHEDIR.TAG.
func isCache(dir inode.At) bool {
	const signature = "Signature: 8a477f597d28d172789f06886806bc55"
	tag := inode.At{Dir: dir.Dir, Name: dir.Name + "/CACHEDIR.TAG"}
	e, err := tag.Stat()
	if err != nil || e.Kind != snap.File {
		return false
	}
	f, err := tag.OpenFile(false)
	if err != nil {
		return false
	}
	defer f.Close()
	var start [len(signature)]byte
	n, _ := f.ReadAt(start[:], 0) // A short read fails the comparison.
	return strings.HasPrefix(string(start[:n]), signature)
}
