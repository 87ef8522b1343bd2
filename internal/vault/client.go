package vault

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/storage/catalog"
	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/internal/storage/wire"
	"github.com/snapguard/snapguard/snap"
)

// A client is one connection to a vault, for one goroutine. It ends with its context.
type client struct {
	ctx     context.Context
	address config.Address
	link    *link
	// writing keeps pings out of other frames.
	writing sync.Mutex
	// close may be called again. It returns what the other side has said outside the protocol.
	close func() string
}

func connect(ctx context.Context, e *env.Env, why purpose) (*client, error) {
	address, found := AddressOf(e)
	if !found {
		return nil, ErrNoVault
	}
	conn, err := dial(ctx, e, address, why)
	if err != nil {
		return nil, &AwayError{Address: address, Err: err}
	}
	c := &client{ctx: ctx, address: address, link: newLink(conn, checkTime)}
	open, stop := context.WithCancel(ctx)
	context.AfterFunc(open, func() { conn.Close() })
	c.close = sync.OnceValue(func() string {
		stop()
		conn.Close()
		return conn.finish()
	})
	_ = c.link.send(kindHello, encodeHello()) // A vault that has turned us away has still said why.
	answer, err := c.answer(frameTime)
	if err == nil && string(answer) != string(encodeHello()) {
		err = c.away(errNotAVault)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	go c.ping(open)
	return c, nil
}

var errNotAVault = errors.New("what answers there is not a vault, or a start-up file of its shell prints something")

func (c *client) ping(open context.Context) {
	for tick := time.Tick(frameTime / 4); ; {
		select {
		case <-open.Done():
			return
		case <-tick:
		}
		c.writing.Lock()
		_ = c.link.send(kindPing, nil) // The next request fails too.
		c.writing.Unlock()
	}
}

// away closes a connection that has failed, and returns the error for that.
func (c *client) away(err error) error {
	if c.ctx.Err() != nil {
		c.close()
		return c.ctx.Err()
	}
	switch said := c.close(); {
	case errors.Is(err, errLongFrame), errors.Is(err, errNotAVault):
		err = errNotAVault
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = errors.New("it has stopped answering")
	case said != "":
		err = errors.New(said)
	case errors.Is(err, wire.ErrMalformed):
	default:
		err = errors.New("it has closed the connection")
	}
	return &AwayError{Address: c.address, Err: err}
}

// answer reads one, which is good until the next.
func (c *client) answer(within time.Duration) ([]byte, error) {
	k, body, err := c.link.read(within)
	switch {
	case err != nil:
		return nil, c.away(err)
	case k == kindOK:
		return body, nil
	case k == kindRefused:
		r := wire.NewReader(string(body))
		return nil, &RefusedError{Reason: Reason(r.String()), Detail: r.String()}
	}
	return nil, c.away(errNotAVault)
}

// ask sends a request, and returns its first answer. That may wait for another client's commit.
func (c *client) ask(k kind, body []byte) ([]byte, error) {
	c.writing.Lock()
	err := c.link.send(k, body)
	c.writing.Unlock()
	if err != nil {
		return nil, c.away(err)
	}
	return c.answer(checkTime + frameTime)
}

func (c *client) put(id pack.ID, record []byte) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	if err := c.link.write(kindPut, id[:], record); err != nil {
		return c.away(err)
	}
	return nil
}

func (c *client) have(ids []pack.ID) ([]bool, error) {
	answer, err := c.ask(kindHave, encodeIDs(ids))
	if err == nil && len(answer) != len(ids) {
		return nil, c.away(wire.ErrMalformed)
	}
	has := make([]bool, len(answer))
	for i := range has {
		has[i] = answer[i] != 0
	}
	return has, err
}

// base returns what the vault last accepted of a path, of which only the Ref is set.
func (c *client) base(path string) (snap.Part, error) {
	ref, err := c.ask(kindBase, []byte(path))
	return snap.Part{Ref: string(ref)}, err
}

