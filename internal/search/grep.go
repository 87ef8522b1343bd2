package search

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"slices"
	"sync"

	"github.com/snapguard/snapguard/backends/dirtree"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/mask"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/risks"
	"github.com/snapguard/snapguard/snap"
)

// A GrepRequest says which lines to look for, and where.
type GrepRequest struct {
	Pattern *LinePattern
	Scope   history.Scope
	// OnlyGone leaves out the lines that may still be in their files.
	OnlyGone bool
	// Secrets asks for the text of lines in secrets too.
	Secrets bool
	// Limit, unless it is zero, is how many matches to return. The others are only counted.
	Limit int
}

// A Line is one distinct line of a path.
type Line struct {
	// Source is the last version that has it, and Number where it first is in that, from 1.
	*Source
	Number int
	// Text has no line ending. It is empty if it is Withheld, lacks a token of a well-known
	// shape if it is Masked, and is only the part around the match if it is Clipped.
	Text                      string
	Withheld, Masked, Clipped bool
	// Gone says that the file at the path does not have the line now. If that cannot be
	// read, the line is not gone.
	Gone bool
}

// A Source is a version of a file in which lines were found.
type Source struct {
	Path string
	// Snapshot is the last that has this version.
	Snapshot *snap.Snapshot
	// Deleted says that nothing is at the path now.
	Deleted bool

	last     int
	digest   snap.Digest
	isSecret bool
}

// Lines is what Grep found.
type Lines struct {
	// Matches has the lines that are gone first, and then those that were seen last.
	Matches []Line
	// Total and Gone count all matches, whatever the limit.
	Total, Gone int
	// Unchecked are files with matches that cannot be read on disk, sorted.
	Unchecked  []string
	Unsearched *Unsearched
}

// Grep searches each version of each text file in a scope. It leaves out git's own
// directories, unless they are named.
func Grep(ctx context.Context, h *history.History, req GrepRequest) (*Lines, error) {
	g := &grep{GrepRequest: req, history: h, secretNames: sync.OnceValue(func() *risks.SecretNames { return SecretNames(h) })}
	unsearched, err := walkScope(ctx, h, req.Scope, func(file string, versions []Version) error {
		if path.Base(file) == ".git" && !slices.Contains(req.Scope.Paths, file) {
			return fs.SkipDir
		}
		return g.searchPath(ctx, file, versions)
	})
	if err != nil {
		return nil, err
	}
	g.found.Unsearched = unsearched
	g.sortAndCut()
	slices.Sort(g.found.Unchecked)
	for i := range g.found.Matches {
		line := &g.found.Matches[i]
		_, isCopyOfSecret := g.secretDigests.Load(line.digest)
		switch {
		case req.Secrets:
		case line.isSecret || isCopyOfSecret:
			line.Text, line.Withheld = "", true
		default:
			if masked := mask.Tokens(line.Text); masked != line.Text {
				line.Text, line.Masked = masked, true
			}
		}
	}
	return &g.found, nil
}

// SecretNames returns the test for paths whose content is shown only when that is asked for.
func SecretNames(h *history.History) *risks.SecretNames {
	view := snap.View{}
	// Without a view of home, its secrets are still known by their usual paths.
	if top, err := dirtree.Open(dirtree.Options{Path: h.Env.Home}); h.Env.Home != "" && err == nil {
		view[h.Env.Home] = top
	}
	return risks.NewSecretNames(h.Env.Home, h.Workspaces(), view, h.Env.Agents)
}

// walkScope is Walk for paths that a user named. Each must be in some snapshot, since
// otherwise to find nothing there would mean nothing.
func walkScope(ctx context.Context, h *history.History, scope history.Scope, visit Visit) (*Unsearched, error) {
	var met sync.Map
	unsearched, err := Walk(ctx, h, scope.Paths, func(path string, versions []Version) error {
		// The first path to be visited is a named one, or a root below that.
		if slices.Contains(scope.Paths, path) || history.RootAt(versions[0].Last, path) != nil {
			met.Store(paths.Innermost(scope.Paths, path), true)
		}
		return visit(path, versions)
	})
	if err != nil {
		return nil, err
	}
	for _, named := range scope.Paths {
		_, wasMet := met.Load(named)
		switch {
		case wasMet && h.Last(func(s *snap.Snapshot) bool { return s.Root(named) != nil }) == nil:
			unsearched.noteGap(snap.Gap{Path: named, Reason: snap.Outside}) // Only some roots below it were searched.
		case wasMet || unsearched.overlaps(named):
		case scope.Named && !paths.MayExist(named):
			return nil, &history.NeverSeenError{Path: named}
		default:
			uncovered := history.Scope{Location: scope.Location, Paths: []string{named}, Named: scope.Named}
			return nil, &history.NoSnapshotError{Scope: uncovered, HasOthers: len(h.Snapshots) > 0}
		}
	}
	unsearched.sort()
	return unsearched, nil
}

type grep struct {
	GrepRequest
	history     *history.History
	secretNames func() *risks.SecretNames
	// barren holds the digests of the versions that have no match, so that a renamed or
	// copied file is not read again. secretDigests holds those of secrets that have one.
	barren, secretDigests sync.Map

	mu    sync.Mutex
	found Lines
}

