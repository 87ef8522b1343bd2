package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/daemon/service"
	"github.com/snapguard/snapguard/internal/ui/jsonout"
	"github.com/snapguard/snapguard/internal/ui/text"
)

func newVaultInstall(a *app) *cobra.Command {
	var terms vaultFlags
	cmd := &cobra.Command{
		Use:   "install [USER]",
		Short: "As root, have systemd keep a vault for a user of this machine",
		Long: `Make an account that keeps USER's vault, and a systemd socket and service that run it
with no capabilities, no network and no sight of home. USER is whoever ran sudo, unless
named. Their snapguard finds the vault by itself. Run this again to change the hold or
the size, or after an upgrade.

Exit status: 0 done, 1 failed, 2 wrong usage.`,
		Example: `  sudo snapguard vault install
  sudo snapguard vault install ann --hold 30d --max-size 100GiB`,
		Args: cobra.MaximumNArgs(1),
		RunE: a.run(func(ctx context.Context, args []string) error { return a.installVault(ctx, args, &terms) }),
	}
	terms.addTerms(cmd)
	return cmd
}

func (a *app) installVault(ctx context.Context, args []string, terms *vaultFlags) error {
	opts, err := terms.terms()
	if err != nil {
		return err
	}
	units, err := a.vaultUnits(ctx, args)
	if err != nil {
		return err
	}
	program, err := service.RootOwnedBinary(home())
	if err != nil {
		return err
	}
	if err := units.Install(ctx, program, []string{"--hold", terms.hold, "--max-size", terms.maxSize}); err != nil {
		return err
	}
	a.print(a.pageWithoutStore().VaultInstalled(installedVault(units), program, opts.Hold))
	if a.json {
		return jsonout.ServiceInstalled(a.stdout, units.Server().Name(), units.Server().Path(), program)
	}
	return nil
}

func newVaultUninstall(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "uninstall [USER]",
		Short: "As root, stop a user's vault; what it holds stays",
		Long: `Stop USER's vault and remove its units. Its snapshots stay, and so does the account
that owns them, so that vault install brings it all back.

Exit status: 0 done, 1 failed, 2 wrong usage.`,
		Example: `  sudo snapguard vault uninstall`,
		Args:    cobra.MaximumNArgs(1),
		RunE: a.run(func(ctx context.Context, args []string) error {
			units, err := a.vaultUnits(ctx, args)
			if err != nil {
				return err
			}
			found, err := units.Uninstall(ctx)
			if err != nil {
				return err
			}
			a.print(a.pageWithoutStore().VaultUninstalled(installedVault(units), found))
			if a.json {
				return jsonout.ServiceUninstalled(a.stdout, units.Server().Name(), units.Server().Path())
			}
			return nil
		}),
	}
}

// vaultUnits returns the vault of the user who is named, or who ran sudo, once it is
// known that it can be installed or removed.
func (a *app) vaultUnits(ctx context.Context, args []string) (service.Vault, error) {
	name := os.Getenv("SUDO_USER")
	if len(args) > 0 {
		name = args[0]
	}
	if os.Geteuid() != 0 {
		self, _ := os.Executable() // Without it, the command names snapguard.
		return service.Vault{}, a.pageWithoutStore().VaultNeedsRoot(self, a.args)
	}
	if name == "" {
		return service.Vault{}, usage(errors.New("say whose vault it is: name the user that the agent runs as"))
	}
	units, err := service.VaultFor(name)
	if err != nil {
		return units, usage(err)
	}
	err = units.Check(ctx)
	if _, unreachable := errors.AsType[*service.UnreachableError](err); unreachable {
		return units, text.VaultWithoutSystemd(err, name)
	}
	return units, err
}

func installedVault(units service.Vault) text.InstalledVault {
	return text.InstalledVault{User: units.User, Account: units.Account(), Dir: units.Dir(), LogCommand: units.Server().LogCommand()}
}
