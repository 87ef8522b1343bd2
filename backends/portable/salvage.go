package portable

import (
	"bytes"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/snap"
)

// A Find is a captured directory that no record names.
type Find struct {
	// Part has no Path if only the packs tell of the directory.
	Part snap.Part
	// Time is that of the capture or, with no Path, of the last change within it.
	Time time.Time
}

// Salvage finds what lost records may have named: the last capture of each path,
// and every whole directory in the packs that neither those, nor the recorded
// parts, nor another such directory leads to. The finds are oldest first.
func (s *Store) Salvage(ctx context.Context, recorded []snap.Part) ([]Find, error) {
	s.packs.Refresh()
	heads, err := s.headFinds()
	if err != nil {
		return nil, err
	}
	r := newReach()
	known := map[snap.Digest]bool{}
	var finds []Find
	parts := slices.Clone(recorded)
	for _, find := range heads {
		if !slices.ContainsFunc(recorded, func(p snap.Part) bool { return p.Digest == find.Part.Digest }) {
			finds = append(finds, find)
		}
		parts = append(parts, find.Part)
	}
	for _, part := range parts {
		top, err := s.Open(part)
		if err != nil || !holds(part) {
			continue // It leads to nothing in the packs.
		}
		known[top.Digest] = true
		r.note(top)
		if _, err := r.walk.below(ctx, top); err != nil {
			return nil, err
		}
	}
	strays, err := s.strays(ctx, r, known)
	finds = append(finds, strays...)
	slices.SortStableFunc(finds, func(a, b Find) int { return a.Time.Compare(b.Time) })
	return finds, err
}

func (s *Store) headFinds() (finds []Find, err error) {
	files, err := pack.List(s.path(headDir))
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		info, err := os.Stat(s.path(headDir, file.Name))
		if err != nil {
			return nil, err
		}
		h := s.readHead(file.Name)
		if h != nil {
			finds = append(finds, Find{h.part, info.ModTime()})
		}
	}
	return finds, nil
}

// strays returns the outermost whole directories that r has not reached, one for
// each digest that is not known.
func (s *Store) strays(ctx context.Context, r *reach, known map[snap.Digest]bool) ([]Find, error) {
	dirs, err := s.looseDirs(ctx)
	if err != nil {
		return nil, err
	}
	v := newVerifier(s)
	var whole []Find
	var keys []pack.ID
	var digests []snap.Digest
	for i := range dirs {
		dir := snap.Node{Entry: &dirs[i], In: &tree{store: s}}
		lost, err := v.missing(ctx, dir)
		if err != nil {
			return nil, err
		}
		if len(lost) > 0 {
			continue
		}
		below, err := r.walk.below(ctx, dir)
		if err != nil {
			return nil, err
		}
		changed := below.value
		dir.Mtime = snap.Time{Sec: changed.Unix()}
		whole = append(whole, Find{newPart("", snap.Copy, dir.Entry), changed})
		keys = append(keys, nodeKey(dir.Entry))
		digests = append(digests, dir.Digest)
	}
	var finds []Find
	for i, find := range whole {
		if !r.reached[keys[i]] && !known[digests[i]] {
			known[digests[i]] = true
			finds = append(finds, find)
		}
	}
	return finds, nil
}

// looseDirs returns an entry for each blob that is a directory's whole node. The
// directory's own name, mode and owner were in its parent or its record.
func (s *Store) looseDirs(ctx context.Context) (dirs []snap.Entry, err error) {
	ids, err := s.blobIDs()
	if err != nil {
		return nil, err
	}
	var blob []byte
	for _, id := range ids {
		blob, err = s.packs.Get(id, blob)
		if errors.Is(err, snap.ErrDamaged) {
			continue
		}
		err = errors.Join(err, ctx.Err())
		if err != nil {
			return nil, err
		}
		entries, decodeErr := decodeNode(string(blob))
		if decodeErr != nil || len(entries) == 0 || !bytes.Equal(encodeNode(entries), blob) {
			continue
		}
		dir := snap.Entry{
			Kind: snap.Dir, Mode: 0o700, UID: uint32(os.Geteuid()), GID: uint32(os.Getegid()),
			Ref: (&layout{chunks: []chunk{{id, int64(len(blob))}}}).ref(), Digest: digestOf(entries), Totals: snap.Totals{Counted: true},
		}
		for i := range entries {
			dir.Totals.Add(&entries[i])
		}
		dirs = append(dirs, dir)
	}
	return dirs, nil
}

func (s *Store) blobIDs() (ids []pack.ID, err error) {
	packs, err := s.packs.Packs()
	if err != nil {
		return nil, err
	}
	for _, p := range packs {
		_, _, err := s.packs.Live(p, func(id pack.ID) bool {
			ids = append(ids, id)
			return false
		})
		if err != nil {
			return nil, err
		}
	}
	return ids, nil
}

// A reach finds the directories that something leads to. A damaged one leads nowhere.
type reach struct {
	// walk sums a directory up as the time of the last change in it.
	walk *nodeWalk[time.Time]
	// reached holds the nodeKey of each directory that a part or another directory names.
	reached map[pack.ID]bool
}

func newReach() *reach {
	r := &reach{reached: map[pack.ID]bool{}}
	r.walk = newNodeWalk(func(changed *time.Time, entry snap.Node, below summary[time.Time]) error {
		r.note(entry)
		times := []time.Time{*changed, below.value, entry.Mtime.Time(), entry.Stamp.Ctime.Time()}
		*changed = slices.MaxFunc(times, time.Time.Compare)
		return nil
	})
	return r
}

func (r *reach) note(n snap.Node) {
	if n.IsDir() {
		r.reached[nodeKey(n.Entry)] = true
	}
}
