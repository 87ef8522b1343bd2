package restore

import (
	"cmp"
	"slices"

	"github.com/snapguard/snapguard/internal/gitdir"
	"github.com/snapguard/snapguard/snap"
)

// listings are one directory in the source, on disk and in Since.
type listings struct {
	want, have, since snap.Listing
	// liveNames maps names in the source to their other spellings on disk.
	liveNames map[string]string
}

// liveName returns the spelling on disk, and in Since, of a name in the source.
func (l *listings) liveName(name string) string { return cmp.Or(l.liveNames[name], name) }

func (l *listings) close() {
	l.want.Close()
	l.have.Close()
	l.since.Close()
}

// dir plans a path that is a directory in the source, on disk, or both.
func (p *planner) dir(at planPath) (*op, error) {
	if err := p.ctx.Err(); err != nil {
		return nil, err
	}
	var l listings
	defer l.close()
	var err error
	l.want, err = at.want.List()
	if snap.GapOf(err) != 0 {
		at.want = at.want.WithGap(snap.GapOf(err))
		return p.unknownInSource(at), nil
	} else if err != nil {
		return nil, snap.At(at.path, err)
	}
	l.have, err = at.have.List()
	if err != nil {
		return nil, snap.At(at.path, err)
	}
	l.since, err = at.since.Search()
	if err != nil && snap.GapOf(err) == 0 {
		return nil, snap.At(at.path, err)
	}
	o := at.op(keep)
	may := p.permitted(at)
	differs := o.want != o.have || !metadataMatches(at.want.Entry, at.have.Entry)
	if may && differs && at.undo && !at.unfinished() {
		verdict, allowed, err := p.undoVerdict(at)
		if err != nil {
			return nil, err
		}
		may = allowed
		if verdict != nil {
			o.skip = verdict.skip
		}
	}
	onlyMissing := p.Floor >= IfMissing
	forced := p.Force && (at.undo && p.permitted(at) || onlyMissing)
	if o.have != snap.Dir && o.have != snap.Absent && !may && !forced && (!p.onWay[at.path] || onlyMissing) {
		if (at.undo || onlyMissing) && o.skip == 0 {
			// A file has taken the directory's place. That is a conflict if anything should go into it.
			wanted, _ := p.children(at, &l)
			if len(wanted) > 0 {
				o.skip = snap.Conflict
			}
		}
		return o.ifNeeded(), nil
	}
	isGit := at.want.IsDir() && (gitdir.LooksLikeOne(l.want) || at.want.Rest != 0 && gitdir.LooksLikeOne(l.have))
	if isGit {
		at.git = atGitDir
	} else if l.want.Get(".git").Kind != snap.Absent || l.have.Get(".git").Kind != snap.Absent {
		at.git = outsideGit // A work tree may lie in a bare repository. Its *.lock files are not git's.
	}
	o.children, err = p.children(at, &l)
	if err != nil {
		return nil, err
	}
	if err := p.decideDir(at, &l, o, may); err != nil {
		return nil, err
	}
	if o.want != snap.Dir && o.action == keep && at.inScope && gitdir.LooksLikeOne(l.have) && o.active() {
		// A repository that cannot go whole stays whole.
		o.children, o.skip = nil, cmp.Or(o.skip, snap.Conflict)
	}
	if isGit && o.active() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.gitDirs = append(p.gitDirs, at.path)
	}
	return o.ifNeeded(), nil
}

func (o *op) ifNeeded() *op {
	if o.action == keep && o.skip == 0 && !o.fixTime && len(o.children) == 0 {
		return nil
	}
	return o
}

// decideDir settles the directory's own op, once those of its children are known.
func (p *planner) decideDir(at planPath, l *listings, o *op, may bool) (err error) {
	busy := slices.ContainsFunc(o.children, func(child *op) bool { return child.changes() || child.respell })
	switch {
	case o.have == o.want:
		if may && !metadataMatches(at.want.Entry, at.have.Entry) {
			o.action = adjust
		}
		// A directory gets its old mtime back only if it will hold the names that it held then.
		exact := may && (!at.undo || at.unfinished() || at.have.Mtime == at.since.Mtime)
		o.fixTime = exact && (busy || at.want.Mtime != at.have.Mtime) || busy && at.want.Rest == 0 && sameNames(l, o)
	case o.want == snap.Dir && (may || busy):
		o.action = write
		o.skip, err = p.obstacle(at)
	case o.want == snap.Dir || !may:
	case countChildren(o, remove)+countChildren(o, sweep) < len(l.have.Entries):
		o.skip = p.whyNotEmpty(at, l, o)
	case o.want == snap.Absent:
		o.action = remove
	default:
		o.action = write
		o.skip, err = p.obstacle(at)
		if o.skip == 0 && at.want.Stamp.Links > 1 {
			p.noteLinked(at, o)
		}
	}
	if o.skip != 0 && o.action != keep {
		o.children = nil
	}
	return err
}

