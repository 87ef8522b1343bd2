package vault

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/sys/flock"
	"github.com/snapguard/snapguard/snap"
)

// Pushed is what a push has done, whether or not it finished.
type Pushed struct {
	Address config.Address
	// Sent are the snapshots that the vault has accepted, or has more of, as it has them.
	Sent []snap.Snapshot
	// Relabelled are those of them whose label another snapshot in the vault has.
	Relabelled []snap.Snapshot
	// Renewed counts the pins whose hold has begun again.
	Renewed int
	// Bytes is how much data went.
	Bytes int64
	// LeftOut counts the directories and files that are past the vault's limits.
	LeftOut int
	// Failed are the snapshots that could not be sent, although others could.
	Failed []Failure

	// vault is what it holds afterwards, or nil if it has not said.
	vault *listing
}

// A Failure is why one snapshot did not go, or did not come.
type Failure struct {
	Snapshot snap.Snapshot
	Err      error
}

// Push sends what the vault lacks. If the user has asked for it, that includes the
// newest snapshot of each root. With an error, the result still says what was sent.
func Push(ctx context.Context, e *env.Env, asked bool) (*Pushed, error) {
	pushed := new(Pushed)
	if _, found := AddressOf(e); !found {
		return pushed, ErrNoVault
	}
	// Taking turns only saves work, so a store that has no lock, or a stopped holder, stops nothing.
	if lock, err := flock.WhileRunning(ctx, time.Hour, filepath.Join(e.Repo.Dir(), "push.lock"), flock.Exclusive); err == nil {
		defer lock.Release()
	}
	c, err := connect(ctx, e, purpose{adding: true, asked: asked})
	if err != nil {
		return pushed, err
	}
	defer c.close()
	pushed.Address = c.address
	return pushed, pushed.push(c, e, asked)
}

func (p *Pushed) push(c *client, e *env.Env, asked bool) error {
	// With no lock, so that a slow vault never keeps the store from making room.
	reader, err := e.Repo.Peek()
	if err != nil {
		return err
	}
	if p.vault, err = c.list(); err != nil {
		return err
	}
	memory := recall(e, p.vault)
	defer func() { memory.keep(e, reader.Snapshots, p.vault) }()
	s := newSender(c, e, reader)
	defer func() { p.Bytes = s.sent }()
	if asked || e.Now().Sub(memory.Mended).Abs() > mendEvery {
		if err := s.mend(p.vault); err != nil {
			return err
		}
		memory.Mended = e.Now()
	}
	if err := p.sendAll(s, unsent(reader.Snapshots, p.vault, e.Now(), asked)); err != nil {
		return err
	}
	for _, own := range toRenew(reader.Snapshots, p.vault) {
		renewed := *p.vault.find(own.ID)
		renewed.Pinned = true
		if renewed, err = c.commit(&renewed); err != nil {
			return err
		}
		p.vault.note(renewed)
		p.Renewed++
	}
	if asked { // So that whatever the user runs next finds the vault tidied up.
		return c.finish()
	}
	return nil
}

// sendAll goes from the oldest on. One that does not fit must not keep out all that follow,
// so a few more are then tried, from the newest back.
func (p *Pushed) sendAll(s *sender, waiting []*snap.Snapshot) (full error) {
	for triesWhenFull := 3; len(waiting) > 0 && triesWhenFull > 0; {
		own := waiting[0]
		waiting = waiting[1:]
		switch err := p.send(s, own); {
		case ReasonOf(err) == Full:
			if full == nil {
				slices.Reverse(waiting)
			}
			full, triesWhenFull = err, triesWhenFull-1
			s.reset()
			if err := s.finish(); err != nil && ReasonOf(err) != Full {
				return err
			}
		case isOfOneSnapshot(err):
			s.reset()
			if isStillHeld(s.env, own) {
				p.Failed = append(p.Failed, Failure{*own, err})
			}
		case err != nil:
			return err
		}
	}
	return full
}

