package vault

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/snapguard/snapguard/backends/portable"
	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/storage/catalog"
	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/snap"
)

// A sender sends snapshots over one connection. It is the portable.Receiver of its exporter.
type sender struct {
	*client
	env      *env.Env
	reader   *repo.Reader
	exporter *portable.Exporter
	// batch holds the blobs that are yet to be asked about, and batchBytes their length.
	batch      []offer
	inBatch    map[pack.ID]bool
	batchBytes int64
	// sent counts the bytes that were put.
	sent int64
	// beforeMuch, if set, is called once before much more is sent, or at muchAfter.
	beforeMuch func() error
	muchAfter  time.Time
	// mending passes over the blobs that the store lacks too.
	mending bool
}

type offer struct {
	id pack.ID
	// blob is nil if it is in the store's packs.
	blob        []byte
	compression pack.Compression
}

const (
	// maxBatchBytes bounds a batch's memory, and what is sent in vain to a full vault.
	maxBatchBytes = 16 << 20
	// A snapshot's home is sent with its workspace if it takes no more than these.
	littleBytes = 1 << 20
	littleTime  = 100 * time.Millisecond
)

func newSender(c *client, e *env.Env, reader *repo.Reader) *sender {
	s := &sender{client: c, env: e, reader: reader}
	s.reset()
	return s
}

// reset forgets what has been offered, some of which may not have been sent.
func (s *sender) reset() {
	s.exporter = s.env.Repo.Exchange().NewExporter(s.ctx, s)
	s.batch, s.inBatch, s.batchBytes, s.beforeMuch = nil, map[pack.ID]bool{}, 0, nil
	s.mending = false
}

// Get implements portable.Receiver.
func (s *sender) Get(id pack.ID, buf []byte) ([]byte, error) {
	if err := s.checkLittle(); err != nil {
		return nil, err
	}
	return s.blob(id, buf)
}

// Offer implements portable.Receiver.
func (s *sender) Offer(id pack.ID, length int64, blob []byte, compression pack.Compression) error {
	if err := s.checkLittle(); err != nil || s.inBatch[id] {
		return err
	}
	if s.beforeMuch != nil && s.batchBytes+length > littleBytes {
		if err := s.muchIsComing(); err != nil {
			return err
		}
	}
	s.batch, s.inBatch[id] = append(s.batch, offer{id, slices.Clone(blob), compression}), true
	s.env.Progress.Bytes.Add(length)
	if s.batchBytes += length; s.batchBytes < maxBatchBytes && len(s.batch) < maxIDs {
		return nil
	}
	if err := s.muchIsComing(); err != nil {
		return err
	}
	return s.flush()
}

func (s *sender) checkLittle() error {
	if s.beforeMuch != nil && time.Now().After(s.muchAfter) {
		return s.muchIsComing()
	}
	return nil
}

func (s *sender) muchIsComing() error {
	first := s.beforeMuch
	if first == nil {
		return nil
	}
	s.beforeMuch = nil
	return first()
}

// flush sends those blobs of the batch that the vault lacks.
func (s *sender) flush() error {
	batch := s.batch
	s.batch, s.batchBytes = nil, 0
	clear(s.inBatch)
	if len(batch) == 0 {
		return nil
	}
	ids := make([]pack.ID, len(batch))
	for i := range batch {
		ids[i] = batch[i].id
	}
	has, err := s.have(ids)
	for i := 0; i < len(batch) && err == nil; i++ {
		if !has[i] {
			err = s.sendBlob(batch[i])
		}
	}
	return err
}

func (s *sender) sendBlob(o offer) (err error) {
	put := func(record []byte) {
		s.sent += int64(len(record))
		err = s.put(o.id, record)
	}
	if o.blob == nil {
		unread := s.env.Repo.Exchange().Packs.Record(o.id, func(record []byte) {
			// Only a server on a socket has idle time in which to repack, and bytes cost more over ssh.
			if s.address.Kind != config.Socket {
				record, err = pack.Tighten(o.id, record)
			}
			if err == nil {
				put(record)
			}
		})
		if s.mending && errors.Is(unread, snap.ErrDamaged) {
			return nil
		}
		return cmp.Or(unread, err)
	}
	record, err := pack.Encode(o.blob, o.compression)
	if err == nil {
		put(record)
	}
	return err
}

