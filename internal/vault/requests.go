package vault

// This file has every request that a client can make.

import (
	"context"
	"errors"
	"os"

	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/storage/catalog"
	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/internal/storage/wire"
	"github.com/snapguard/snapguard/internal/upkeep"
	"github.com/snapguard/snapguard/snap"
)

// A connection is the server's side of one client.
type connection struct {
	*Server
	*link
	// reader keeps collection away from the blobs that the client has sent, or been told
	// that the vault has. It is nil until the client asks.
	reader *repo.Reader
	writer *pack.Writer
	// unsynced counts the blobs in writer, and room the bytes that may come before the
	// vault is measured again.
	unsynced int
	room     int64
	syncs    int
	// roomy is what the last measure found, and upgraded asks the store once.
	roomy    bool
	upgraded func() bool
	// failure is why a put failed. Later ones are then passed over.
	failure error
	wasFull bool
}

// converse returns nil once the client has gone.
func (c *connection) converse(ctx context.Context) error {
	for first := true; ; first = false {
		k, body, err := c.read(c.Server.patience)
		switch {
		case errors.Is(err, errLongFrame):
			return refuse(BadRequest, "%v", err)
		case errors.Is(err, os.ErrDeadlineExceeded):
			return refuse(BadRequest, "a request did not come within %v", c.Server.patience)
		case err != nil:
			return nil //nolint:nilerr // A client may go at any time.
		case first != (k == kindHello):
			return refuse(BadRequest, "this is not how a snapguard client begins")
		}
		answer, err := c.handle(ctx, k, body)
		if why := ReasonOf(err); why == BadRequest || why == BadVersion {
			return err
		}
		switch {
		case err != nil:
			c.Log(err)
			c.wasFull = c.wasFull || k != kindFinish && isFull(err)
			err = c.send(kindRefused, encodeRefusal(err))
		case k == kindGet:
			err = c.out.Flush()
		case k != kindPut && k != kindPing:
			err = c.send(kindOK, answer)
		}
		if err != nil {
			return nil //nolint:nilerr // The client has gone, or has stopped reading.
		}
	}
}

func (c *connection) handle(ctx context.Context, k kind, body []byte) (answer []byte, err error) {
	switch k {
	case kindHello:
		r := wire.NewReader(string(body[:min(len(body), 64)]))
		if said, theirs := r.String(), r.Uint(); said != greeting || theirs != version {
			return nil, refuse(BadVersion, "the vault speaks version %d of the protocol", version)
		}
		return encodeHello(), nil
	case kindList:
		return c.list(body)
	case kindBase:
		return c.base(ctx, string(body))
	case kindHave:
		return c.have(ctx, body)
	case kindPut:
		return nil, c.put(ctx, body)
	case kindCommit:
		return c.commit(ctx, body)
	case kindGet:
		return nil, c.get(body)
	case kindFinish:
		return nil, c.finish(ctx)
	case kindPing:
		return nil, nil
	}
	return nil, refuse(BadRequest, "there is no request %d", k)
}

// list answers with the records whose receipts come after a number, as far as they
// fit. When there are none left, it answers with the facts of the vault.
func (c *connection) list(body []byte) ([]byte, error) {
	r := wire.NewReader(wire.Share(body))
	after := r.Uint()
	records, err := c.records()
	if err != nil {
		return nil, err
	}
	var w wire.Writer
	for i := 0; i < len(records) && len(w) < listPage; i++ {
		if records[i].Receipt.Number > after {
			w.String(catalog.Encode(&records[i]))
		}
	}
	if len(w) > 0 {
		return w, nil
	}
	space, err := c.space()
	w.String("")
	for _, n := range []int64{int64(c.Hold), c.Now().UnixNano(), space.Used, roomFor(space, records)} {
		w.Int(n)
	}
	gone := goneNote.Read(c.repo)
	w.Count(len(gone))
	for _, g := range gone {
		w.String(string(g.ID))
		w.Bool(g.ByOwner)
	}
	return w, err
}

// records returns the vault's records, in the order of their receipts.
func (s *Server) records() ([]snap.Snapshot, error) {
	s.alone.Lock() // Or each connection could be reading a catalog of its own.
	defer s.alone.Unlock()
	return s.repo.Snapshots()
}

