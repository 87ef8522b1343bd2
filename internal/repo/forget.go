package repo

// Forgetting takes paths, or all that holds a text, out of every snapshot. New trees are
// written first, then one rewrite of the catalog names them, and then Scrub deletes the
// old ones. So a crash leaves every snapshot whole, and the same command finishes the job.

import (
	"context"
	"slices"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/backends/portable"
	"github.com/snapguard/snapguard/internal/mask"
	"github.com/snapguard/snapguard/internal/storage/catalog"
	"github.com/snapguard/snapguard/snap"
)

// A Forgetting says what is to be forgotten: either Paths, which are absolute, or Text.
type Forgetting struct {
	Paths []string
	Text  *mask.Secret
	// Progress, if set, counts what has been searched.
	Progress *backends.Progress
}

// A ForgetPlan is what forgetting would do and, after Apply, what it did. Its paths are
// sorted, and may themselves hold the text.
type ForgetPlan struct {
	Forgetting
	// Held are the paths that go, or of which some versions go.
	Held []string
	// Versions counts the distinct files that go from the store, and Bytes is their size.
	Versions int
	Bytes    int64
	// Rewritten are the snapshots that lose some of them. Blanked are those whose prompt,
	// command or label loses the text.
	Rewritten, Blanked []snap.ID
	// Fixed are the snapshots that keep some of it until they are dropped: in a btrfs or
	// ZFS snapshot, or as the path of a root.
	Fixed []snap.Snapshot
	// Native counts the snapshots that are partly on btrfs or ZFS.
	Native int
	// Copies are other paths that have the bytes of a file that goes. They stay.
	Copies []string
	// Unsearched are the paths that could not be looked into, since their data is damaged.
	Unsearched []string

	repo   *Repo
	search forgetSearch
	// keeps says, by its ref, whether a native part keeps something that it does not show.
	keeps map[string]bool
	// changes says that some record differs afterwards.
	changes bool
}

// A forgetSearch finds what is to be forgotten. It remembers what it has read, so that
// going through the snapshots a second time costs only what is new.
type forgetSearch interface {
	// inPart looks at one part of a record's root, and adds the paths that it finds to the plan.
	inPart(ctx context.Context, s *snap.Snapshot, root *snap.Root, part snap.Part) (partFinding, error)
	// keptAt reports whether n, which a native snapshot has where something was found, is to go.
	keptAt(n snap.Node) (bool, error)
}

// A partFinding is what one part has of all that is to be forgotten.
type partFinding struct {
	// holds says that there is some, and edit takes it out unless the part is native.
	holds bool
	edit  *portable.Edit
	// absent are the paths to be forgotten that the part knows not to have existed.
	absent []string
}

// PlanForget works out what is to go, and changes no snapshot. It refuses a store in
// which a record is lost or a directory is damaged, since nothing could be deleted.
func (r *Repo) PlanForget(ctx context.Context, what Forgetting) (*ForgetPlan, error) {
	reader, err := r.Read(ctx)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	if contents, _ := r.contents(); contents.Lost > 0 { // Read has reported any error.
		return nil, &UnverifiedLossError{}
	}
	if err := reader.CheckListable(ctx); err != nil {
		return nil, err
	}
	if what.Progress == nil {
		what.Progress = new(backends.Progress)
	}
	p := &ForgetPlan{Forgetting: what, repo: r, keeps: map[string]bool{}}
	if what.Text != nil {
		p.search = newTextSearch(p)
		_, err := p.rewrite(ctx, reader.Snapshots, nil)
		return p, err
	}
	search := newPathSearch(p)
	p.search = search
	if _, err := p.rewrite(ctx, reader.Snapshots, nil); err != nil {
		return nil, err
	}
	return p, search.finish(ctx, reader.Snapshots)
}

// Changes reports whether any snapshot is changed. If not, Apply still takes what is
// left of earlier records out of the catalog.
func (p *ForgetPlan) Changes() bool { return p.changes }

// WouldHold reports whether a capture of n, which is on disk at one of the plan's paths,
// would bring back something that is forgotten. In doubt it would.
func (p *ForgetPlan) WouldHold(n snap.Node) bool {
	if !n.Present() {
		return false
	}
	// What is on disk is no version in the store, whatever digest it has been lent.
	live := *n.Entry
	live.Digest = snap.Digest{}
	holds, err := p.search.keptAt(snap.Node{Entry: &live, In: n.In})
	return holds || err != nil
}

