package text

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/search"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/snap"
)

// SearchingSnapshots labels the progress bar of find and grep.
const SearchingSnapshots = "Searching snapshots"

// fewestRows are shown however small the screen is.
const fewestRows = 3

// MostRows is how many results a page needs to be given in order to fill the screen.
func (p Page) MostRows() int { return p.Style.Height + fewestRows }

// screenful returns a page of a heading, as many of total rows as fit the screen, or all
// of them, and the closing lines. Rows are worded only if they are shown.
func (p Page) screenful(heading string, total int, row func(i int) string, closing []string, all bool) string {
	shown := total
	if !all {
		// Besides the rows there are a count of the others, a blank line and the prompt.
		room := p.Style.Height - 3 - p.screenLines(heading) - p.screenLines(closing...)
		for shown = 0; shown < total; shown++ {
			if room -= p.screenLines(row(shown)); room < 0 && shown >= fewestRows {
				break
			}
		}
	}
	var out lines
	out.add(heading)
	for i := range shown {
		out.add(row(i))
	}
	if shown < total {
		out.addf("  … and %s more, which --all lists", number(total-shown))
	}
	if total > 0 && len(closing) > 0 {
		out.add("")
	}
	for _, line := range closing {
		out.add(line)
	}
	return out.String()
}

// screenLines returns how many lines of the screen some lines of text take. Only a terminal wraps them.
func (p Page) screenLines(text ...string) (total int) {
	for _, line := range text {
		total++
		if p.Style.Terminal {
			total += max(textfmt.Width(line)-1, 0) / p.Style.Width
		}
	}
	return total
}

// state is the column that says whether something is lost.
func (p Page) state(word string, isLost bool) string {
	if !isLost {
		return strings.Repeat(" ", len(word))
	}
	return p.Style.Red(word)
}

// pathOfKind ends the path of a directory with a slash.
func (p Page) pathOfKind(path string, kind snap.Kind) string {
	if kind == snap.Dir && path != "/" {
		return p.path(path) + "/"
	}
	return p.path(path)
}

// bringBack offers a restore, and says so if that would replace what is there.
func (p Page) bringBack(id snap.ID, path string, isDeleted bool) string {
	offer := "Make it what it was"
	if isDeleted {
		offer = "Bring it back"
	}
	return "  " + offer + ": " + p.command("restore").ID(id).Paths(path).String()
}

// notSearched tells of the paths that some snapshots do not cover, those that no rule leaves out first.
func (p Page) notSearched(gaps []snap.Gap) []string {
	if len(gaps) == 0 {
		return nil
	}
	first := gaps[max(slices.IndexFunc(gaps, func(gap snap.Gap) bool { return !gap.Reason.ByRule() }), 0)]
	line := fmt.Sprintf("  Not covered, so not searched: %s (%s)", p.path(first.Path), first.Reason)
	if len(gaps) > 1 {
		line += fmt.Sprintf(" and %s, which --json lists", count(len(gaps)-1, "more path"))
	}
	return []string{line}
}

// noMatch words an empty result, which is no all-clear where data is damaged.
func noMatch(sentence string, unsearched *search.Unsearched) string {
	if len(unsearched.Damaged) > 0 {
		return sentence + ", as far as the store can be read."
	}
	return sentence + "."
}

// DamageInSearch is the warning that a search could not read some paths.
func (p Page) DamageInSearch(damaged []search.Damage) string {
	const listed = 3
	message := "the answer is incomplete, since the stored data of " + count(len(damaged), "path") + " is missing or damaged:"
	for _, damage := range damaged[:min(len(damaged), listed)] {
		message += fmt.Sprintf("\n    %s in %s", p.path(damage.Path), damage.Snapshot)
	}
	if len(damaged) > listed {
		message += fmt.Sprintf("\n    and %s more (--json lists them all)", number(len(damaged)-listed))
	}
	return message + "\n  See what is affected with: " + p.command("verify").String()
}

