package vault

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/storage/catalog"
	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/internal/storage/wire"
	"github.com/snapguard/snapguard/internal/sys/flock"
	"github.com/snapguard/snapguard/snap"
)

// Options are what a vault's owner decides.
type Options struct {
	// Dir is absolute.
	Dir string
	// Hold is how long each snapshot that is accepted from now on is kept.
	Hold   time.Duration
	Limits repo.Limits
	Now    func() time.Time
	// Log is told of each refusal, and of failures that no client hears of.
	Log func(error)
}

// DefaultHold is the hold unless the owner gives another.
const DefaultHold = 14 * 24 * time.Hour

// A Server keeps one vault. Several, in any processes, may keep the same.
type Server struct {
	Options
	repo *repo.Repo
	// patience is frameTime.
	patience time.Duration
	// alone is held for whatever takes much memory.
	alone sync.Mutex
}

// markNote tells a vault from an ordinary store, whose snapshots are not a server's to drop.
const markNote repo.Note[bool] = "vault"

// A NotAVaultError means that a directory holds no vault.
type NotAVaultError struct {
	Dir string
	// IsStore is set if it holds an ordinary store.
	IsStore bool
}

func (e *NotAVaultError) Error() string { return "there is no vault in " + e.Dir }

// Open returns the server of a vault that exists.
func Open(opts Options) (*Server, error) {
	r, err := repo.Open(repo.Options{Path: opts.Dir, Backend: snap.Copy, MinFree: opts.Limits.MinFree})
	if err != nil {
		return nil, err
	}
	s := &Server{Options: opts, repo: r, patience: frameTime}
	records, err := r.Snapshots()
	if err != nil {
		return nil, err
	}
	isOrdinary := slices.ContainsFunc(records, func(held snap.Snapshot) bool { return held.Receipt.Number == 0 })
	if len(records) == 0 && r.IsNew() || !markNote.Read(r) && (isOrdinary || r.Sealed()) {
		return s, &NotAVaultError{Dir: opts.Dir, IsStore: !r.IsNew()}
	}
	return s, nil
}

// Create is Open, but makes the vault if need be.
func Create(ctx context.Context, opts Options) (*Server, error) {
	s, err := Open(opts)
	if missing, ok := errors.AsType[*NotAVaultError](err); err != nil && (!ok || missing.IsStore) {
		return nil, err
	}
	if markNote.Read(s.repo) {
		return s, nil
	}
	if err := s.repo.Create(ctx); err != nil {
		return nil, &UnusableError{Dir: opts.Dir, Err: err}
	}
	s.repo.Reserve(0)
	return s, markNote.Write(s.repo, true)
}

// An UnusableError means that no vault can be kept in a directory.
type UnusableError struct {
	Dir string
	Err error
}

func (e *UnusableError) Error() string {
	return "no vault can be kept in " + e.Dir + ": " + e.Err.Error()
}

// maxClients is how many connections are served at once, by all servers together.
const maxClients = 8

// takePlace waits briefly for one of the places that there are for connections.
func (s *Server) takePlace() (*flock.Lock, error) {
	for range 100 {
		for place := range maxClients {
			lock, err := flock.Try(filepath.Join(s.repo.Dir(), fmt.Sprintf("client-%d.lock", place)), flock.Exclusive)
			if !repo.IsBusy(err) {
				return lock, err
			}
		}
		time.Sleep(20 * time.Millisecond)
	}
	return nil, refuse(Busy, "%d clients are connected already", maxClients)
}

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
	// failure is why a put failed. Later ones are then passed over.
	failure error
	wasFull bool
}

// Serve answers one client until it goes, or ctx ends, and closes the connection. It
// returns why it turned the client away, if it did.
func (s *Server) Serve(ctx context.Context, conn net.Conn) error {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	place, err := s.takePlace()
	if err != nil {
		return s.turnAway(conn, err)
	}
	c := &connection{Server: s, link: newLink(conn, s.patience)}
	err = c.converse(ctx)
	if err != nil {
		err = s.turnAway(conn, err)
	}
	conn.Close()
	if c.reader != nil {
		_ = c.sync() // What has come is kept, if it can be, so that the next push resumes.
		c.reader.Close()
	}
	place.Release()
	if c.reader != nil {
		s.Tidy(ctx, c.wasFull)
	}
	return err
}

// turnAway gives a last answer, for which it does not wait long.
func (s *Server) turnAway(conn net.Conn, why error) error {
	s.Log(why)
	_ = newLink(conn, time.Second).send(kindRefused, encodeRefusal(why)) // The client may have gone.
	return why
}

func encodeRefusal(err error) []byte {
	refused, ok := errors.AsType[*RefusedError](err)
	switch {
	case ok:
	case repo.IsFull(err):
		refused = refuse(Full, "its disk is full")
	case repo.IsBusy(err):
		refused = refuse(Busy, "another process is at work on it")
	default:
		refused = refuse(Broken, "%v", err)
	}
	var w wire.Writer
	w.String(string(refused.Reason))
	w.String(refused.Detail[:min(len(refused.Detail), 1024)])
	return w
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
			c.wasFull = c.wasFull || ReasonOf(err) == Full || repo.IsFull(err)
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
	c.repo.Exchange().Packs.Refresh()
	c.writer = c.repo.Exchange().Packs.NewWriter()
	return nil
}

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
	cost := int64(len(record) + pack.Overhead)
	if cost > c.room {
		space, err := c.space()
		if err != nil {
			return err
		}
		// Blobs leave a little, so that what has come whole can still be recorded.
		room := space.Room() - min(2*maxRecord, space.Budget/16)
		if cost > room {
			return fullError(space)
		}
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

// sync makes the blobs that have come readable, and safe from a power cut.
func (c *connection) sync() error {
	err := c.writer.Commit()
	c.writer, c.unsynced, c.room = c.repo.Exchange().Packs.NewWriter(), 0, 0
	if c.repo.Exchange().Packs.Untidy() && c.alone.TryLock() {
		defer c.alone.Unlock()
		c.repo.Exchange().Tidy(context.Background())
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
