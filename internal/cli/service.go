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
	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/ui/term"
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
			} else if args[0] == "uninstall" {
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
	return unit, unit.Check(ctx)
}

func configHome() string {
	if dir := os.Getenv("XDG_CONFIG_HOME"); filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(home(), ".config")
}

// serviceObject is what both install and uninstall print.
type serviceObject struct {
	Unit      string `json:"unit"`
	Path      string `json:"path"`
	Installed bool   `json:"installed"`
	Binary    string `json:"binary,omitempty"`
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
	if backend := cmp.Or(a.backend, os.Getenv("SNAPGUARD_BACKEND")); backend != "" {
		command.Flags = append(command.Flags, "--backend", backend)
	}
	if listen.given {
		command.Flags = append(command.Flags, "--listen", listen.address)
	}
	if err := unit.Install(ctx, command); err != nil {
		return err
	}
	out := a.text()
	fmt.Fprintf(out, "%s is running. It takes snapshots of home, and of each workspace\nin which snapguard wrap or snapguard snapshot has been used.\n\n", unit.Name())
	fmt.Fprintf(out, "  unit     %s\n  program  %s\n  log      %s\n\n", term.Path(unit.Path(), home()), term.Path(command.Binary, home()), unit.LogCommand())
	if unit.User == "" && !service.Lingers() {
		fmt.Fprint(out, "It stops when you log out, since lingering is off. To keep it running from boot:\n  loginctl enable-linger\n\n")
	} else if unit.User == "" {
		fmt.Fprint(out, "Lingering is on, so it also runs while you are logged out.\n")
	}
	fmt.Fprintln(out, "See what is protected with: snapguard status")
	if a.json {
		return printJSON(serviceObject{unit.Name(), unit.Path(), true, command.Binary})
	}
	return nil
}

// userCommand spells out the store and the configuration, since systemd does not
// have this shell's environment.
func (a *app) userCommand(ctx context.Context, unit service.Service) (c service.Command, err error) {
	g, err := a.open(strict)
	if err != nil {
		return c, err
	}
	if pid, running := g.Daemon(); running && !unit.Active(ctx) {
		return c, &guard.Error{Failure: guard.Busy, Err: fmt.Errorf("a daemon that is not this service is running on the store (process %d); stop it first", pid)}
	}
	if err := g.Create(ctx); err != nil {
		return c, err
	}
	var safe bool
	if c.Binary, safe = service.SystemBinary(g.Home); !safe {
		c.Binary = g.Binary()
		err = g.KeepCopies()
		if _, missing := os.Stat(c.Binary); err != nil || missing != nil {
			return c, fmt.Errorf("the service needs a copy of snapguard in the store: %w; free some space, or install snapguard in /usr/local/bin", cmp.Or(err, missing))
		}
		if !g.Config.Store.Seal {
			a.warn("store.seal is off, so deleting home would take the store and the service's program with it")
		}
	}
	c.Flags = []string{"--store", g.Store}
	if path, named := a.configPath(g.Options); named {
		c.Flags = append(c.Flags, "--config", path)
	} else {
		c.Env = append(c.Env, "XDG_CONFIG_HOME="+configHome())
	}
	if u, err := user.Current(); err != nil || u.HomeDir != home() {
		c.Env = append(c.Env, "HOME="+home())
	}
	return c, nil
}

// systemCommand passes on only what was typed, since the store and the
// configuration that root has are not the other user's.
func (a *app) systemCommand(context.Context, service.Service) (c service.Command, err error) {
	opts, err := a.place()
	if err != nil {
		return c, err
	}
	if _, err := a.backendName(); err != nil {
		return c, err
	}
	if a.store != "" {
		c.Flags = append(c.Flags, "--store", opts.Store)
	}
	if path, _ := a.configPath(opts); a.config != "" {
		c.Flags = append(c.Flags, "--config", path)
	}
	var safe bool
	if c.Binary, safe = service.SystemBinary(opts.Home); !safe {
		c.Binary, err = service.CopyBinary()
	}
	return c, err
}

func (a *app) uninstallService(ctx context.Context, unit service.Service) error {
	found, err := unit.Uninstall(ctx)
	if err != nil {
		return err
	}
	if found {
		fmt.Fprintf(a.text(), "%s is stopped and removed. The snapshots stay; snapguard purge removes them.\n", unit.Name())
	} else {
		fmt.Fprintf(a.text(), "%s is not installed, so nothing was changed.\n", unit.Name())
	}
	if a.json {
		return printJSON(serviceObject{Unit: unit.Name(), Path: unit.Path()})
	}
	return nil
}
