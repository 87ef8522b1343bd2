package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/ui/jsonout"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/internal/vault"
)

func newVault(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "vault",
		Short:   "Keep snapshots where your own account cannot destroy them",
		GroupID: groupUpkeep,
		Long: `The vault is a second store, kept by another account or another machine. You can
add to it, and cannot remove from it. It is optional, and it is not encrypted.

Its address is unix:PATH, ssh://[USER@]HOST[:PORT] or a directory. Give it with
--vault, SNAPGUARD_VAULT or vault.address. One that is installed for you needs none.
A directory resists nothing, but is a copy on a second disk.`,
		Example: `  snapguard vault status
  snapguard vault pull                  after the store was lost
  snapguard vault push --vault /mnt/disk/vault`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newVaultStatus(a), newVaultPush(a), newVaultPull(a), newVaultInstall(a), newVaultUninstall(a))
	cmd.AddCommand(newVaultServe(a), newVaultDrop(a), newVaultForget(a))
	return cmd
}

// vaultAddress returns the vault that the command line or the environment names, if any.
func (a *app) vaultAddress(where place) (config.Address, error) {
	typed := cmp.Or(a.vault, os.Getenv("SNAPGUARD_VAULT"))
	address, err := config.ParseAddress(typed, where.dir, where.home)
	if err != nil {
		return address, usage(fmt.Errorf("the vault's address %s %w", textfmt.Quote(typed), err))
	}
	return address, nil
}

func newVaultStatus(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Say what the vault holds, until when, and what has not been sent",
		Long: `Ask the vault what it holds, until when, and how much room it has left. Say what
has not been sent, and what the local store has lost.

Exit status: 0 done, 1 failed, 2 wrong usage.`,
		Example: `  snapguard vault status`,
		Args:    cobra.NoArgs,
		RunE: a.run(func(ctx context.Context, _ []string) error {
			e, err := a.open(lenient)
			if err != nil {
				return err
			}
			status, err := vault.ReadStatus(ctx, e, true)
			if err != nil {
				return err
			}
			if a.json {
				return jsonout.VaultStatus(a.stdout, status)
			}
			return a.answer(a.page(e).VaultStatus(status))
		}),
	}
}

func newVaultPush(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "push",
		Short: "Send the vault what it lacks",
		Long: `Send the vault what it lacks of: the start and end of each session, pinned and
labelled snapshots, one snapshot an hour, and the newest. wrap and the daemon do
this unasked. A push that is cut off resumes.

Exit status: 0 done, 1 failed, 2 wrong usage, 3 done except for what is listed.`,
		Example: `  snapguard vault push
  snapguard vault push --vault ssh://vault@HOST`,
		Args: cobra.NoArgs,
		RunE: a.run(func(ctx context.Context, _ []string) error { return a.vaultPush(ctx) }),
	}
}

func (a *app) vaultPush(ctx context.Context) error {
	e, err := a.open(strict)
	if err != nil {
		return err
	}
	stop := a.bar(text.SendingToTheVault)
	pushed, err := vault.Push(ctx, e, true)
	stop()
	if err == nil || len(pushed.Sent) > 0 {
		a.print(a.page(e).VaultPushed(pushed))
	}
	if err == nil && a.json {
		err = jsonout.VaultPushed(a.stdout, pushed, a.page(e))
	}
	if err == nil && (len(pushed.Failed) > 0 || pushed.LeftOut > 0) {
		return exitPartial
	}
	return err
}

func newVaultPull(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "pull",
		Short: "Refill the local store from the vault",
		Long: `Give the local store every snapshot that the vault holds, with its id, label, session
and time, and mend the ones that it has. After that, every command works as usual.
No file outside the store is touched. What comes back is not pruned for 7 days.

The vault holds snapshots as they were sent, so a pull also brings back what has
been deleted or forgotten here since.

Exit status: 0 done, 1 failed, 2 wrong usage, 3 done except for what is listed.`,
		Example: `  snapguard vault pull
  snapguard vault pull --vault /mnt/disk/vault && snapguard moved /home/old ~`,
		Args: cobra.NoArgs,
		RunE: a.run(func(ctx context.Context, _ []string) error { return a.vaultPull(ctx) }),
	}
}

func (a *app) vaultPull(ctx context.Context) error {
	a.follow = followNothing
	e, err := a.open(lenient)
	if err != nil {
		return err
	}
	stop := a.bar(text.PullingFromTheVault)
	pulled, err := vault.Pull(ctx, e)
	stop()
	if err != nil {
		return err
	}
	a.print(a.page(e).VaultPulled(pulled))
	if a.json {
		err = jsonout.VaultPulled(a.stdout, pulled, a.page(e))
	}
	if err == nil && len(pulled.Failed) > 0 {
		return exitPartial
	}
	return err
}
