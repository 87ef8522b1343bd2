package revert

import (
	"bytes"

	"github.com/snapguard/snapguard/internal/merge"
	"github.com/snapguard/snapguard/snap"
)

// Files are read in search of one that was both renamed and edited: at most
// maxCandidates for each, and maxReads for all of one time.
const maxCandidates, maxReads = 100, 10_000

// A renameIndex pairs the files that went during some time with those that came.
type renameIndex struct {
	deleted, added fileSet
	// exact holds both names of each file that kept its bytes.
	exact map[string]string
	reads int
}

// A fileSet is some files, by what may be the same after a rename.
type fileSet struct {
	all     []state
	byPath  map[string]state
	byInode map[uint64][]state
	byName  map[string][]state
}

func (s *fileSet) add(file state) {
	if s.byPath == nil {
		s.byPath, s.byInode, s.byName = map[string]state{}, map[uint64][]state{}, map[string][]state{}
	}
	s.all = append(s.all, file)
	s.byPath[file.path] = file
	s.byInode[file.Stamp.Inode] = append(s.byInode[file.Stamp.Inode], file)
	s.byName[file.Name] = append(s.byName[file.Name], file)
}

// candidates returns the files that may be another's namesake, the likeliest first.
func (s *fileSet) candidates(other state) []state {
	var found []state
	for _, files := range [][]state{s.byInode[other.Stamp.Inode], s.byName[other.Name], s.all} {
		found = append(found, files[:min(len(files), maxCandidates-len(found))]...)
	}
	return found
}

func newRenameIndex(changes []snap.Change, before, after snap.View) *renameIndex {
	index := &renameIndex{exact: map[string]string{}}
	for _, change := range changes {
		switch {
		case change.Kind() != snap.File:
		case change.Type == snap.Deleted:
			index.deleted.add(stateIn(before, change.Path, change.Before))
		case change.OldPath != "":
			index.exact[change.Path], index.exact[change.OldPath] = change.OldPath, change.Path
		case change.Type == snap.Added:
			index.added.add(stateIn(after, change.Path, change.After))
		}
	}
	return index
}

func (x *renameIndex) deletes(path string) bool {
	_, deleted := x.deleted.byPath[path]
	return deleted
}

// otherName returns the new name of a file that went, or the old name of one that
// came: that of the file with the same bytes or, failing that, with most of its
// lines. It returns "" if there is none.
func (x *renameIndex) otherName(path string) string {
	if other := x.exact[path]; other != "" {
		return other
	}
	file, went := x.deleted.byPath[path]
	others := &x.added
	if !went {
		file, others = x.added.byPath[path], &x.deleted
	}
	if file.Entry == nil || len(others.all) == 0 {
		return ""
	}
	text, readable := x.read(file)
	if !readable {
		return ""
	}
	best, bestShare := "", 0.5 // As in git, half of the text must be the same.
	for _, candidate := range others.candidates(file) {
		if x.exact[candidate.path] != "" || 2*min(file.Size, candidate.Size) < max(file.Size, candidate.Size) {
			continue
		}
		otherText, readable := x.read(candidate)
		if share := similarity(text, otherText); readable && share > bestShare {
			best, bestShare = candidate.path, share
		}
	}
	return best
}

func (x *renameIndex) read(file state) (text []byte, ok bool) {
	if file.Size > merge.MaxSize || x.reads == maxReads {
		return nil, false
	}
	x.reads++
	text, err := file.read()
	return text, err == nil
}

// similarity returns the share of the longer text that is in lines which both have.
func similarity(a, b []byte) float64 {
	unmatched := map[string]int{}
	for line := range bytes.Lines(a) {
		unmatched[string(line)]++
	}
	common := 0
	for line := range bytes.Lines(b) {
		if unmatched[string(line)] > 0 {
			unmatched[string(line)]--
			common += len(line)
		}
	}
	return float64(common) / float64(max(len(a), len(b), 1))
}
