package search

import (
	"context"
	"errors"
	"io/fs"
	"iter"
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
	// Limit, unless it is zero, is how many matches to put in Matches. The others are only counted.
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

	last        int
	fingerprint fingerprint
	isSecret    bool
	// older is the version of the path before this one that has a match, if there is one.
	older *Source
}

// Lines is what Grep found. The lines that are gone come first, and then those that were seen last.
type Lines struct {
	// Matches is filled if there is a limit. Without one, All has them, until Close.
	Matches []Line
	// Total and Gone count all matches, whatever the limit.
	Total, Gone int
	// Unchecked are files with matches that cannot be read on disk, sorted.
	Unchecked  []string
	Unsearched *Unsearched

	batches      []batch
	spool        spool
	showsSecrets bool
	err          error
}

// All returns the matches in order. Err must be asked afterwards.
func (l *Lines) All() iter.Seq[Line] {
	return func(yield func(Line) bool) {
		for i := 0; i < len(l.batches) && l.err == nil; i++ {
			var packed []byte
			for packed, l.err = l.spool.get(&l.batches[i]); len(packed) > 0; {
				var line Line
				if line, packed = l.batches[i].unpack(packed); !yield(l.shown(line)) {
					return
				}
			}
		}
	}
}

// Err returns why All ended early, if it did.
func (l *Lines) Err() error { return l.err }

// Close gives back the room that the matches take.
func (l *Lines) Close() { l.spool.close() }

func (l *Lines) shown(line Line) Line {
	switch {
	case l.showsSecrets:
	case line.isSecret:
		line.Text, line.Withheld = "", true
	default:
		if masked := mask.Tokens(line.Text); masked != line.Text {
			line.Text, line.Masked = masked, true
		}
	}
	return line
}

// Grep searches each version of each text file in a scope. It leaves out git's own
// directories, unless they are named.
func Grep(ctx context.Context, h *history.History, req GrepRequest) (*Lines, error) {
	g := &grep{GrepRequest: req, history: h, secretNames: sync.OnceValue(func() *risks.SecretNames { return SecretNames(h) })}
	g.found = Lines{showsSecrets: req.Secrets, spool: spool{room: mostInMemory}}
	unsearched, err := walkScope(ctx, h, req.Scope, func(file string, versions []Version) error {
		if path.Base(file) == ".git" && !slices.Contains(req.Scope.Paths, file) {
			return fs.SkipDir
		}
		return g.searchPath(ctx, file, versions)
	})
	if err != nil {
		g.found.Close()
		return nil, err
	}
	g.found.Unsearched = unsearched
	g.sortAndCut()
	slices.Sort(g.found.Unchecked)
	for _, b := range g.found.batches {
		b.isSecret = b.isSecret || g.comesFromSecret(b.Source)
	}
	if req.Limit > 0 {
		for line := range g.found.All() {
			if g.found.Matches = append(g.found.Matches, line); len(g.found.Matches) == req.Limit {
				break
			}
		}
	}
	return &g.found, nil
}

// comesFromSecret reports whether a version is a copy of a secret, or a later one of a secret that was renamed.
func (g *grep) comesFromSecret(source *Source) bool {
	_, found := g.secrets.Load(source.fingerprint)
	for older := source.older; older != nil && !found; older = older.older {
		_, found = g.goneSecrets.Load(older.fingerprint)
	}
	return found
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
	// copied file is not read again. secrets holds the fingerprints of secrets that have one,
	// and goneSecrets those of them whose paths are deleted.
	barren, secrets, goneSecrets sync.Map

	mu    sync.Mutex
	found Lines
}

// sourceHits are the lines of a source that no later version has.
type sourceHits struct {
	*Source
	hits []hit
}

// searchPath searches the versions of one path, and then looks which lines it has now.
func (g *grep) searchPath(ctx context.Context, file string, versions []Version) error {
	var sources []sourceHits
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
		source := &Source{Path: file, Snapshot: v.Last, last: v.last, fingerprint: found.fingerprint(v.Size), isSecret: found.holdsKey || g.secretNames().Has(file)}
		if source.isSecret {
			g.secrets.Store(source.fingerprint, true)
		}
		if seen == nil {
			seen = make(map[lineText]bool, len(found.hits))
		}
		if len(sources) > 0 {
			sources[len(sources)-1].older = source
		}
		sources = append(sources, sourceHits{source, slices.DeleteFunc(found.hits, func(h hit) bool {
			inLater := seen[h.lineText]
			seen[h.lineText] = true
			return inLater
		})})
	}
	if len(sources) == 0 {
		return nil
	}
	now, err := onDisk(file).Stat()
	inLive := inNewest
	if err == nil && (inNewest == nil || !now.Untouched(versions[0].Entry)) {
		inLive, err = g.searchLive(ctx, file, &now)
	}
	for _, source := range sources {
		source.Deleted = err == nil && now.Kind == snap.Absent
		if source.Deleted && source.isSecret {
			g.goneSecrets.Store(source.fingerprint, true)
		}
	}
	if err := g.add(sources, inLive, err == nil); err != nil {
		return err
	}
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

// add takes the lines of one path. If it was checked on disk, inLive has those that are there.
func (g *grep) add(sources []sourceHits, inLive map[lineText]bool, checked bool) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !checked {
		g.found.Unchecked = append(g.found.Unchecked, sources[0].Path)
	}
	for _, source := range sources {
		gone, there := batch{Source: source.Source, gone: true}, batch{Source: source.Source}
		for _, h := range source.hits {
			switch {
			case checked && !inLive[h.lineText]:
				g.found.Gone++
				gone.add(h)
			case g.OnlyGone:
				continue
			default:
				there.add(h)
			}
			g.found.Total++
		}
		if err := errors.Join(g.keep(gone), g.keep(there)); err != nil {
			return err
		}
	}
	return nil
}

func (g *grep) keep(b batch) error {
	if b.packed == nil {
		return nil
	}
	if g.Limit == 0 {
		if err := g.found.spool.put(&b); err != nil {
			return err
		}
	}
	g.found.batches = append(g.found.batches, b)
	const slack = 100 // So that they are not sorted for every path.
	if g.Limit > 0 && len(g.found.batches) > 2*g.Limit+slack {
		g.sortAndCut()
	}
	return nil
}

// sortAndCut keeps the batches that have the first lines, up to the limit.
func (g *grep) sortAndCut() {
	batches := g.found.batches
	slices.SortFunc(batches, compareBatches)
	if g.Limit == 0 {
		return
	}
	kept := 0
	for room := g.Limit; room > 0 && kept < len(batches); kept++ {
		room -= batches[kept].count
	}
	g.found.batches = slices.Delete(batches, kept, len(batches))
}
