package setup

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/paths"
)

// A cutter returns the edits that would cut snapguard's part out of some files.
type cutter func() ([]*agents.Edit, error)

// plan gives a part its edits, and the state that follows from them.
func (p *Part) plan(edits []*agents.Edit) {
	p.State, p.Edits = Unchanged, edits
	for _, edit := range edits {
		p.State, p.Paths = Planned, append(p.Paths, edit.Path)
	}
	for _, edit := range edits {
		if err := checkWritable(edit.Path); err != nil {
			p.fail(err)
			return
		}
	}
}

// checkWritable lets the plan show what would only come out when the file is written.
func checkWritable(path string) error {
	file := paths.Resolve(path)
	if err := unix.Access(file, unix.W_OK); errors.Is(err, fs.ErrNotExist) {
		if target, err := os.Readlink(path); err == nil {
			return fmt.Errorf("%s is a symlink to %s, which is missing; make that file or remove the link", path, target)
		}
	} else if err != nil {
		return fmt.Errorf("%s is read-only; make it writable, or make the edit by hand", path)
	}
	dir := filepath.Dir(file)
	for !paths.MayExist(dir) {
		dir = filepath.Dir(dir)
	}
	if unix.Access(dir, unix.W_OK) != nil {
		return fmt.Errorf("%s is in a read-only directory; make that writable, or make the edit by hand", path)
	}
	return nil
}

func editOf(edits []*agents.Edit, path string) *agents.Edit {
	for _, edit := range edits {
		if edit.Path == path {
			return edit
		}
	}
	return nil
}

func applyAll(edits []*agents.Edit) error {
	for _, edit := range edits {
		if err := edit.Apply(); err != nil {
			return err
		}
	}
	return nil
}

// edit makes a part's edits, and notes how to take them back. The part is in the ledger
// before a file is touched, so that a removal finds it after a crash.
func (l *ledger) edit(k key, edits []*agents.Edit, cut cutter) error {
	if len(edits) == 0 {
		return nil
	}
	present, err := cut()
	if err != nil {
		return err
	}
	isNew := l.find(k) == nil
	e := l.claim(k)
	if isNew && k.Kind == Hook {
		e.Earlier = len(present) > 0
	} else if e.Earlier && len(present) == 0 { // The user has taken their own hook out.
		e.Earlier = false
		clear(e.Originals)
	}
	var files []string
	for _, edit := range edits {
		files = append(files, edit.Path)
	}
	if err := l.save(files...); err != nil {
		return err
	}
	applyErr := applyAll(edits)
	cuts, cutErr := cut()
	for _, edit := range edits {
		if bare := editOf(cuts, edit.Path); bare != nil {
			e.note(edit, bare.New, editOf(present, edit.Path) != nil)
		}
	}
	return errors.Join(applyErr, cutErr, l.save())
}

// note keeps what a file was before an edit, unless that was setup's own work.
func (e *entry) note(edit *agents.Edit, bare []byte, hadPart bool) {
	known, isKnown := e.Originals[edit.Path]
	if known.BareSum == checksum(bare) || hadPart && (isKnown || !e.Earlier) {
		return
	}
	e.Originals[edit.Path] = newOriginal(edit.Old, bare)
}

// takeBack returns the edits that leave a part's files as they were. From a file that
// the user has edited since, it only cuts snapguard's part, and not even that if the
// user had it before.
func (e *entry) takeBack(cut cutter) ([]*agents.Edit, error) {
	cuts, err := cut()
	if err != nil {
		return nil, err
	}
	var edits []*agents.Edit
	for _, edit := range cuts {
		old, untouched := e.Originals[edit.Path].from(edit.New)
		switch {
		case untouched && (old != nil || !isSymlink(edit.Path)):
			edit = &agents.Edit{Path: edit.Path, Old: edit.Old, New: old} // The ledger knows which directories go.
		case e.Earlier:
			continue
		}
		if !bytes.Equal(edit.Old, edit.New) {
			edits = append(edits, edit)
		}
	}
	// The user may have cut the part out already, and left a file that setup made.
	for _, path := range slices.Sorted(maps.Keys(e.Originals)) {
		if e.Originals[path].Existed || editOf(cuts, path) != nil || isSymlink(path) {
			continue
		}
		text, err := os.ReadFile(path)
		if _, untouched := e.Originals[path].from(text); err == nil && untouched {
			edits = append(edits, &agents.Edit{Path: path, Old: text})
		}
	}
	return edits, nil
}

func isSymlink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}
