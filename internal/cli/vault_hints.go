package cli

// This is what other commands say of the vault.

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/internal/vault"
)

// mentionVault says so if the vault holds what the store has lost: in the error of a
// command that has failed, and otherwise as a warning.
func (a *app) mentionVault(ctx context.Context, err error) error {
	if a.env == nil {
		return err
	}
	var failure text.Failure
	if err != nil {
		failure = *a.explain(err)
		if !slices.Contains([]text.Code{text.NotFound, text.NotCovered, text.Damaged, text.BadStore, text.Failed}, failure.Code) {
			return err
		}
	} else if !vault.MayHaveLost(a.env) {
		return nil
	}
	status, away := vault.AskBriefly(ctx, a.env)
	var hint string
	switch page := a.page(a.env); {
	case errors.Is(away, vault.ErrNoVault):
	case away != nil && a.env.Repo.IsNew():
		hint = page.VaultNotAsked(away)
	case away != nil:
	case len(status.Lost) > 0:
		hint = page.VaultHasLost(status.Lost)
	case failure.Code == text.Damaged && len(status.Held) > 0:
		hint = page.VaultMayMend()
	}
	if hint == "" {
		return err
	}
	if err == nil {
		a.warn(hint)
		return nil
	}
	return a.page(a.env).ButTheVault(&failure, hint)
}

// runLooking is run for a command that only looks at snapshots. If it fails, the vault may have them.
func (a *app) runLooking(work func(context.Context, []string) error) func(*cobra.Command, []string) error {
	return a.run(func(ctx context.Context, args []string) error {
		err := work(ctx, args)
		if _, hasSaidAll := errors.AsType[exit](err); err == nil || hasSaidAll || a.env == nil || !vault.MayHaveLost(a.env) {
			return err
		}
		return a.mentionVault(ctx, err)
	})
}

// mentionVaultForDamage is for a restore that has met damage, and goes on without those paths.
func (a *app) mentionVaultForDamage(e *env.Env) {
	if _, found := vault.AddressOf(e); found {
		a.warn(a.page(e).VaultMayMend())
	}
}

// mentionVaultsCopy says that the vault keeps what is forgotten, and returns until when,
// if that is known. With no paths it is a text that is forgotten.
func (a *app) mentionVaultsCopy(ctx context.Context, e *env.Env, paths []string) (until time.Time) {
	status, away := vault.AskBriefly(ctx, e)
	if away == nil {
		until = status.KeepsUntil(paths)
	}
	if !until.IsZero() || away != nil && !errors.Is(away, vault.ErrNoVault) {
		a.warn(a.page(e).VaultKeepsItsCopy(until, away))
	}
	return until
}