func (p *Pushed) send(s *sender, own *snap.Snapshot) error {
	earlier := p.vault.find(own.ID)
	if earlier != nil && !sameMoment(own, earlier) {
		return refuse(IDTaken, "another snapshot has its id")
	}
	var last *snap.Snapshot
	leftOut := s.exporter.LeftOut
	err := s.send(own, earlier, func(held snap.Snapshot) { last = &held })
	if last != nil {
		p.vault.note(*last)
		p.Sent, p.LeftOut = append(p.Sent, *last), p.LeftOut+s.exporter.LeftOut-leftOut
		if earlier == nil && last.Label != own.Label {
			p.Relabelled = append(p.Relabelled, *last)
		}
	}
	if err == nil && p.vault.canComplete(own) {
		p.vault.settled[own.ID] = totalsOf(own)
	}
	return err
}

// isOfOneSnapshot reports whether other snapshots may still be sent after a failure.
func isOfOneSnapshot(err error) bool {
	why := ReasonOf(err)
	return why == BadSnapshot || why == IDTaken || why == LabelTaken || errors.Is(err, snap.ErrDamaged)
}

// isStillHeld is false for a snapshot that was dropped while it was being sent.
func isStillHeld(e *env.Env, s *snap.Snapshot) bool {
	now, err := e.Repo.Snapshots()
	return err != nil || slices.ContainsFunc(now, func(other snap.Snapshot) bool { return other.ID == s.ID })
}

// mendEvery is how often mend runs unasked.
const mendEvery = 24 * time.Hour

// mend asks after every blob of the vault's newest copy of each path, and sends those that
// it has lost. Later snapshots build on that copy unchecked, and so would inherit its damage.
func (s *sender) mend(vault *listing) error {
	seen := map[string]bool{}
	for i := range slices.Backward(vault.records) {
		for _, part := range repo.PartsIn(vault.records[i].Roots) {
			if seen[part.Path] || s.env.Repo.Exchange().IsPromise(part) {
				continue
			}
			seen[part.Path] = true
			top, err := s.reader.OpenPart(part)
			if err == nil {
				s.mending = true
				_, err = s.exporter.Export(part, top, snap.Part{})
				err = errors.Join(err, s.flush())
			}
			if err != nil && !isOfOneSnapshot(err) {
				return err
			}
		}
	}
	s.reset()
	if s.sent == 0 {
		return nil
	}
	return s.finish()
}

// A memory is what the store knows of its vault between calls. Losing it costs only time.
type memory struct {
	Address string
	// Shared are the snapshots that both had. It is nil if the store had lost some.
	Shared []snap.ID
	// Settled is listing.settled, and Mended when mend last ran.
	Settled map[snap.ID]snap.Totals
	Mended  time.Time
}

const memoryNote repo.Note[memory] = "vault-memory"

// recall returns the memory of the user's vault, and completes a listing with it.
func recall(e *env.Env, vault *listing) memory {
	address, _ := AddressOf(e)
	m := memoryNote.Read(e.Repo)
	if m.Address != address.String() {
		m = memory{Address: address.String(), Mended: e.Now()}
	}
	if vault != nil {
		maps.Copy(vault.settled, m.Settled)
	}
	return m
}

func (m memory) keep(e *env.Env, own []snap.Snapshot, vault *listing) {
	m.Shared, m.Settled = []snap.ID{}, map[snap.ID]snap.Totals{}
	for i := range own {
		id := own[i].ID
		if vault.find(id) != nil {
			m.Shared = append(m.Shared, id)
		}
		if totals, isSettled := vault.settled[id]; isSettled {
			m.Settled[id] = totals
		}
	}
	if len(lost(own, vault.records, e.Config.Keep, e.Now())) > 0 {
		m.Shared = nil
	}
	_ = memoryNote.Cache(e.Repo, m) // See memory.
}
