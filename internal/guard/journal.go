package guard

import (
	"context"
	"path"
	"slices"

	"github.com/snapguard/snapguard/backends"
	"github.com/snapguard/snapguard/snap"
	"github.com/snapguard/snapguard/watcher"
)

// smallRoot is the number of files below which a root is always walked. That
// takes about as long as the daemon's look through /proc, and cannot miss anything.
const smallRoot = 2000

func isSmall(parts []snap.Part) bool {
	totals := (&snap.Root{Parts: parts}).Totals()
	return len(parts) > 0 && totals.Counted && totals.Files < smallRoot
}

// journal returns what tells a capture where things have changed, if anything
// does. With walk it spares nothing, but still gives the next capture a token.
func (g *Guard) journal(req backends.Request, walk bool) backends.Journal {
	var client backends.Journal = g.daemonClient(req.Rules)
	if own := g.watch.Load(); own != nil && own.root == req.Path {
		client = own
	}
	switch {
	case isSmall(req.Previous):
		return nil
	case walk:
		return tokenOnly{client}
	default:
		return client
	}
}

func (g *Guard) daemonClient(rules snap.Rules) watcher.Client {
	return watcher.Client{Dir: g.store.Path(daemonDir), Rules: rules}
}

type tokenOnly struct{ backends.Journal }

func (t tokenOnly) Since(ctx context.Context, path, _ string) backends.Changes {
	return t.Journal.Since(ctx, path, "")
}

// audit takes a snapshot through the journal and another by a full walk. It
// returns the later one that was recorded, and the paths that only the walk found changed.
func (g *Guard) audit(ctx context.Context, req SnapshotRequest) (_ *Taken, missed []string, err error) {
	client, root := g.daemonClient(snap.Rules{}), req.Targets[0].Path
	token := client.Since(ctx, root, "").Token
	guided, err := g.Snapshot(ctx, req)
	if err != nil || token == "" || isSmall(guided.Snapshot.Roots[0].Parts) {
		return guided, nil, err
	}
	req.Walk = true
	walked, err := g.Snapshot(ctx, req)
	if err != nil || !walked.Recorded() {
		return guided, nil, err
	}
	// What changed during the two is no miss.
	meanwhile := client.Since(ctx, root, token)
	c, err := g.Compare(ctx, Span{From: &guided.Snapshot, To: &walked.Snapshot})
	if err != nil {
		return nil, nil, err
	}
	defer c.Close()
	slices.Sort(meanwhile.Dirs)
	for _, change := range c.Changes {
		_, told := slices.BinarySearch(meanwhile.Dirs, path.Dir(change.Path))
		// The root itself and known hard links are looked at whatever the journal says.
		looked := change.Path == root || change.Before.Kind != snap.Dir && change.Before.Stamp.Links > 1
		if !meanwhile.All && !told && !looked && innermost(meanwhile.Trees, change.Path) == "" && snap.Within(change.Path, root) {
			missed = append(missed, change.Path)
		}
	}
	return walked, missed, nil
}