// send sends a snapshot, or more of one that the vault holds as earlier. It calls accepted
// with each form of it that the vault acknowledges. Unless the rest is little, the first
// has only the workspace, and promises the other roots.
func (s *sender) send(own, earlier *snap.Snapshot, accepted func(snap.Snapshot)) error {
	record := s.promised(own)
	if earlier != nil {
		record = *earlier
		record.Pinned, record.Roots = own.Pinned, slices.Clone(earlier.Roots)
	}
	commit := func(roots []snap.Root) error {
		record := record
		record.Roots = roots
		held, err := s.commit(&record)
		if ReasonOf(err) == LabelTaken { // The store lets a label be used again, and the vault does not.
			record.Label += "-" + string(record.ID)
			held, err = s.commit(&record)
		}
		if err == nil {
			accepted(held)
		}
		return err
	}
	defer func() { s.beforeMuch = nil }()
	isOwn := func(root snap.Root) bool { return root.Role == snap.Workspace || root.Role == snap.GitCommon }
	for _, workspaceFirst := range []bool{true, false} {
		for i := range record.Roots {
			root := &own.Roots[i]
			if isOwn(*root) != workspaceFirst || earlier != nil && !canCompleteRoot(root, &earlier.Roots[i]) {
				continue
			}
			parts, err := s.export(root, &record.Roots[i])
			if err != nil {
				_ = s.muchIsComing() // The workspace counts even so, if the vault still listens.
				return err
			}
			record.Roots[i].Parts = parts
		}
		if workspaceFirst && earlier == nil && slices.ContainsFunc(own.Roots, isOwn) {
			workspace := slices.Clone(record.Roots)
			s.beforeMuch, s.muchAfter = func() error { return commit(workspace) }, time.Now().Add(littleTime)
		}
	}
	if earlier != nil && slices.Equal(repo.PartsIn(record.Roots), repo.PartsIn(earlier.Roots)) {
		return nil
	}
	err := commit(record.Roots)
	if ReasonOf(err) != "" {
		_ = s.muchIsComing() // As above.
	}
	return err
}

// promised returns a snapshot's record with nothing of it sent yet.
func (s *sender) promised(own *snap.Snapshot) snap.Snapshot {
	record := *own
	record.Roots = slices.Clone(own.Roots)
	for i, root := range own.Roots {
		record.Roots[i].Parts = []snap.Part{s.env.Repo.Exchange().Promise(root.Parts[0])}
	}
	// What calls named only tells whose a change is, and must not keep the files out.
	if len(catalog.Encode(&record)) > maxRecord/2 {
		record.Named = nil
	}
	return record
}

// export sends the data of a root, and returns its parts as they complete those of
// held. The two are at different paths if the root has been moved since it was sent.
func (s *sender) export(root, held *snap.Root) ([]snap.Part, error) {
	parts := slices.Clone(held.Parts)
	for _, part := range root.Parts {
		part.Origin = cmp.Or(root.Parts[0].Origin, root.Path) + part.Path[len(root.Path):]
		top, err := s.reader.OpenPart(part)
		if err != nil {
			return nil, err
		}
		part.Path = held.Path + part.Path[len(root.Path):]
		if held.Parts[0].Origin == "" {
			part.Origin = ""
		}
		base, err := s.base(part.Path)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(parts, func(p snap.Part) bool { return p.Path == part.Path }); i >= 0 {
			parts[i], err = s.exporter.Complete(part, top, parts[i], base)
		} else {
			part, err = s.exporter.Export(part, top, base)
			parts = append(parts, part)
		}
		if err != nil {
			return nil, err
		}
	}
	return parts, s.flush()
}
