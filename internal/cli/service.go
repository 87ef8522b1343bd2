package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/daemon/service"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/ui/jsonout"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/internal/upkeep"
)

type serviceOptions struct {
	system string
	listen listenFlag
}

func newService(a *app) *cobra.Command {
	var opts serviceOptions
	cmd := &cobra.Command{
		Use:     "service install|uninstall",
		Short:   "Have systemd run the daemon",
		GroupID: groupSetUp,
		Long: `install writes a systemd user unit for the daemon, enables it and starts it. The
daemon gets the store, configuration and backend that this command has. Run it
again to change those, or after an upgrade.

uninstall stops the daemon and removes the unit. The snapshots stay.

Exit status: 0 done, 1 failed, 2 wrong usage.`,
		Example: `  snapguard service install
  sudo snapguard service install --system alice     snapguard@alice.service, from boot
  snapguard service uninstall`,
		ValidArgs: []string{"install", "uninstall"},
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 || cobra.OnlyValidArgs(cmd, args) != nil {
				return errors.New("say what to do with the service: install or uninstall")
			}
			return nil
		},
		RunE: a.run(func(ctx context.Context, args []string) error {
			unit, err := a.serviceUnit(ctx, opts.system)
			if err != nil {
				return err
			}
			if args[0] == "uninstall" {
				return a.uninstallService(ctx, unit)
			}
			return a.installService(ctx, unit, opts.listen)
		}),
	}
	cmd.Flags().StringVar(&opts.system, "system", "", "a system unit that runs as `USER`, for servers; needs root")
	opts.listen.addTo(cmd)
	return cmd
}

func (a *app) serviceUnit(ctx context.Context, system string) (unit service.Service, err error) {
	switch {
	case system == "" && home() == "":
		return unit, errors.New("HOME is not set, so there is no place for the unit; set it")
	case system == "":
		unit = service.ForUser(configHome())
	case os.Geteuid() != 0:
		return unit, usage(errors.New("--system needs root; run it with sudo, or leave it out for a user unit"))
	default:
		if unit, err = service.ForSystem(system); err != nil {
			return unit, usage(err)
		}
	}
	err = unit.Check(ctx)
	if _, unreachable := errors.AsType[*service.UnreachableError](err); unreachable {
		return unit, text.Page{}.WithoutSystemd(err)
	}
	return unit, err
}

func configHome() string {
	if dir := os.Getenv("XDG_CONFIG_HOME"); filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(home(), ".config")
}

func (a *app) installService(ctx context.Context, unit service.Service, listen listenFlag) error {
	prepare := a.userCommand
	if unit.User != "" {
		prepare = a.systemCommand
	}
	command, err := prepare(ctx, unit)
	if err != nil {
		return err
	}
	chosen, err := a.chosenFlags()
	if err != nil {
		return err
	}
	command.Flags = append(command.Flags, chosen...)
	if listen.given {
		command.Flags = append(command.Flags, "--listen", listen.address)
	}
	if err := unit.Install(ctx, command); err != nil {
		return err
	}
	system := unit.User != ""
	a.print(a.pageWithoutStore().ServiceInstalled(text.Service{
		Name: unit.Name(), UnitFile: unit.Path(), Program: command.Binary, LogCommand: unit.LogCommand(),
		System: system, Lingers: !system && service.Lingers(),
	}))
	if a.json {
		return jsonout.ServiceInstalled(a.stdout, unit.Name(), unit.Path(), command.Binary)
	}
	return nil
}

// chosenFlags passes on the backend and the vault that the user has named.
func (a *app) chosenFlags() (flags []string, err error) {
	if backend := cmp.Or(a.backend, os.Getenv("SNAPGUARD_BACKEND")); backend != "" {
		flags = append(flags, "--backend", backend)
	}
	vault, err := a.vaultAddress(a.where)
	if vault.Kind != "" {
		flags = append(flags, "--vault", vault.String())
	}
	return flags, err
}

func (a *app) userCommand(ctx context.Context, unit service.Service) (c service.Command, err error) {
	e, err := a.open(strict)
	if err != nil {
		return c, err
	}
	pid, running := e.Repo.Daemon()
	if running && !unit.Active(ctx) {
		return c, text.Fail(text.Busy, fmt.Errorf("a daemon that is not this service is running on the store (process %d); stop it first", pid))
	}
	if err := e.Repo.Create(ctx); err != nil {
		return c, err
	}
	c = a.daemonCommand(e)
	c.Binary, err = a.userProgram(e)
	return c, err
}

// daemonCommand spells out the store and the configuration, since systemd does not
// have this shell's environment. It leaves the program to the caller.
func (a *app) daemonCommand(e *env.Env) (c service.Command) {
	c.Flags = []string{"--store", e.Repo.Path()}
	configFile, named := a.configPath(a.where)
	if named {
		c.Flags = append(c.Flags, "--config", configFile)
	} else {
		c.Env = append(c.Env, "XDG_CONFIG_HOME="+configHome())
	}
	account, err := user.Current()
	if err != nil || account.HomeDir != home() {
		c.Env = append(c.Env, "HOME="+home())
	}
	return c
}

// userProgram returns a snapguard that would outlast the loss of home: the
// system's, or else the store's copy.
func (a *app) userProgram(e *env.Env) (string, error) {
	program, safe := service.SystemBinary(e.Home)
	if safe {
		return program, nil
	}
	err := upkeep.KeepCopies(e)
	if err == nil {
		_, err = os.Stat(e.Repo.Binary())
	}
	if err != nil {
		return "", fmt.Errorf("the service needs a copy of snapguard in the store: %w; free some space, or install snapguard in /usr/local/bin", err)
	}
	if !e.Config.Store.Seal {
		a.warn(text.ServiceUnsealed)
	}
	return e.Repo.Binary(), nil
}

// systemCommand passes on only what was typed, since the store and the
// configuration that root has are not the other user's.
func (a *app) systemCommand(context.Context, service.Service) (c service.Command, err error) {
	where, err := a.place()
	if err != nil {
		return c, err
	}
	if _, err := a.backendName(); err != nil {
		return c, err
	}
	if a.store != "" {
		c.Flags = append(c.Flags, "--store", where.store)
	}
	if a.config != "" {
		configFile, _ := a.configPath(where)
		c.Flags = append(c.Flags, "--config", configFile)
	}
	var safe bool
	c.Binary, safe = service.SystemBinary(where.home)
	if !safe {
		c.Binary, err = service.CopyBinary()
	}
	return c, err
}

func (a *app) uninstallService(ctx context.Context, unit service.Service) error {
	found, err := unit.Uninstall(ctx)
	if err != nil {
		return err
	}
	a.print(a.pageWithoutStore().ServiceUninstalled(unit.Name(), found))
	if a.json {
		return jsonout.ServiceUninstalled(a.stdout, unit.Name(), unit.Path())
	}
	return nil
}