// begin makes the connection one that adds to the vault.
func (c *connection) begin(ctx context.Context) error {
	if c.reader != nil {
		return nil
	}
	if space, err := c.space(); err == nil && space.Room() < space.Used/8 {
		c.Tidy(ctx, false)
	}
	c.alone.Lock()
	defer c.alone.Unlock()
	reader, err := c.repo.Read(ctx)
	if err != nil {
		return err
	}
	reader.Snapshots = nil // They would stay in memory for as long as the client does.
	c.reader = reader
	c.adding++
	c.repo.Exchange().Packs.Refresh()
	c.writer = c.repo.Exchange().Packs.NewWriter()
	return nil
}

// finish undoes begin. It makes what has come safe, and then tidies up: if the vault was
// found full, the blobs that no record names make way for a smaller snapshot.
func (c *connection) finish(ctx context.Context) error {
	if c.reader == nil {
		return nil
	}
	err := errors.Join(c.failure, c.sync())
	c.reader.Close()
	c.alone.Lock()
	c.adding--
	c.alone.Unlock()
	c.Tidy(ctx, c.wasFull || isFull(err))
	c.reader, c.failure, c.wasFull = nil, nil, false
	return err
}

func isFull(err error) bool { return ReasonOf(err) == Full || repo.IsFull(err) }

// base answers with the ref of the newest part at a path, which a client need not send again.
func (c *connection) base(ctx context.Context, path string) ([]byte, error) {
	if err := c.begin(ctx); err != nil {
		return nil, err
	}
	records, err := c.records()
	return []byte(c.newestAt(records, path).Ref), err
}

func (c *connection) have(ctx context.Context, body []byte) ([]byte, error) {
	ids, err := decodeIDs(body)
	if err := errors.Join(err, c.failure); err != nil {
		return nil, err
	}
	if err := c.begin(ctx); err != nil {
		return nil, err
	}
	var w wire.Writer
	for _, id := range ids {
		has, err := c.writer.HasSound(id)
		if err != nil {
			return nil, err
		}
		w.Bool(has)
	}
	return w, nil
}

// put has no answer. Its failure is that of the next have, or of a commit that lacks the blob.
func (c *connection) put(ctx context.Context, body []byte) error {
	if len(body) < idSize {
		return refuse(BadRequest, "a put has no id")
	}
	if c.failure == nil {
		c.failure = c.store(ctx, pack.ID(body), body[idSize:])
	}
	if errors.Is(c.failure, snap.ErrDamaged) {
		return refuse(BadRequest, "a blob is not what its id says")
	}
	return nil
}

func (c *connection) store(ctx context.Context, id pack.ID, record []byte) error {
	// maxUnsynced bounds the memory of a Writer, and measureEvery what other
	// connections can add unseen.
	const maxUnsynced, measureEvery = 16 << 10, 4 << 20
	if err := c.begin(ctx); err != nil {
		return err
	}
	record, err := c.tightIfNeeded(id, record)
	if err != nil {
		return err
	}
	cost := int64(len(record) + pack.Overhead)
	if cost > c.room {
		c.repackFor(ctx, cost)
		space, err := c.space()
		if err != nil {
			return err
		}
		room := roomForBlobs(space)
		if cost > room {
			return fullError(space)
		}
		c.roomy = upkeep.IsRoomy(space)
		c.room = max(cost, min(room/(2*maxClients), measureEvery))
	}
	c.room -= cost
	if err := c.writer.Receive(id, record); err != nil {
		return err
	}
	if c.unsynced++; c.unsynced < maxUnsynced {
		return nil
	}
	return c.sync()
}

// roomForBlobs leaves a little, so that what has come whole can still be recorded.
func roomForBlobs(space repo.Space) int64 { return space.Room() - min(2*maxRecord, space.Budget/16) }

// sync makes the blobs that have come readable, and safe from a power cut.
func (c *connection) sync() error {
	// After so many blobs, looking for more in each new pack would take longer than a merge.
	const many = 4 << 10
	err := c.writer.Commit()
	wasLarge := c.unsynced >= many
	c.writer, c.unsynced, c.room = c.repo.Exchange().Packs.NewWriter(), 0, 0
	// A client that sends little is usually gone before this, and so does not wait for it.
	if c.syncs++; c.syncs%16 == 0 || wasLarge {
		c.mergePacks(context.Background())
	}
	return err
}

// get answers for each blob with its record, or with nothing if the vault has no sound one.
func (c *connection) get(body []byte) error {
	ids, err := decodeIDs(body)
	for i := 0; i < len(ids) && err == nil; i++ {
		failure := c.repo.Exchange().Packs.Record(ids[i], func(record []byte) { err = c.write(kindOK, record) })
		if errors.Is(failure, snap.ErrDamaged) {
			err = c.write(kindOK)
		} else if failure != nil {
			err = failure
		}
	}
	return err
}
