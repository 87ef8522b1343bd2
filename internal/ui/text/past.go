package text

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/snapguard/snapguard/internal/search"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/ui/review"
	"github.com/snapguard/snapguard/snap"
)

// These are review's pages of history. Their rows are those of find, grep and ls.

func (p Page) unsearchedNotes(unsearched *search.Unsearched) (notes []string) {
	if damaged := unsearched.Damaged; len(damaged) > 0 {
		notes = append(notes, fmt.Sprintf("Incomplete: the stored data of %s is missing or damaged. See: %s", count(len(damaged), "path"), p.command("verify")))
	}
	if len(unsearched.Gaps) > 0 {
		notes = append(notes, p.gapsInBrief("Not covered, so not searched", unsearched.Gaps))
	}
	return notes
}

// NamesInReview is what find found.
func (p Page) NamesInReview(found *search.Names, pattern string) review.Page {
	return review.Page{
		Title: count(len(found.Matches), "path") + " in all history for " + textfmt.Quote(pattern) + ", deleted ones first",
		Notes: p.unsearchedNotes(found.Unsearched), Rows: len(found.Matches),
		Row: func(i int) (string, review.Place) {
			name := found.Matches[i]
			return p.nameRow(name), review.Place{Snapshot: name.Snapshot.ID, Path: name.Path}
		},
	}
}

// LinesInReview is what grep found in a workspace.
func (p Page) LinesInReview(found *search.Lines, pattern, workspace string) review.Page {
	notes := p.unsearchedNotes(found.Unsearched)
	if len(found.Unchecked) > 0 {
		notes = append(notes, p.UncheckedFiles(found.Unchecked))
	}
	if found.Total > len(found.Matches) {
		notes = append(notes, fmt.Sprintf("These are the first %s; %s lists them all.", number(len(found.Matches)), p.command("grep", "--all")))
	}
	if slices.ContainsFunc(found.Matches, func(line search.Line) bool { return line.Withheld }) {
		notes = append(notes, "Press s to show secrets.")
	}
	return review.Page{
		Title: fmt.Sprintf("%s for %s, %s gone", count(found.Total, "line"), textfmt.Quote(pattern), number(found.Gone)),
		Notes: notes, Rows: len(found.Matches),
		Row: func(i int) (string, review.Place) {
			line := found.Matches[i]
			return p.lineRow(line, workspace, true), review.Place{Snapshot: line.Snapshot.ID, Path: line.Path, Line: line.Number}
		},
	}
}

func (p Page) placeTitle(s *snap.Snapshot, path string) string {
	return p.path(path) + " in snapshot " + string(s.ID) + ", " + textfmt.Clock(s.Time, p.Now)
}

// DirectoryInReview is what ls lists.
func (p Page) DirectoryInReview(dir *search.Directory) review.Page {
	page := review.Page{
		Title: p.placeTitle(dir.Snapshot, dir.Self.Path), Rows: len(dir.Entries),
		Row: func(i int) (string, review.Place) {
			return p.itemRow(dir.Entries[i]), review.Place{Snapshot: dir.Snapshot.ID, Path: dir.Entries[i].Path}
		},
	}
	if dir.Self.Rest != 0 {
		page.Notes = []string{"The snapshot does not hold all of this directory, so there may have been more."}
	}
	return page
}

// UnshownInReview stands for a file whose lines are not shown, and says why.
func (p Page) UnshownInReview(file *search.Directory, isSecret bool) review.Page {
	page := p.DirectoryInReview(file)
	page.IsFile = true
	switch {
	case isSecret:
		page.Notes = []string{"It may hold a secret. Press s to show secrets."}
	case file.Self.Kind == snap.File && file.Self.Size > 0:
		page.Notes = []string{"It is binary, or too large to show. Print it with: " + p.command("show").ID(file.Snapshot.ID).Paths(file.Self.Path).String()}
	}
	return page
}

// FileInReview is a text file, to be opened at a place's line.
func (p Page) FileInReview(s *snap.Snapshot, place review.Place, content []byte) review.Page {
	const mostBytesOfALine = 16 << 10
	var starts []int32
	end := 0
	for line := range bytes.Lines(content) {
		starts, end = append(starts, int32(end)), end+len(line)
	}
	width := len(strconv.Itoa(len(starts)))
	return review.Page{
		Title: p.placeTitle(s, place.Path), Rows: len(starts), First: place.Line - 1, IsFile: true,
		Row: func(i int) (string, review.Place) {
			line, _, _ := bytes.Cut(content[starts[i]:min(len(content), int(starts[i])+mostBytesOfALine)], []byte("\n"))
			text := strings.ReplaceAll(textfmt.Clean(strings.TrimSuffix(string(line), "\r")), "\t", "    ")
			return p.Style.Dim(fmt.Sprintf(" %*d  ", width, i+1)) + text, place
		},
	}
}