// finish returns once all that has been put is safe from a power cut. What the vault has
// said that it has may be gone afterwards.
func (c *client) finish() error {
	_, err := c.ask(kindFinish, nil)
	return err
}

// commit returns the record as the vault has it.
func (c *client) commit(s *snap.Snapshot) (snap.Snapshot, error) {
	answer, err := c.ask(kindCommit, []byte(catalog.Encode(s)))
	if err != nil {
		return snap.Snapshot{}, err
	}
	held, err := catalog.Decode(string(answer))
	if err != nil || held.ID != s.ID || len(held.Roots) != len(s.Roots) {
		return held, c.away(wire.ErrMalformed)
	}
	return held, nil
}

// get calls take with the record of each of the blobs that the vault has.
func (c *client) get(ids []pack.ID, take func(pack.ID, []byte) error) error {
	for batch := range slices.Chunk(ids, maxIDs) {
		record, err := c.ask(kindGet, encodeIDs(batch))
		for i, id := range batch {
			if i > 0 {
				record, err = c.answer(frameTime)
			}
			if err == nil && len(record) > 0 {
				err = take(id, record)
			}
			if err != nil {
				c.close() // The rest of the answers are still on their way.
				return err
			}
		}
	}
	return nil
}

// blob returns one blob, after checking its hash.
func (c *client) blob(id pack.ID, buf []byte) (blob []byte, err error) {
	err = c.get([]pack.ID{id}, func(_ pack.ID, record []byte) (err error) {
		blob, err = pack.Decode(id, record, buf)
		return err
	})
	if err == nil && blob == nil {
		return nil, fmt.Errorf("%w: the vault has lost blob %x", snap.ErrDamaged, id[:6])
	}
	return blob, err
}

// A listing is all that a vault says of itself.
type listing struct {
	// records are in the order of their receipts, and at has each one's place.
	records []snap.Snapshot
	at      map[snap.ID]int
	// gone has those that it held once, and whether its owner dropped them.
	gone map[snap.ID]bool
	// settled is the store's own knowledge: the snapshots of which the vault lacks some
	// paths and cannot take them, with their totals in the store when that was found.
	settled    map[snap.ID]snap.Totals
	hold       time.Duration
	now        time.Time
	used, room int64
}

// find returns the record of an id, or nil.
func (l *listing) find(id snap.ID) *snap.Snapshot {
	if i, held := l.at[id]; held {
		return &l.records[i]
	}
	return nil
}

func (l *listing) note(held snap.Snapshot) {
	if earlier := l.find(held.ID); earlier != nil {
		*earlier = held
		return
	}
	l.at[held.ID], l.records = len(l.records), append(l.records, held)
}

func (c *client) list() (*listing, error) {
	l := &listing{at: map[snap.ID]int{}, gone: map[snap.ID]bool{}, settled: map[snap.ID]snap.Totals{}}
	var after uint64
	for size := 0; size < 4*maxCatalog; {
		var request wire.Writer
		request.Uint(after)
		answer, err := c.ask(kindList, request)
		if err != nil {
			return nil, err
		}
		size += len(answer)
		r := wire.NewReader(string(answer))
		record := r.String()
		if record == "" {
			if l.readFacts(&r); r.Err() != nil {
				break
			}
			return l, nil
		}
		for ; record != ""; record = r.String() {
			held, err := catalog.Decode(record[:min(len(record), 2*maxRecord)])
			if err != nil || checkForm(&held) != nil || held.Receipt.Number <= after {
				return nil, c.away(wire.ErrMalformed)
			}
			after = held.Receipt.Number
			l.note(held)
		}
	}
	return nil, c.away(wire.ErrMalformed)
}

func (l *listing) readFacts(r *wire.Reader) {
	l.hold, l.now, l.used, l.room = time.Duration(r.Size()), time.Unix(0, r.Int()), r.Size(), r.Size()
	for range r.Count(2) {
		id, byOwner := snap.ID(r.String()), r.Bool()
		l.gone[id] = l.gone[id] || byOwner
	}
}
