package daemon

import (
	"context"
	"time"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/internal/vault"
)

// planPush returns the task that sends snapshots to the user's vault.
func (d *daemon) planPush() *task {
	var courier vault.Courier
	// failure is that of the last call, and stands until the next.
	var failure error
	push := func(ctx context.Context, e *env.Env) (func(), error) {
		if !courier.Due(e) {
			return nil, failure
		}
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
