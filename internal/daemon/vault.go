package daemon

import (
	"context"
	"errors"
	"time"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/internal/vault"
	"github.com/snapguard/snapguard/metrics"
)

// planPush returns the task that sends snapshots to the user's vault.
func (d *daemon) planPush() *task {
	var courier vault.Courier
	// failure is that of the last call, and stands until the next.
	var failure error
	const measureEvery = 5 * time.Minute
	var measured time.Time
	measure := func(ctx context.Context, e *env.Env) {
		measured = e.Now()
		d.vault.Store(vaultMetrics(ctx, e))
	}
	push := func(ctx context.Context, e *env.Env) (func(), error) {
		if !courier.Due(e) {
			if e.Now().Sub(measured).Abs() >= measureEvery {
				measure(ctx, e)
			}
			return nil, failure
		}
		defer measure(ctx, e)
		var pushed *vault.Pushed
		pushed, failure = courier.Push(ctx, e)
		if len(pushed.Sent) > 0 {
			d.Log.Info("sent to the vault", "snapshots", len(pushed.Sent), "data", textfmt.Size(pushed.Bytes))
		}
		if pushed.LeftOut > 0 {
			d.Log.Warn(text.VaultLeftOut(pushed.LeftOut))
		}
		return nil, failure
	}
	t := &task{name: "sending to the vault", prepare: func(time.Time) work { return push }}
	t.Next = func(last time.Time) time.Time { return last.Add(vault.LookEvery) }
	return t
}

// vaultMetrics asks the vault how it stands. It returns nil if the user has none.
func vaultMetrics(ctx context.Context, e *env.Env) *metrics.Vault {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	status, err := vault.ReadStatus(ctx, e, false)
	switch {
	case errors.Is(err, vault.ErrNoVault):
		return nil
	case err != nil:
		return &metrics.Vault{}
	}
	return &metrics.Vault{
		Up: true, Held: len(status.Held), Unsent: len(status.Unsent), OldestUnsent: status.OldestUnsent(),
		Bytes: status.Used, RoomBytes: status.Room,
	}
}
