package vault

// This file is the only way in which anything leaves the vault.

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/upkeep"
	"github.com/snapguard/snapguard/snap"
)

const (
	week = 7 * 24 * time.Hour
	// weeklyTail is how long after its hold the first snapshot of each week is kept.
	weeklyTail = 8 * week
)

// keptUntil returns when each record may go, going only by receipts. The first of a week
// is the first that was received with a root, so no later one can take its place.
func keptUntil(records []snap.Snapshot) []time.Time {
	type rootInWeek struct {
		path string
		week int64
	}
	seen := map[rootInWeek]bool{}
	until := make([]time.Time, len(records))
	for i := range records {
		receipt := records[i].Receipt
		until[i] = receipt.Until
		for _, root := range records[i].Roots {
			key := rootInWeek{root.Path, receipt.Time.Truncate(week).Unix()}
			if !seen[key] && (root.Totals().Pending == 0 || root.Totals().Files > 0) {
				until[i] = receipt.Until.Add(weeklyTail)
			}
			seen[key] = seen[key] || root.Totals().Pending == 0
		}
	}
	return until
}

// expired returns the ids of the records whose time is up. One with no receipt stays.
func expired(records []snap.Snapshot, now time.Time) (ids []snap.ID) {
	for i, until := range keptUntil(records) {
		if records[i].Receipt.Number != 0 && now.After(until) {
			ids = append(ids, records[i].ID)
		}
	}
	return ids
}

// A goneRecord tells clients not to send a snapshot again.
type goneRecord struct {
	ID      snap.ID
	ByOwner bool
}

const (
	goneNote repo.Note[[]goneRecord] = "gone"
	maxGone                          = 16 << 10
	// dueNote is set while the vault has data that nothing needs.
	dueNote repo.Note[bool] = "due"
)

// Tidy drops the snapshots whose time is up. It gives their space back, with that of
// unfinished pushes, about once for each day of the default hold, and at once if there
// is little room. A failure is logged, and the next call tries again.
func (s *Server) Tidy(ctx context.Context, wasFull bool) {
	err := s.drop(ctx, false, func(records []snap.Snapshot) ([]snap.ID, error) { return expired(records, s.Now()), nil })
	s.mergePacks(ctx)
	last, known := s.repo.LastSweep()
	if !known {
		s.repo.SetLastSweep(s.Now())
	}
	space, _ := s.space() // If it cannot be measured, there is no telling that room is short.
	isShort := space.Room() < space.Used/8
	since := s.Now().Sub(last).Abs()
	if wasFull || dueNote.Read(s.repo) && (isShort || since > s.Hold/14) || known && since > s.Hold {
		err = errors.Join(err, s.collect(ctx))
	}
	if err != nil && ctx.Err() == nil {
		s.Log(err)
	}
}

// mergePacks keeps the number of small packs down. Each commit adds one.
func (s *Server) mergePacks(ctx context.Context) {
	s.alone.Lock()
	defer s.alone.Unlock()
	s.repo.Exchange().Tidy(ctx)
}

// drop takes the records that choose names out of the catalog.
func (s *Server) drop(ctx context.Context, byOwner bool, choose func([]snap.Snapshot) ([]snap.ID, error)) error {
	release, err := s.lockRecords(ctx)
	if err != nil {
		return err
	}
	defer release()
	records, err := s.repo.Snapshots()
	if err != nil {
		return err
	}
	ids, err := choose(records)
	if len(ids) == 0 || err != nil {
		return err
	}
	_, _, err = s.repo.Drop(ctx, ids, func(*repo.Reader) (map[snap.ID]bool, error) { return nil, nil })
	if err != nil {
		return err
	}
	gone := goneNote.Read(s.repo)
	for _, id := range ids {
		gone = append(gone, goneRecord{id, byOwner})
	}
	return errors.Join(dueNote.Write(s.repo, true), goneNote.Write(s.repo, gone[max(0, len(gone)-maxGone):]))
}

// collect gives back the space of whatever no record needs.
func (s *Server) collect(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 3*checkTime)
	defer cancel()
	s.alone.Lock()
	defer s.alone.Unlock()
	if s.adding > 0 { // It would only wait for them, and the last to go tries again.
		return dueNote.Write(s.repo, true)
	}
	return s.noteSweep(s.repo.CollectChecked(ctx))
}

func (s *Server) noteSweep(failure error) error {
	if failure != nil {
		return failure
	}
	s.repo.SetLastSweep(s.Now())
	s.repo.Reserve(0)
	return dueNote.Remove(s.repo)
}

// An UnknownIDError means that the vault holds no snapshot or session of an id.
type UnknownIDError struct{ ID string }

func (e *UnknownIDError) Error() string { return "the vault holds nothing with the id " + e.ID }

// Find returns the snapshots that have these ids, or belong to sessions that have.
func (s *Server) Find(ids []string) ([]snap.Snapshot, error) {
	records, err := s.records()
	if err != nil {
		return nil, err
	}
	isNamed := func(record *snap.Snapshot, id string) bool {
		return id != "" && (string(record.ID) == id || string(record.Session.ID) == id)
	}
	for _, id := range ids {
		if !slices.ContainsFunc(records, func(record snap.Snapshot) bool { return isNamed(&record, id) }) {
			return nil, &UnknownIDError{ID: id}
		}
	}
	return slices.DeleteFunc(slices.Clone(records), func(record snap.Snapshot) bool {
		return !slices.ContainsFunc(ids, func(id string) bool { return isNamed(&record, id) })
	}), nil
}

// Drop is the owner's way to end the hold of some snapshots. No request leads here.
// If they are gone and their space is not yet back, unreleased says why.
func (s *Server) Drop(ctx context.Context, snapshots []snap.Snapshot) (freed int64, unreleased, err error) {
	before, err := s.repo.Used()
	if err != nil {
		return 0, nil, err
	}
	err = s.drop(ctx, true, func([]snap.Snapshot) (ids []snap.ID, _ error) {
		for i := range snapshots {
			ids = append(ids, snapshots[i].ID)
		}
		return ids, nil
	})
	if err != nil {
		return 0, nil, err
	}
	s.repo.OweScrub()
	unreleased = s.noteSweep(s.repo.Scrub(ctx))
	after, err := s.repo.Used()
	return max(before-after, 0), unreleased, err
}

// PlanForget is the owner's way to take paths or a text out of every snapshot. No request
// leads here. Applying it waits for the clients that are adding, and keeps them out.
func (s *Server) PlanForget(ctx context.Context, what repo.Forgetting) (*upkeep.Forget, error) {
	plan, err := s.repo.PlanForget(ctx, what)
	if err != nil {
		return nil, err
	}
	return upkeep.ForgetIn(&env.Env{Repo: s.repo, Config: config.Default(), Now: s.Now, Warn: s.Log}, plan), nil
}
