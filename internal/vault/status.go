package vault

import (
	"context"
	"errors"
	"time"

	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/snap"
)

// Status is how things stand between a store and its vault.
type Status struct {
	Address config.Address
	// Hold is how long the vault keeps what it accepts now.
	Hold time.Duration
	// Used is the vault's size in bytes, and Room how many more it would take.
	Used, Room int64
	// Held are its snapshots, in the order in which it received them.
	Held []Held
	// Unsent are the store's snapshots that wrap or the daemon would send, in order.
	// The vault may have a part of one.
	Unsent []snap.Snapshot
	// Lost are the vault's snapshots that the store lacks, and should have.
	Lost []snap.Snapshot
}

// A Held is a snapshot in the vault.
type Held struct {
	snap.Snapshot
	// Until is the end of its hold or, for the first of a week, 8 weeks after that.
	Until time.Time
}

// IsPartial reports whether some of a snapshot's paths have yet to reach the vault.
func IsPartial(s *snap.Snapshot) bool { return totalsOf(s).Pending > 0 }

// OldestUnsent returns the time of the oldest snapshot that is unsent, or the zero time.
func (s *Status) OldestUnsent() time.Time {
	if len(s.Unsent) == 0 {
		return time.Time{}
	}
	return s.Unsent[0].Time
}

// Until returns when the last of what the vault holds now may go, or the zero time.
func (s *Status) Until() time.Time { return s.KeepsUntil(nil) }

// ReadStatus asks the vault, for as long as ctx allows, and changes no snapshot. The error is
// ErrNoVault, an *AwayError, a *RefusedError or that of ctx. Only if asked may ssh put
// questions at the terminal.
func ReadStatus(ctx context.Context, e *env.Env, asked bool) (*Status, error) {
	c, err := connect(ctx, e, purpose{asked: asked})
	if err != nil {
		return nil, err
	}
	defer c.close()
	vault, err := c.list()
	if err != nil {
		return nil, err
	}
	own, err := e.Repo.Snapshots()
	if _, isGone := errors.AsType[*repo.CatalogGoneError](err); err != nil && !isGone {
		return nil, err
	}
	recall(e, vault).keep(e, own, vault)
	status := &Status{
		Address: c.address, Hold: vault.hold, Used: vault.used, Room: vault.room,
		Lost: lost(own, vault.records, e.Config.Keep, e.Now()),
	}
	for i, until := range keptUntil(vault.records) {
		status.Held = append(status.Held, Held{vault.records[i], until})
	}
	for _, s := range unsent(own, vault, e.Now(), false) {
		status.Unsent = append(status.Unsent, *s)
	}
	return status, nil
}

// askTime is how long a command that is about something else waits for the vault.
const askTime = 3 * time.Second

// AskBriefly is ReadStatus for a command that is about something else.
func AskBriefly(ctx context.Context, e *env.Env) (*Status, error) {
	ctx, cancel := context.WithTimeout(ctx, askTime)
	defer cancel()
	return ReadStatus(ctx, e, false)
}

// MayHaveLost reports whether it is worth asking the vault if the store has lost anything.
// One on another machine is asked only if a snapshot has gone since the last call.
func MayHaveLost(e *env.Env) bool {
	address, found := AddressOf(e)
	if address.Kind != config.SSH {
		return found
	}
	own, err := e.Repo.Snapshots()
	shared := recall(e, nil).Shared
	still, _ := repo.Partition(own, shared)
	return err != nil || shared == nil || len(still) < len(shared)
}

// KeepsUntil returns when the last snapshot of any of some paths may go, or the zero time
// if the vault holds none. With no paths, all snapshots count.
func (s *Status) KeepsUntil(named []string) (last time.Time) {
	for i := range s.Held {
		held := &s.Held[i]
		if held.Until.After(last) && (len(named) == 0 || paths.Overlap(named, history.RootPaths(&held.Snapshot))) {
			last = held.Until
		}
	}
	return last
}