// A FindQuery is what find was asked.
type FindQuery struct {
	Pattern      string
	Deleted, All bool
}

// Find is the page of the find command.
func (p Page) Find(found *search.Names, query FindQuery) string {
	var closing []string
	if query.Pattern != "" && len(found.NeverHeld) > 0 {
		closing = append(closing, "  "+p.gapsInBrief("Matches, but is in no snapshot", found.NeverHeld))
	}
	closing = append(closing, p.notSearched(found.Unsearched.Gaps)...)
	if len(found.Matches) == 0 {
		heading := "No snapshot holds a path"
		if query.Deleted {
			heading = "No snapshot holds a deleted path"
		}
		if query.Pattern != "" {
			heading += " that matches " + textfmt.Quote(query.Pattern)
		}
		return p.screenful(noMatch(heading, found.Unsearched), 0, nil, closing, true)
	}
	deleted := 0
	for deleted < len(found.Matches) && found.Matches[deleted].Deleted {
		deleted++
	}
	heading := fmt.Sprintf("%s, %s deleted, each with the last snapshot that has it:", count(len(found.Matches), "path"), number(deleted))
	names, inside := found.Matches, map[string]int{}
	if !query.All {
		names, inside = foldDeleted(found.Matches, deleted)
	}
	first := names[0]
	if !first.Deleted {
		closing = append(closing, "  See its versions: "+p.command("log").Paths(first.Path).String())
	} else if first.Kind == snap.File {
		closing = append(closing, "  See it: "+p.command("show").ID(first.Snapshot.ID).Paths(first.Path).String())
	}
	closing = append(closing, p.bringBack(first.Snapshot.ID, first.Path, first.Deleted))
	return p.screenful(heading, len(names), func(i int) string {
		row := p.nameRow(names[i])
		if n := inside[names[i].Path]; n > 0 {
			row += p.Style.Dim("  with " + number(n) + " more in it")
		}
		return row
	}, closing, query.All)
}

func (p Page) nameRow(name search.Name) string {
	return fmt.Sprintf("  %s  %s  %-16s  %s", p.state("deleted", name.Deleted), p.Style.Bold(string(name.Snapshot.ID)),
		textfmt.Clock(name.Snapshot.Time, p.Now), p.pathOfKind(name.Path, name.Kind))
}

// foldDeleted leaves out what went with a deleted directory, and counts it for that
// directory, if there is more than a few. The first deleted of the names are deleted.
func foldDeleted(names []search.Name, deleted int) (kept []search.Name, inside map[string]int) {
	const few = 10
	inside = map[string]int{}
	if deleted <= few {
		return names, inside
	}
	lastSeen := map[string]*snap.Snapshot{}
	for _, name := range names[:deleted] {
		lastSeen[name.Path] = name.Snapshot
	}
	for _, name := range names[:deleted] {
		top := name.Path
		for top != "/" && lastSeen[path.Dir(top)] == name.Snapshot {
			top = path.Dir(top)
		}
		if top == name.Path {
			kept = append(kept, name)
		} else {
			inside[top]++
		}
	}
	return append(kept, names[deleted:]...), inside
}

// WithSimilarNames adds to the error for an unknown path the paths that were found for its name.
func (p Page) WithSimilarNames(err error, name string, found *search.Names) error {
	const listed = 5
	f := *p.Explain(err)
	if len(found.Matches) > 0 {
		f.Message += "\n  Snapshots have these paths with a name like it:"
		for _, match := range found.Matches[:min(len(found.Matches), listed)] {
			f.Message += "\n" + p.nameRow(match)
		}
		if len(found.Matches) > listed {
			f.Message += fmt.Sprintf("\n  … and %s more: %s", number(len(found.Matches)-listed), p.command("find").String()+" -- "+textfmt.Shell(name))
		}
		f.Message += "\n  See the first one's versions: " + p.command("log").Paths(found.Matches[0].Path).String()
	}
	if len(found.Unsearched.Damaged) > 0 {
		f.Message += "\n  But " + p.DamageInSearch(found.Unsearched.Damaged)
	}
	return &f
}