// searchPath searches the versions of one path, and then looks which lines it has now.
func (g *grep) searchPath(ctx context.Context, file string, versions []Version) error {
	var lines []Line
	var texts []lineText
	var seen, inNewest map[lineText]bool
	for i := range versions {
		v := &versions[i]
		if !v.Present() || v.Kind != snap.File || v.Size == 0 {
			continue
		}
		found, err := g.searchVersion(ctx, file, v, i == 0)
		if err := v.Failed(file, err); err != nil {
			return err
		}
		if len(found.hits) == 0 {
			continue
		}
		if i == 0 && err == nil && !v.Torn {
			inNewest = found.seen
		}
		source := &Source{Path: file, Snapshot: v.Last, last: v.last, digest: v.Digest, isSecret: found.holdsKey || g.secretNames().Has(file)}
		if source.isSecret && v.Digest.Known() {
			g.secretDigests.Store(v.Digest, true)
		}
		if seen == nil {
			seen = make(map[lineText]bool, len(found.hits))
		}
		for _, hit := range found.hits {
			if !seen[hit.lineText] {
				seen[hit.lineText] = true
				texts = append(texts, hit.lineText)
				lines = append(lines, Line{Source: source, Number: hit.number, Text: hit.text, Clipped: hit.whole != 0})
			}
		}
	}
	if len(lines) == 0 {
		return nil
	}
	now, err := onDisk(file).Stat()
	inLive := inNewest
	if err == nil && (inNewest == nil || !now.Untouched(versions[0].Entry)) {
		inLive, err = g.searchLive(ctx, file, &now)
	}
	for i := range lines {
		lines[i].Gone = err == nil && !inLive[texts[i]]
		lines[i].Deleted = err == nil && now.Kind == snap.Absent
	}
	g.add(lines, err == nil)
	return ctx.Err()
}

// searchVersion searches one version, unless its bytes are known to have no match.
func (g *grep) searchVersion(ctx context.Context, file string, v *Version, isNewest bool) (found scan, err error) {
	if _, isBarren := g.barren.Load(v.Digest); isBarren {
		return scan{}, nil
	}
	stored, err := v.Open()
	if err != nil {
		return scan{}, err
	}
	defer stored.Close()
	isDone := false
	if isNewest && v.Digest.Known() && v.Size >= worthReadingLive {
		found, isDone = g.searchUntouched(ctx, file, v)
	}
	if !isDone {
		found, err = searchText(ctx, g.Pattern, stored, v.Size)
	} else if found.isText {
		err = stored.Check() // Damage is reported all the same.
	}
	g.history.Env.Progress.Bytes.Add(v.Size)
	if err == nil && len(found.hits) == 0 && v.Digest.Known() {
		g.barren.Store(v.Digest, true)
	}
	return found, err
}

// worthReadingLive is the size from which it costs less to open a file than to expand its stored bytes.
const worthReadingLive = 2 << 10

// searchUntouched searches a version on disk, if the file has not been touched since it
// was captured. That is several times faster than to decompress it.
func (g *grep) searchUntouched(ctx context.Context, file string, v *Version) (found scan, isDone bool) {
	now, err := onDisk(file).Stat()
	if err != nil || v.Torn || !now.Untouched(v.Entry) {
		return scan{}, false
	}
	live, err := onDisk(file).OpenFile(false)
	if err != nil {
		return scan{}, false
	}
	defer live.Close()
	found, err = searchText(ctx, g.Pattern, live, v.Size)
	return found, err == nil && live.Entry.Untouched(v.Entry) && !live.Changed()
}

// searchLive returns the matching lines of what is on disk.
func (g *grep) searchLive(ctx context.Context, file string, now *snap.Entry) (map[lineText]bool, error) {
	if now.Kind != snap.File {
		return nil, nil
	}
	content, err := onDisk(file).OpenFile(false)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	found := scan{pattern: g.Pattern}
	err = found.read(ctx, content)
	return found.seen, err
}

// add takes the lines of one path.
func (g *grep) add(lines []Line, checked bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !checked {
		g.found.Unchecked = append(g.found.Unchecked, lines[0].Path)
	}
	for _, line := range lines {
		if line.Gone {
			g.found.Gone++
		} else if g.OnlyGone {
			continue
		}
		g.found.Total++
		g.found.Matches = append(g.found.Matches, line)
	}
	const slack = 1000 // So that they are not sorted for every path.
	if g.Limit > 0 && len(g.found.Matches) > 2*g.Limit+slack {
		g.sortAndCut()
	}
}

func (g *grep) sortAndCut() {
	slices.SortFunc(g.found.Matches, func(a, b Line) int {
		order := cmp.Or(trueFirst(a.Gone, b.Gone), b.last-a.last)
		if order == 0 && a.Source != b.Source {
			order = snap.ComparePaths(a.Path, b.Path)
		}
		if order == 0 {
			order = cmp.Or(a.Number-b.Number, cmp.Compare(a.Text, b.Text))
		}
		return order
	})
	if g.Limit > 0 {
		g.found.Matches = g.found.Matches[:min(g.Limit, len(g.found.Matches))]
	}
}
