package repo

// A text that is forgotten goes from the records and the store's small files too.

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/mask"
	"github.com/snapguard/snapguard/internal/storage/catalog"
	"github.com/snapguard/snapguard/internal/sys/durable"
	"github.com/snapguard/snapguard/snap"
)

// blank takes a text out of what a record says, and reports whether it was there.
func blank(s *snap.Snapshot, text *mask.Secret) (changed bool) {
	s.Named, s.Forgotten = slices.Clone(s.Named), slices.Clone(s.Forgotten)
	fields := []*string{&s.Label, &s.Step.Prompt, &s.Step.Tool, &s.Step.Call, &s.Step.Dir, &s.Step.Irreversible}
	for _, list := range [][]string{s.Named, s.Forgotten} {
		for i := range list {
			fields = append(fields, &list[i])
		}
	}
	for _, field := range fields {
		if blanked := text.Blank(*field); blanked != *field {
			*field, changed = blanked, true
		}
	}
	if command := text.BlankWords(s.Session.Command); !slices.Equal(command, s.Session.Command) {
		s.Session.Command, changed = command, true
	}
	return changed
}

// hasInOwnPaths reports whether a text is in a path without which a record means nothing.
func hasInOwnPaths(s *snap.Snapshot, text *mask.Secret) bool {
	own := []string{s.Session.Workspace}
	for _, part := range PartsIn(s.Roots) {
		own = append(own, part.Path, part.Origin, string(part.Renames))
	}
	for _, move := range s.Moves {
		own = append(own, move.Old, move.New)
	}
	return slices.ContainsFunc(own, text.In)
}

// keepBlanks keeps a running session from recording a forgotten text again. It still has
// its command, its prompt and its call in memory, and writes them with each step.
func keepBlanks(s *snap.Snapshot, recorded []snap.Snapshot) {
	if s.Session.ID == "" {
		return
	}
	isBlanked := func(text string) bool { return strings.Contains(text, mask.Forgotten) }
	for i := range slices.Backward(recorded) {
		earlier := &recorded[i]
		if earlier.Session.ID != s.Session.ID {
			continue
		}
		if slices.ContainsFunc(earlier.Session.Command, isBlanked) {
			s.Session.Command = earlier.Session.Command
		}
		if earlier.Step.PromptNumber == s.Step.PromptNumber && s.Step.Prompt != "" && isBlanked(earlier.Step.Prompt) {
			s.Step.Prompt = earlier.Step.Prompt
		}
		isSameStep := earlier.ID == s.ID || s.Step.Continues && earlier.Step.PromptNumber == s.Step.PromptNumber
		if isSameStep && isBlanked(earlier.Step.Call) && mask.MayBeBlankedAs(s.Step.Call, earlier.Step.Call) {
			s.Step.Call, s.Named = earlier.Step.Call, earlier.Named
		}
		if earlier.Trigger == snap.SessionStart {
			return
		}
	}
}

var (
	// bulk is where Scrub does the work, and what holds nothing of the user's.
	bulk = []string{"packs", "index", "clones", "damaged", "tmp", "bin", "reserve", catalog.IndexFile, catalog.StampFile, string(snap.Btrfs), string(snap.ZFS)}
	// dispensable may name a user's paths, and can be done without.
	dispensable = []string{"heads", "restores", "hooks", "schedule", "tally"}
)

// Leftovers comes after Scrub. It returns the store's files that may still hold what was
// forgotten: damaged packs and, given a text, any small file that has it and is needed.
// Those that are not needed it removes.
func (r *Repo) Leftovers(text *mask.Secret) ([]string, error) {
	left, err := r.portable.DamagedPacks()
	if err != nil || text == nil {
		return left, err
	}
	buffer := text.Buffer()
	err = filepath.WalkDir(r.store.Dir, func(path string, file fs.DirEntry, err error) error {
		if err != nil || path == r.store.Dir {
			return ignoreGone(err)
		}
		top := snap.Steps(r.store.Dir, path)[0]
		if slices.Contains(bulk, top) && file.IsDir() {
			return fs.SkipDir
		}
		if slices.Contains(bulk, top) || !file.Type().IsRegular() {
			return nil
		}
		f, err := os.Open(path)
		if err != nil {
			return ignoreGone(err)
		}
		defer f.Close()
		holds, err := text.InStream(f, buffer)
		if holds && slices.Contains(dispensable, top) {
			return errors.Join(durable.Remove(path), durable.SyncDir(filepath.Dir(path)))
		}
		if holds {
			left = append(left, path)
		}
		return err
	})
	return left, writeError(err)
}

// ignoreGone is for a file that another process may have removed just now.
func ignoreGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