// Grep is the page of the grep command, with a screenful of matches.
func (p Page) Grep(found *search.Lines, req search.GrepRequest) string {
	if found.Total == 0 {
		heading := "No line matches in any version of the text files in " + p.scope(req.Scope)
		if req.OnlyGone {
			heading = "No line that matches is gone from the text files in " + p.scope(req.Scope)
		}
		return p.screenful(noMatch(heading, found.Unsearched), 0, nil, p.notSearched(found.Unsearched.Gaps), true)
	}
	anyMasked := slices.ContainsFunc(found.Matches, func(line search.Line) bool { return line.Masked })
	row := func(i int) string { return p.lineRow(found.Matches[i], req.Scope.Dir, false) }
	return p.screenful(grepHeading(found), found.Total, row, p.grepClosing(found, found.Matches[0], anyMasked), false)
}

// GrepAll writes every match, of which there is at least one.
func (p Page) GrepAll(w io.Writer, found *search.Lines, req search.GrepRequest) error {
	out := bufio.NewWriter(w)
	fmt.Fprintln(out, grepHeading(found))
	var first search.Line
	anyMasked := false
	for line := range found.All() {
		first, anyMasked = cmp.Or(first, line), anyMasked || line.Masked
		if _, err := fmt.Fprintln(out, p.lineRow(line, req.Scope.Dir, true)); err != nil {
			return err
		}
	}
	if err := found.Err(); err != nil {
		return err
	}
	fmt.Fprintf(out, "\n%s\n", strings.Join(p.grepClosing(found, first, anyMasked), "\n"))
	return out.Flush()
}

func grepHeading(found *search.Lines) string {
	return fmt.Sprintf("%s, %s gone, each with the last snapshot that has it:", count(found.Total, "line"), number(found.Gone))
}

func (p Page) grepClosing(found *search.Lines, first search.Line, anyMasked bool) []string {
	closing := p.notSearched(found.Unsearched.Gaps)
	if anyMasked {
		closing = append(closing, "  Some lines have a token masked, which --secrets shows.")
	}
	if !first.Withheld {
		closing = append(closing, "  See the file: "+p.command("show").ID(first.Snapshot.ID).Paths(first.Path).String())
	}
	return append(closing, p.bringBack(first.Snapshot.ID, first.Path, first.Deleted))
}

// lineRow words a match. A path in the current directory is relative to it, to leave room for the text.
func (p Page) lineRow(line search.Line, dir string, whole bool) string {
	name := p.path(line.Path)
	if rest, isBelow := strings.CutPrefix(line.Path, dir+"/"); isBelow {
		name = textfmt.Quote(rest)
	}
	start := fmt.Sprintf("  %s  %s  %s:%d: ", p.state("gone", line.Gone), p.Style.Bold(string(line.Snapshot.ID)), name, line.Number)
	if line.Withheld {
		return start + p.Style.Dim("(a secret, which --secrets shows)")
	}
	text := strings.ReplaceAll(textfmt.Clean(strings.TrimLeft(line.Text, " \t")), "\t", " ")
	if line.Clipped {
		text = "…" + text + "…"
	}
	if whole {
		return start + text
	}
	if !p.Style.Terminal {
		return start + p.clip(text)
	}
	// The text goes on to the end of the screen's line, or of the next if little is left of that.
	const fewestColumns = 30
	room := p.Style.Width - textfmt.Width(start)%p.Style.Width
	if room < fewestColumns {
		room += p.Style.Width
	}
	return start + textfmt.Clip(text, room)
}

// UncheckedFiles is the warning that there is no telling whether some files' lines are gone.
func (p Page) UncheckedFiles(files []string) string {
	names := p.path(files[0])
	if len(files) > 1 {
		names += " and " + count(len(files)-1, "more file")
	}
	return names + " cannot be read on disk, so no line there is called gone"
}
