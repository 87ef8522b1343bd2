package cli

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/daemon"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/storage/store"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/snap"
)

func newDaemon(a *app) *cobra.Command {
	var listen listenFlag
	cmd := &cobra.Command{
		Use:     "daemon",
		Short:   "Take snapshots on a schedule, until stopped",
		GroupID: groupSetUp,
		Args:    cobra.NoArgs,
		Long: `Take snapshots of home, the configured roots and the workspaces used lately, on
a schedule. The daemon also prunes and verifies the store, reports mass deletions,
makes other snapshots faster, and serves Prometheus metrics. It stays in the
foreground and logs to stderr; snapguard service install has systemd run it.

SIGHUP reloads the configuration. SIGTERM and Ctrl-C end it.

Exit status: 0 stopped, 1 failed or the store has a daemon already, 2 wrong usage.`,
		Example: `  snapguard daemon
  snapguard daemon --listen 127.0.0.1:9900`,
		RunE: a.run(func(ctx context.Context, _ []string) error { return a.daemon(ctx, listen) }),
	}
	listen.addTo(cmd)
	return cmd
}

// A listenFlag overrides metrics.listen. Given as "", it turns the metrics off.
type listenFlag struct {
	address string
	given   bool
}

func (f *listenFlag) addTo(cmd *cobra.Command) {
	cmd.Flags().Func("listen", "serve metrics at `ADDR` and not at metrics.listen; \"\" for none", func(address string) error {
		_, port, _ := net.SplitHostPort(address) // Without one there is no number either.
		_, err := strconv.ParseUint(port, 10, 16)
		if err != nil && address != "" {
			return errors.New("give a host and a port, such as 127.0.0.1:9847")
		}
		*f = listenFlag{address: address, given: true}
		return nil
	})
}

func (a *app) daemon(ctx context.Context, listen listenFlag) error {
	reload := make(chan os.Signal, 1)
	signal.Notify(reload, syscall.SIGHUP)
	signal.Ignore(syscall.SIGPIPE) // Snapshots go on when the log has no reader.
	log := daemon.NewLog(a.stderr, a.json)
	load := func(where place) (config.Config, error) {
		c, err := a.daemonConfig(where, log)
		if listen.given {
			c.Metrics.Listen = listen.address
		}
		return c, err
	}
	e, err := a.openWith(load)
	if err != nil {
		return err
	}
	loadAgain := func() (config.Config, error) { return load(a.where) }
	if err := daemon.LowerPriority(); err != nil {
		log.Warn("running at normal priority", "error", err)
	}
	return daemon.Run(ctx, daemon.Options{Env: e, Load: loadAgain, Reload: reload, Log: log})
}

// daemonConfig turns to the store's copy when the file has gone with its whole
// directory, as it does with home. The defaults would stop protecting the
// configured roots. What may be dropped is decided by upkeep, not here.
func (a *app) daemonConfig(where place, log *slog.Logger) (config.Config, error) {
	path, named := a.configPath(where)
	_, err := os.Stat(filepath.Dir(path))
	lost := errors.Is(err, fs.ErrNotExist) && (!named || snap.Within(path, where.home))
	if lost {
		copyPath := store.At(where.store).ConfigCopy()
		namedCopy := store.At(where.store).NamedConfigCopy(path)
		if named && paths.MayExist(namedCopy) {
			copyPath = namedCopy
		}
		kept, err := config.Load(copyPath, where.home, true)
		if err == nil {
			log.Warn(text.ConfigGone(path))
			return kept, nil
		}
	}
	return config.Load(path, where.home, named)
}