func countChildren(o *op, action action) (n int) {
	for _, child := range o.children {
		if child.action == action && child.skip == 0 {
			n++
		}
	}
	return n
}

// sameNames reports whether a directory will hold the names that it once did.
func sameNames(l *listings, o *op) bool {
	fixed := 0
	for _, child := range o.children {
		if child.changes() && (child.want == snap.Absent || child.have == snap.Absent) {
			fixed++
		}
	}
	return 2*len(snap.Names(l.want, l.have))-len(l.want.Entries)-len(l.have.Entries) == fixed
}

// whyNotEmpty returns the reason to list for a directory that cannot go. It is
// zero where a child is listed already, or stays by policy.
func (p *planner) whyNotEmpty(at planPath, l *listings, o *op) snap.Reason {
	switch {
	case o.want != snap.Absent:
		return snap.Conflict
	case slices.ContainsFunc(o.children, func(child *op) bool { return child.action == keep || child.skip != 0 }):
		return 0
	case slices.ContainsFunc(l.have.Entries, func(e snap.Entry) bool { return e.Gap == snap.Excluded }):
		return snap.Excluded
	case at.undo && slices.ContainsFunc(l.have.Entries, func(e snap.Entry) bool { return l.since.Get(e.Name).Name == "" }): // Only a listed node has a name.
		return snap.Conflict
	}
	return 0
}

// child returns the planPath of one name in a directory.
func (p *planner) child(at planPath, l *listings, name string) planPath {
	liveName := l.liveName(name)
	livePath := snap.Join(at.path, liveName)
	at.path = snap.Join(at.path, name)
	if liveName != name && (p.named[livePath] || p.onWay[livePath]) {
		at.path = livePath
	}
	at.name = name
	at.want, at.have, at.since = l.want.Get(name), l.have.Get(liveName), l.since.Get(liveName)
	at.git = at.git.enter(name)
	if at.git != outsideGit && isGitLock(name) && at.want.Kind == snap.File {
		at.want = snap.Unknown(snap.Outside)
	}
	return p.arrive(at)
}

// largeTree is from how many files a directory is not planned beside its siblings. It keeps
// the workers busy by itself, and its listings may take much memory.
const largeTree = 40_000

func (p *planner) children(at planPath, l *listings) ([]*op, error) {
	names := l.matchSpellings(at)
	units := findUnits(l, names)
	ops := make([][]*op, len(names))
	group := p.pool.Group()
	for i, name := range names {
		if isTemp(name) && l.want.Get(name).Kind == snap.Absent {
			ops[i] = []*op{{name: name, action: sweep}}
			continue
		}
		members, ok := units[snap.Database(name)]
		if ok && slices.Contains(members, name) {
			if name == members[0] {
				group.Go(func() (err error) { ops[i], err = p.unit(at, l, members); return err })
			}
			continue
		}
		if isUntouched(l.want.Get(name), l.have.Get(name)) {
			continue
		}
		child := p.child(at, l, name)
		if !child.inScope && !p.onWay[child.path] {
			continue
		}
		visit := func() error {
			o, err := p.visit(child)
			if o != nil {
				o.rank = p.rank(at, child)
				ops[i] = []*op{o}
			}
			return err
		}
		if max(child.want.Totals.Files, child.since.Totals.Files) < largeTree {
			group.Go(visit)
		} else {
			group.Fail(visit())
		}
	}
	err := group.Wait()
	return p.planSpellings(at, l, slices.Concat(ops...)), err
}

// isUntouched is the common case, decided without starting a task.
func isUntouched(want, have snap.Node) bool {
	return want.Kind == snap.File && want.Gap == 0 && have.Gap == 0 && have.Stamp.Links == 1 &&
		want.Stamp.Links == 1 && want.Untouched(have.Entry)
}