// Apply rewrites the snapshots, also those taken since the plan was made. Scrub must
// follow. It takes the exclusive lock, so that no capture in flight records an old tree
// afterwards, and any Reader must be closed first.
func (p *ForgetPlan) Apply(ctx context.Context) error {
	r := p.repo
	r.store.SpendReserve()
	lock, err := r.store.Exclusive(ctx)
	if err != nil {
		return writeError(err)
	}
	defer lock.Release()
	w, err := r.portable.NewRewriter()
	if err != nil {
		return writeError(err)
	}
	defer w.Close()
	_, err = r.catalog.Update(ctx, func(c *catalog.Contents) (_ bool, err error) {
		if c.Lost > 0 {
			return false, &UnverifiedLossError{}
		}
		snapshots, _ := r.followed(c.Snapshots)
		if c.Snapshots, err = p.rewrite(ctx, snapshots, w); err != nil {
			return false, err
		}
		r.OweScrub()
		return true, w.Commit()
	})
	return writeError(err)
}

// rewrite fills in the plan, and returns the records as they are afterwards. Without a
// Rewriter their trees stay as they are.
func (p *ForgetPlan) rewrite(ctx context.Context, snapshots []snap.Snapshot, w *portable.Rewriter) ([]snap.Snapshot, error) {
	p.Rewritten, p.Blanked, p.changes = nil, nil, false
	rewritten := slices.Clone(snapshots)
	fixed := map[snap.ID]bool{}
	for i := range rewritten {
		s := &rewritten[i]
		isFixed, err := p.rewriteRoots(ctx, s, w)
		if err != nil {
			return nil, err
		}
		fixed[s.ID] = isFixed || p.Text != nil && hasInOwnPaths(s, p.Text)
		if p.Text != nil && blank(s, p.Text) {
			p.Blanked, p.changes = append(p.Blanked, s.ID), true
		}
	}
	p.Held, p.Unsearched = sortedPaths(p.Held), sortedPaths(p.Unsearched)
	return rewritten, p.findFixed(ctx, rewritten, fixed)
}

// rewriteRoots gives a record new roots, and reports whether a native part keeps something.
func (p *ForgetPlan) rewriteRoots(ctx context.Context, s *snap.Snapshot, w *portable.Rewriter) (isFixed bool, err error) {
	// A root that is there only because a call named it can go, with its path.
	kept, loses := s.Roots[:1:1], false
	for _, root := range s.Roots[1:] {
		if root.Role == snap.Named && p.Text != nil && p.Text.In(root.Path) {
			p.Held, p.changes, loses = append(p.Held, root.Path), true, true
		} else {
			kept = append(kept, root)
		}
	}
	s.Roots = slices.Clone(kept)
	for i := range s.Roots {
		root := &s.Roots[i]
		root.Parts = slices.Clone(root.Parts)
		for k, part := range root.Parts {
			found, err := p.search.inPart(ctx, s, root, part)
			if err != nil {
				return false, err
			}
			for _, path := range found.absent {
				if !slices.Contains(s.Forgotten, path) {
					s.Forgotten, p.changes = append(slices.Clip(s.Forgotten), path), true
				}
			}
			if IsNative(part.Backend) {
				isFixed = isFixed || found.holds
				continue
			}
			loses, p.changes = loses || found.holds, p.changes || found.edit != nil
			if w == nil {
				continue
			}
			if root.Parts[k], err = w.Part(ctx, part, found.edit); err != nil {
				return false, err
			}
		}
	}
	if loses {
		p.Rewritten = append(p.Rewritten, s.ID)
	}
	return isFixed, ctx.Err()
}

// unknown returns the entry of a path that is forgotten: that of one that is excluded.
func unknown(e snap.Entry) snap.Entry {
	if e.Kind == snap.Absent {
		return e
	}
	return snap.Entry{Name: e.Name, Kind: e.Kind, Gap: snap.Excluded}
}

// openAlone returns the top of a part as it was captured, whatever has been renamed in it.
func (r *Repo) openAlone(part snap.Part) (snap.Node, error) {
	if !IsNative(part.Backend) {
		return r.portable.Open(part)
	}
	part.Renames = ""
	return r.open([]snap.Part{part})
}

func sortedPaths(paths []string) []string {
	slices.SortFunc(paths, snap.ComparePaths)
	return slices.Compact(paths)
}

// An editSet lists the paths that edits replace. Many snapshots share an edit, which it
// goes through once for each path that it is at.
type editSet map[editAt]bool

type editAt struct {
	path string
	edit *portable.Edit
}

func (seen editSet) each(path string, edit *portable.Edit, visit func(path string)) {
	if seen[editAt{path, edit}] {
		return
	}
	seen[editAt{path, edit}] = true
	if edit.Replace != nil {
		visit(path)
	}
	for name, below := range edit.Below {
		seen.each(snap.Join(path, name), below, visit)
	}
}
