package vault

// This file decides what the vault accepts.

import (
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/storage/catalog"
	"github.com/snapguard/snapguard/internal/sys/flock"
	"github.com/snapguard/snapguard/snap"
)

const (
	// maxWeight bounds the memory that the records take: there is room for about 8,000.
	maxWeight = 24 << 20
	// maxCatalog is a little more than records of that weight can take on disk.
	maxCatalog = maxWeight/2 + 2<<20
	// maxAhead is how far a client's clock may be ahead of the vault's.
	maxAhead = 24 * time.Hour
	// maxParts is the most that one root may have.
	maxParts = 256
)

// commit answers with the record as the vault now has it, once that is safe from a power cut.
func (c *connection) commit(ctx context.Context, body []byte) ([]byte, error) {
	if len(body) > maxRecord {
		return nil, refuse(BadSnapshot, "its record is larger than %d bytes", maxRecord)
	}
	if err := c.begin(ctx); err != nil {
		return nil, err
	}
	if err := c.sync(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, checkTime)
	defer cancel()
	release, err := c.lockRecords(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	offered, err := catalog.Decode(string(body))
	if err != nil {
		return nil, refuse(BadSnapshot, "%v", err)
	}
	accepted, err := c.accept(ctx, offered)
	if errors.Is(err, snap.ErrDamaged) && c.failure != nil {
		return nil, c.failure
	}
	return []byte(catalog.Encode(&accepted)), err
}

// lockRecords keeps every other server, and the owner's commands, from changing the records.
func (s *Server) lockRecords(ctx context.Context) (release func(), err error) {
	s.alone.Lock()
	lock, err := flock.Wait(ctx, filepath.Join(s.repo.Dir(), "vault.lock"), flock.Exclusive)
	if err != nil {
		s.alone.Unlock()
		return nil, err
	}
	return func() {
		lock.Release()
		s.alone.Unlock()
	}, nil
}

func (c *connection) accept(ctx context.Context, offered snap.Snapshot) (snap.Snapshot, error) {
	records, err := c.repo.Snapshots()
	if err != nil {
		return offered, err
	}
	now := c.Now()
	record, earlier, err := admit(records, offered, now, c.repo.Exchange().IsPromise)
	if err != nil {
		return offered, err
	}
	// The hold is counted in whole seconds, and never gets shorter.
	if until := now.Add(c.Hold).Truncate(time.Second).Add(time.Second); until.After(record.Receipt.Until) {
		record.Receipt.Until = until
	}
	space, err := c.space()
	if err != nil {
		return offered, err
	}
	if space.Room() < 2*int64(len(catalog.Encode(&record))) {
		return offered, fullError(space)
	}
	if weightOf(records)+weightOf([]snap.Snapshot{record}) > maxWeight {
		return offered, refuse(Full, "it holds as many snapshots as it can")
	}
	c.repo.Exchange().Packs.Refresh()
	if err := c.checkTrees(ctx, records, &record, earlier); err != nil {
		return offered, errors.Join(refuse(BadSnapshot, "%v", err), err)
	}
	return record, c.reader.Accept(ctx, &record, maxCatalog)
}

// admit returns the record to keep for one that is offered, if its trees then pass. If
// the id is known, earlier is the record that has it. Only the parts and a pin are then
// taken from the one offered.
func admit(records []snap.Snapshot, offered snap.Snapshot, now time.Time, isPromise func(snap.Part) bool) (record snap.Snapshot, earlier *snap.Snapshot, err error) {
	if err := checkForm(&offered); err != nil {
		return record, nil, err
	}
	var last uint64
	for i := range records {
		last = max(last, records[i].Receipt.Number)
		if records[i].ID == offered.ID {
			earlier = &records[i]
		}
	}
	if earlier != nil {
		record, err = amended(earlier, &offered, isPromise)
		return record, earlier, err
	}
	if offered.Time.After(now.Add(maxAhead)) {
		return record, nil, refuse(BadSnapshot, "its time is more than a day ahead of the vault's clock")
	}
	for i := range records {
		if err := checkTakesNothing(&offered, &records[i]); err != nil {
			return record, nil, err
		}
	}
	offered.Receipt, offered.Pulled = snap.Receipt{Number: last + 1, Time: now}, time.Time{}
	return offered, nil, nil
}

// checkForm refuses a record that snapguard would not have written. Ids are all of one
// length, so that none is the start of another.
func checkForm(s *snap.Snapshot) error {
	isID := func(id snap.ID) bool {
		return len(id) == 6 && strings.Trim(string(id), "abcdefghijklmnopqrstuvwxyz") == ""
	}
	isPath := func(p string) bool { return path.IsAbs(p) && path.Clean(p) == p && !strings.Contains(p, "\x00") }
	isBound := s.Trigger == snap.SessionStart || s.Trigger == snap.SessionEnd
	ok := isID(s.ID) && s.ID != s.Session.ID && len(s.Roots) > 0 &&
		(s.Session.ID == "" && !isBound || isID(s.Session.ID) && isPath(s.Session.Workspace))
	roots := map[string]bool{}
	for _, root := range s.Roots {
		ok = ok && !roots[root.Path] && len(root.Parts) <= maxParts && root.Parts[0].Path == root.Path
		roots[root.Path] = true
		parts := map[string]bool{}
		for _, part := range root.Parts {
			ok = ok && !parts[part.Path] && isPath(part.Path) && snap.Within(part.Path, root.Path) && (part.Origin == "" || isPath(part.Origin))
			parts[part.Path] = true
		}
	}
	if !ok {
		return refuse(BadSnapshot, "its record has a malformed id or path, or too many parts")
	}
	return nil
}

// checkTakesNothing refuses a new record that would answer to a name of one that is held:
// its id, its label, or the start or end of its session.
func checkTakesNothing(s, held *snap.Snapshot) error {
	if s.ID == held.Session.ID || s.Session.ID == held.ID {
		return refuse(IDTaken, "another snapshot or session has its id")
	}
	if s.Session.ID != "" && s.Session.ID == held.Session.ID {
		isOutside := func(a, bound *snap.Snapshot) bool {
			return bound.Trigger == snap.SessionStart && (a.Trigger == bound.Trigger || a.Time.Before(bound.Time)) ||
				bound.Trigger == snap.SessionEnd && (a.Trigger == bound.Trigger || a.Time.After(bound.Time))
		}
		if isOutside(s, held) || !s.Session.Began.Equal(held.Session.Began) {
			return refuse(IDTaken, "it does not fit the session %s that the vault holds", s.Session.ID)
		}
	}
	if s.Label != "" && strings.EqualFold(s.Label, held.Label) {
		return refuse(LabelTaken, "snapshot %s has its label", held.ID)
	}
	return nil
}

func amended(earlier, offered *snap.Snapshot, isPromise func(snap.Part) bool) (snap.Snapshot, error) {
	record := *earlier
	samePath := func(a, b snap.Root) bool { return a.Path == b.Path }
	if !sameMoment(earlier, offered) || !slices.EqualFunc(earlier.Roots, offered.Roots, samePath) {
		return record, refuse(IDTaken, "another snapshot has its id")
	}
	record.Pinned = earlier.Pinned || offered.Pinned
	record.Roots = slices.Clone(earlier.Roots)
	for i := range record.Roots {
		if parts := offered.Roots[i].Parts; !isPromise(parts[0]) { // Another client may have been faster.
			record.Roots[i].Parts = parts
		}
	}
	// Through the encoding, so that it shares no memory with the rest of what was offered.
	encoded := catalog.Encode(&record)
	if len(encoded) > maxRecord {
		return record, refuse(BadSnapshot, "its record is larger than %d bytes", maxRecord)
	}
	return catalog.Decode(encoded)
}

// sameMoment reports whether two records of one id are forms of the same snapshot.
// The first may have gained roots for a tool call or a link, which a vault never takes.
func sameMoment(a, b *snap.Snapshot) bool {
	return a.Time.Equal(b.Time) && a.Trigger == b.Trigger && a.Session.ID == b.Session.ID && len(a.Roots) >= len(b.Roots)
}

func (s *Server) checkTrees(ctx context.Context, records []snap.Snapshot, record, earlier *snap.Snapshot) error {
	exchange := s.repo.Exchange()
	for i, root := range record.Roots {
		if earlier != nil && slices.Equal(root.Parts, earlier.Roots[i].Parts) {
			continue
		}
		for _, part := range root.Parts {
			if err := exchange.Check(ctx, part, s.newestAt(records, part.Path)); err != nil {
				return err
			}
		}
		if earlier != nil {
			if err := exchange.CheckCompletes(ctx, earlier.Roots[i].Parts, root.Parts); err != nil {
				return err
			}
		}
	}
	return nil
}

// newestAt returns the last part that was accepted of a path, or the zero Part.
func (s *Server) newestAt(records []snap.Snapshot, path string) snap.Part {
	for i := range slices.Backward(records) {
		for _, root := range records[i].Roots {
			for _, part := range root.Parts {
				if part.Path == path && !s.repo.Exchange().IsPromise(part) {
					return part
				}
			}
		}
	}
	return snap.Part{}
}

// weightOf returns no less than the bytes that records take in memory.
func weightOf(records []snap.Snapshot) (weight int64) {
	for i := range records {
		s := &records[i]
		words := len(s.Named) + len(s.Forgotten) + len(s.SavedLate) + len(s.Session.Command) + len(s.Reversal.Undone) + 2*len(s.Moves)
		weight += int64(512 + 2*len(catalog.Encode(s)) + 32*words)
		for _, part := range repo.PartsIn(s.Roots) {
			weight += int64(384 + len(part.Path))
		}
	}
	return weight
}

// space measures the vault. Its records count, and so do blobs that none names yet.
func (s *Server) space() (repo.Space, error) {
	space, err := s.repo.Space(s.Limits)
	if err != nil {
		return space, err
	}
	unfinished, err := s.repo.Unfinished()
	space.Used += unfinished + s.repo.CatalogSize()
	return space, err
}

// roomFor returns how many bytes more the vault would take.
func roomFor(space repo.Space, records []snap.Snapshot) int64 {
	if weightOf(records) > maxWeight-8<<10 {
		return 0
	}
	return max(space.Room(), 0)
}

func fullError(space repo.Space) error {
	if space.Budget-space.Used > space.Free-space.Floor {
		return refuse(Full, "its disk is nearly full")
	}
	return refuse(Full, "it has reached its --max-size")
}
