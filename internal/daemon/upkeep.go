package daemon

import (
	"context"
	"time"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/upkeep"
)

// shares is the number of days that it takes to read the whole store.
const shares = 14

// repackEvery is how often the daemon looks for something to repack.
const repackEvery = 2 * time.Minute

func (d *daemon) planUpkeep() {
	d.repack = &task{name: "repacking", alone: true}
	d.repack.Last = d.now()
	d.repack.Next = func(last time.Time) time.Time {
		if d.repack.failure != "" {
			return last.Add(time.Hour)
		}
		return last.Add(repackEvery)
	}
	d.repack.prepare = func(time.Time) work {
		return func(ctx context.Context, e *env.Env) (func(), error) { return nil, upkeep.RepackWhileIdle(ctx, e) }
	}

	d.prune = &task{name: "prune", alone: true}
	d.prune.Next = func(last time.Time) time.Time { return last.Add(time.Hour) }
	d.prune.prepare = func(time.Time) work { return d.runPrune }

	d.verify = &task{name: "verify", alone: true}
	d.verify.prepare = d.verifyNextShare
	d.verify.Last = d.memory.Verified
	d.verify.Next = func(last time.Time) time.Time {
		if d.verify.failure != "" {
			return last.Add(time.Hour)
		}
		return last.Add(24 * time.Hour)
	}
}

func (d *daemon) runPrune(ctx context.Context, e *env.Env) (func(), error) {
	pruned, err := upkeep.AutoPrune(ctx, e)
	if dropped := pruned.Expired + pruned.Thinned.Count; dropped > 0 {
		d.Log.Info("pruned", "snapshots", dropped)
	}
	d.logThinned(pruned.Thinned)
	return nil, err
}

func (d *daemon) logThinned(t upkeep.Thinned) {
	if t.Count > 0 {
		d.Log.Warn("space was short, so snapshots were dropped early", "snapshots", t.Count, "oldest", t.Oldest, "newest", t.Newest)
	}
}

// verifyNextShare goes by the count of verifies and not by the date, so that a
// machine that is off at weekends does not skip the same shares for ever.
func (d *daemon) verifyNextShare(now time.Time) work {
	share := d.memory.Shares % shares
	return func(ctx context.Context, e *env.Env) (func(), error) {
		if err := d.verifyShare(ctx, e, share); err != nil {
			return nil, err
		}
		return func() {
			d.memory.Verified = now
			d.memory.Shares++
			d.saveMemory()
		}, nil
	}
}

func (d *daemon) verifyShare(ctx context.Context, e *env.Env, share int) error {
	v, err := upkeep.Verify(ctx, e, share, shares)
	switch {
	case err != nil:
		return err
	case !v.Sound():
		d.Log.Error(pageOf(e).StoreDamaged(), "snapshots", len(v.Damaged)+v.LostRecords)
	case len(v.Mended) > 0:
		d.Log.Warn("the store was damaged, and has been mended", "parts", v.Mended)
	default:
		d.Log.Info("verified", "share", share+1, "of", shares, "read", textfmt.Size(v.Bytes))
	}
	return nil
}
