package gitundo

import (
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/gitdir"
	"github.com/snapguard/snapguard/snap"
)

// objectStores are the live objects, and those from before each step.
type objectStores struct {
	repo  *repo
	steps []*step
	live  *gitdir.Objects
	// before and losses are filled in as they are needed.
	before map[*step]*gitdir.Objects
	losses map[*step]*loss
	// commits looks in live first, and then before each step.
	commits *gitdir.Graph
}

func newObjectStores(live *repo, steps []*step) *objectStores {
	o := &objectStores{repo: live, steps: steps, before: map[*step]*gitdir.Objects{}, losses: map[*step]*loss{}}
	o.live = gitdir.OpenObjects(live.view, live.dir, live.format)
	o.commits = gitdir.NewGraphOf(o.all)
	return o
}

func (o *objectStores) close() {
	o.live.Close()
	for _, store := range o.before {
		store.Close()
	}
}

func (o *objectStores) of(s *step) *gitdir.Objects {
	if o.before[s] == nil {
		o.before[s] = gitdir.OpenObjects(s.Before, o.repo.dir, o.repo.format)
	}
	return o.before[s]
}

func (o *objectStores) all(yield func(*gitdir.Objects) bool) {
	more := yield(o.live)
	for i := 0; more && i < len(o.steps); i++ {
		more = yield(o.of(o.steps[i]))
	}
}

// file returns a file's version in a commit. With no commit there is none.
func (o *objectStores) file(id gitdir.ID, name string) (version gitdir.TreeEntry, known bool) {
	commit := o.commits.Commit(id)
	if commit == nil {
		return version, id == ""
	}
	for store := range o.all {
		if version, known := store.File(commit.Tree, name); known {
			return version, true
		}
	}
	return version, false
}

// A loss is what the repository had before a step, and does not have now.
type loss struct {
	// files hold objects that are in no live file. A repack loses none.
	files []string
	// unsaved is set if the snapshot does not hold some file that is gone.
	unsaved bool
}

func (o *objectStores) lossSince(s *step) (*loss, error) {
	if o.losses[s] != nil {
		return o.losses[s], nil
	}
	l := &loss{}
	var packs []string
	err := eachLostFile(s.Before, o.repo.view, o.repo.dir, func(file string, was, is snap.Node) error {
		switch id := looseID(file); {
		case was.Gap != 0:
			l.unsaved = true
		case is.Kind != snap.Absent:
		case id == "":
			packs = append(packs, strings.TrimSuffix(file, path.Ext(file)))
		case !o.live.Has(id):
			l.files = append(l.files, file)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	before := s.Before.Cursor()
	defer before.Close()
	for _, pack := range slices.Compact(packs) {
		files, err := o.packFilesIfLost(before, pack)
		if err != nil {
			return nil, err
		}
		l.files = append(l.files, files...)
	}
	o.losses[s] = l
	return l, nil
}

// packFilesIfLost ends with the index, by which git finds a pack.
func (o *objectStores) packFilesIfLost(before *snap.Cursor, pack string) (files []string, err error) {
	var n snap.Node
	for _, ending := range []string{".pack", ".promisor", ".mtimes", ".idx"} {
		n, err = before.Find(pack + ending)
		if err != nil {
			return nil, err
		}
		if n.Present() && n.Kind == snap.File {
			files = append(files, pack+ending)
		}
	}
	if !slices.Contains(files, pack+".pack") || !slices.Contains(files, pack+".idx") {
		return nil, nil
	}
	index, err := n.Open()
	if err != nil {
		return nil, snap.At(pack+".idx", err)
	}
	defer index.Close()
	lost, err := gitdir.AnyPacked(io.NewSectionReader(index, 0, n.Size), o.repo.format, func(id gitdir.ID) bool { return !o.live.Has(id) })
	if err == nil && !lost {
		return nil, nil
	}
	return files, nil // That includes a pack whose index cannot be followed.
}

func looseID(file string) gitdir.ID {
	return gitdir.ParseID(path.Base(path.Dir(file)) + path.Base(file))
}

// eachLostFile visits the loose objects, packs and their indexes that are in one
// view, and are absent from a later one or have another size there. It also
// visits a directory of objects that the first does not hold.
func eachLostFile(from, to snap.View, dir string, visit func(file string, was, is snap.Node) error) error {
	a, b := from.Cursor(), to.Cursor()
	defer a.Close()
	defer b.Close()
	objects := snap.Join(dir, "objects")
	was, is, err := findBoth(a, b, objects)
	if err != nil {
		return err
	}
	return walkLost(objects, was, is, visit)
}

func walkLost(file string, was, is snap.Node, visit func(file string, was, is snap.Node) error) error {
	if plainlySame(was, is) {
		return nil
	}
	if was.Kind != snap.File && was.Gap != 0 {
		return visit(file, was, is)
	}
	if !was.IsDir() {
		holdsObjects := looseID(file) != "" || path.Ext(file) == ".pack" || path.Ext(file) == ".idx"
		gone := is.Kind == snap.Absent && is.Gap == 0
		if was.Kind == snap.File && holdsObjects && (gone || is.Kind == snap.File && is.Size != was.Size) {
			return visit(file, was, is)
		}
		return nil
	}
	a, errBefore := was.List()
	defer a.Close()
	b, errAfter := is.List()
	defer b.Close()
	if err := errors.Join(errBefore, errAfter); err != nil {
		return snap.At(file, err)
	}
	for i, e := range a.Entries {
		if err := walkLost(snap.Join(file, e.Name), a.At(i), b.Get(e.Name), visit); err != nil {
			return err
		}
	}
	return nil
}
