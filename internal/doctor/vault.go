package doctor

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/vault"
	"github.com/snapguard/snapguard/snap"
)

const (
	// vaultPatience is how long status and doctor wait for the vault.
	vaultPatience = 10 * time.Second
	// vaultLag is how old a snapshot may be that has yet to be sent: the last of an hour
	// is due when that is over, and the daemon may take a while to come round.
	vaultLag = 2 * time.Hour
	// leastRoom is about what a vault keeps back for records, so with less it takes no files.
	leastRoom = 512 << 10
)

// VaultStatus is how things stand with the user's vault.
type VaultStatus struct {
	Address config.Address
	// Status is nil if the vault has not answered, and Err then says why.
	*vault.Status
	Err error
}

// readVault returns nil if the user has no vault.
func readVault(ctx context.Context, e *env.Env) *VaultStatus {
	address, found := vault.AddressOf(e)
	if !found {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, vaultPatience)
	defer cancel()
	status, err := vault.ReadStatus(ctx, e, false)
	if errors.Is(err, context.DeadlineExceeded) {
		err = &vault.AwayError{Address: address, Err: errors.New("it does not answer")}
	}
	return &VaultStatus{Address: address, Status: status, Err: err}
}

// judge gives the finding, for status and doctor alike.
func (v *VaultStatus) judge(h *history.History) Finding {
	isOverdue := func(s snap.Snapshot) bool {
		return s.Trigger == snap.SessionStart && !h.IsLive(s.Session.ID) || h.Env.Now().Sub(s.Time) > vaultLag
	}
	f := Finding{Check: CheckVault, Level: Problem, Vault: v.Status, Fix: Fix{Action: PushToVault}}
	switch {
	case v.Err != nil:
		f.Kind, f.Err = VaultAway, v.Err
	case v.Room < leastRoom:
		f.Kind, f.Fix.Action = VaultFull, EnlargeVault
	case len(v.Unsent) > 0 && len(v.Held) == 0, slices.ContainsFunc(v.Unsent, isOverdue):
		f.Kind = VaultBehind
	case len(v.Lost) > 0:
		f.Kind, f.Level, f.Fix.Action = VaultHoldsLost, Advice, PullFromVault
	default:
		f.Kind, f.Level, f.Fix.Action = VaultSound, Good, NoAction
	}
	return f
}
