// Package upkeep keeps a store sound and within its limits: retention, thinning
// out, prune, delete, pin, purge and verify. What may be dropped is decided in
// policy.go and margins.go, and every snapshot goes through drop, in drop.go.
package upkeep

import (
	"context"
	"slices"

	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/snap"
)

// A policy is the part of a configuration that says what may be deleted.
type policy struct {
	keep   snap.Keep
	limits repo.Limits
}

func policyOf(c config.Config) policy {
	return policy{keep: c.Keep, limits: repo.Limits{MaxSize: c.Store.MaxSize.Of, MinFree: c.Store.MinFree.Of}}
}

// orKeeping returns the policy that keeps all that either p or other does.
func (p policy) orKeeping(other policy) policy {
	return policy{
		keep: snap.Keep{
			All:      max(p.keep.All, other.keep.All),
			Hourly:   max(p.keep.Hourly, other.keep.Hourly),
			Daily:    max(p.keep.Daily, other.keep.Daily),
			Weekly:   max(p.keep.Weekly, other.keep.Weekly),
			Sessions: max(p.keep.Sessions, other.keep.Sessions),
		},
		limits: repo.Limits{
			MaxSize: func(total int64) int64 { return max(p.limits.MaxSize(total), other.limits.MaxSize(total)) },
			MinFree: func(total int64) int64 { return min(p.limits.MinFree(total), other.limits.MinFree(total)) },
		},
	}
}

// deletingPolicy returns the policy that may delete. That is the configuration
// file's if it is sound. Otherwise it is that of the store's last good copy of the
// user's own file, or the defaults if there never was one. Files that other runs
// named can then only make it keep more.
func deletingPolicy(e *env.Env) (policy, error) {
	given := policyOf(e.Config)
	if e.Config.Source != nil {
		return given, nil
	}
	unknown := &NoConfigError{Path: e.Config.Path}
	copies, err := e.Repo.NamedConfigCopies()
	if err != nil {
		return given, unknown
	}
	own := given
	if e.Config.Faulty || paths.MayExist(e.Repo.ConfigCopy()) {
		kept, err := config.Load(e.Repo.ConfigCopy(), e.Home, true)
		if err != nil {
			return given, unknown
		}
		own = policyOf(kept)
	}
	for _, path := range copies {
		kept, err := config.Load(path, e.Home, true)
		if err != nil {
			return given, unknown
		}
		own = own.orKeeping(policyOf(kept))
	}
	return own, nil
}

func limits(e *env.Env) repo.Limits {
	p, _ := deletingPolicy(e) // With an error nothing is dropped, and the limits only bound captures.
	return p.limits
}

// Space measures the store, which must exist, against the limits that are in force.
func Space(e *env.Env) (repo.Space, error) { return e.Repo.Space(limits(e)) }

// HeldRestore is for the source of a restore that has not finished.
const HeldRestore snap.Hold = "unfinished-restore"

// HeldPulled is for a snapshot that has just come back from the vault.
const HeldPulled snap.Hold = "pulled"

// A retention is the fate of each of a Reader's snapshots, and the judge that
// helped decide it.
type retention struct {
	snap.Retention
	env    *env.Env
	reader *repo.Reader
	judge  *judge
	// ifNoneLive returns the holds that there would be if no session were running.
	ifNoneLive func() map[snap.ID]snap.Hold
}

// decide finds which snapshots are held, spare or expired. If anything that could
// hold one cannot be read it fails, and nothing may be dropped.
func decide(ctx context.Context, e *env.Env, reader *repo.Reader) (*retention, error) {
	p, err := deletingPolicy(e)
	if err != nil {
		return nil, err
	}
	live, err := e.Repo.LiveSessions()
	if err != nil {
		return nil, &UnknownSessionsError{Err: err}
	}
	sources, err := e.Repo.UnfinishedSources(e.Now().Add(-margins.unfinishedRestore))
	if err != nil {
		return nil, &UnknownRestoresError{Err: err}
	}
	r := &retention{env: e, reader: reader, judge: newJudge(ctx, e, reader)}
	decideWith := func(live map[snap.ID]bool) snap.Retention {
		decided := p.keep.Decide(reader.Snapshots, snap.Facts{
			Live:      func(id snap.ID) bool { return live[id] },
			DaysInUse: daysNote.Read(e.Repo).of,
			LostWork:  r.judge.lostWork,
		})
		for _, source := range sources {
			if decided.Held[source] == "" {
				decided.Held[source] = HeldRestore
			}
		}
		for i := range reader.Snapshots {
			s := &reader.Snapshots[i]
			if decided.Held[s.ID] == "" && e.Now().Sub(s.Pulled) < margins.pulled {
				decided.Held[s.ID] = HeldPulled
			}
		}
		return decided
	}
	r.Retention = decideWith(live)
	r.ifNoneLive = func() map[snap.ID]snap.Hold { return decideWith(nil).Held }
	held := func(id snap.ID) bool { return r.Held[id] != "" }
	r.Expired = slices.DeleteFunc(r.Expired, held)
	r.Spare = slices.DeleteFunc(r.Spare, held)
	return r, nil
}

// CountExpired returns how many of a Reader's snapshots retention no longer keeps.
func CountExpired(ctx context.Context, e *env.Env, reader *repo.Reader) (int, error) {
	r, err := decide(ctx, e, reader)
	if err != nil {
		return 0, err
	}
	return len(r.Expired), nil
}

// splitSpare divides the spare snapshots, in their order, into the recent sessions
// and safety snapshots, and the others. See marginTable.recentSessions.
func (r *retention) splitSpare() (recent, others []snap.ID) {
	byID := indexByID(r.reader.Snapshots)
	for _, id := range r.Spare {
		s := byID[id]
		if (s.Session.ID != "" || history.IsSafety(s)) && r.Age[id] < margins.recentSessions {
			recent = append(recent, id)
		} else {
			others = append(others, id)
		}
	}
	return recent, others
}

// A binding says which holds keep a snapshot from being dropped.
type binding func(snap.Hold) bool

// anyHold binds whatever drops snapshots that the user has not named.
func anyHold(why snap.Hold) bool { return why != "" }

// pinnedOrLive binds even delete.
func pinnedOrLive(why snap.Hold) bool {
	return why == snap.HeldPinned || why == snap.HeldLive || why == heldMidSession
}
