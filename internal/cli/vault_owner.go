package cli

// These are the commands of the account that keeps a vault.

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/daemon/service"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/ui/jsonout"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/internal/vault"
	"github.com/snapguard/snapguard/snap"
)

// vaultFlags say where a vault is kept, and on what terms.
type vaultFlags struct{ dir, hold, maxSize string }

func (f *vaultFlags) addDir(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.dir, "dir", "", "the `DIR` that the vault is kept in")
	_ = cmd.MarkFlagDirname("dir") // The flag has just been added.
}

func (f *vaultFlags) addTerms(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.hold, "hold", "14d", "keep each snapshot for this `TIME` after it is received")
	cmd.Flags().StringVar(&f.maxSize, "max-size", "20%", "take no more than this `SIZE`, or share of the filesystem")
}

// terms returns the options that --hold and --max-size give.
func (f *vaultFlags) terms() (vault.Options, error) {
	defaults := config.Default().Store
	opts := vault.Options{Hold: vault.DefaultHold, Limits: repo.Limits{MaxSize: defaults.MaxSize.Of, MinFree: defaults.MinFree.Of}, Now: time.Now}
	if f.hold == "" && f.maxSize == "" {
		return opts, nil
	}
	hold, err := snap.ParseDuration(f.hold)
	if err == nil && hold <= 0 {
		err = errors.New("must be more than zero")
	}
	if err != nil {
		return opts, usage(fmt.Errorf("--hold %s %w; try 14d", textfmt.Quote(f.hold), err))
	}
	size, err := config.ParseSize(f.maxSize)
	if err != nil {
		return opts, usage(fmt.Errorf("--max-size %s %w; try 50GiB or 20%%", textfmt.Quote(f.maxSize), err))
	}
	opts.Hold, opts.Limits.MaxSize = hold, size.Of
	return opts, nil
}

func (a *app) vaultOptions(f *vaultFlags) (vault.Options, error) {
	opts, err := f.terms()
	if err != nil {
		return opts, err
	}
	if f.dir == "" {
		return opts, usage(errors.New("say where the vault is kept, with --dir DIR"))
	}
	opts.Dir, opts.Log = a.ownersPath(f.dir), func(error) {}
	return opts, nil
}

// ownersPath makes a path absolute, for an account that may have no home or store.
func (a *app) ownersPath(typed string) string {
	dir, _ := currentDir()
	if a.dir != "" {
		dir = absolute(a.dir, dir, home())
	}
	return absolute(typed, dir, home())
}

type serveArgs struct {
	vaultFlags
	socket, user string
	stdio        bool
}

func newVaultServe(a *app) *cobra.Command {
	var args serveArgs
	cmd := &cobra.Command{
		Use:   "serve --dir DIR (--socket PATH --user NAME | --stdio)",
		Short: "Keep a vault for another account or machine",
		Long: `Keep a vault in DIR. Run this as another account than the one that is protected. It
needs no root. With --socket it serves one user of this machine, and takes the socket
from systemd if that passes one. --stdio is for a forced command in authorized_keys.

Each snapshot is kept for the hold, by this machine's clock, and the first of each week
for 8 weeks more. No client can remove or change one. When full, it refuses new ones.

Exit status: 0 done, 1 failed, 2 wrong usage.`,
		Example: `  snapguard vault serve --dir ~/vault --socket /srv/ann.sock --user ann
  restrict,command="snapguard vault serve --dir vault --stdio" ssh-ed25519 AAAA...`,
		Args: cobra.NoArgs,
		RunE: a.run(func(ctx context.Context, _ []string) error { return a.vaultServe(ctx, &args) }),
	}
	args.addDir(cmd)
	args.addTerms(cmd)
	cmd.Flags().StringVar(&args.socket, "socket", "", "listen on a socket at `PATH`")
	cmd.Flags().StringVar(&args.user, "user", "", "serve only the user of this `NAME` or id")
	cmd.Flags().BoolVar(&args.stdio, "stdio", false, "serve one client on standard input and output")
	return cmd
}

func (a *app) vaultServe(ctx context.Context, args *serveArgs) error {
	switch {
	case args.stdio && args.dir == "":
		return usage(errors.New(text.NoForcedCommand))
	case args.stdio == (args.socket != ""), args.stdio == (args.user != ""):
		return usage(errors.New("give either --socket PATH and --user NAME, or --stdio"))
	}
	opts, err := a.vaultOptions(&args.vaultFlags)
	if err != nil {
		return err
	}
	// The collector then works harder, well before the limit that is promised.
	debug.SetMemoryLimit(128 << 20)
	if args.stdio {
		a.json = false // Standard output is the client's.
		server, err := vault.Create(ctx, opts)
		if err != nil {
			return err
		}
		return server.ServeStream(ctx, a.stdin, a.stdout)
	}
	uid, err := userID(args.user)
	if err != nil {
		return err
	}
	var lastLogged atomic.Int64
	opts.Log = func(err error) { // Once a second at most, or a client could fill the log.
		if now := time.Now().Unix(); lastLogged.Swap(now) != now {
			a.say(err.Error())
		}
	}
	server, err := vault.Create(ctx, opts)
	if err != nil {
		return err
	}
	path := a.ownersPath(args.socket)
	listener, err := vault.Listen(ctx, path)
	if err != nil {
		return fmt.Errorf("cannot listen on %s: %w", textfmt.Quote(path), err)
	}
	a.say(a.pageWithoutStore().VaultServing(opts, path, args.user))
	if a.json {
		_ = jsonout.VaultServing(a.stdout, opts, path, uid) // It serves whether or not anyone reads.
	}
	server.ServeUser(ctx, listener, uid)
	return nil
}

// userID takes a user's number or name.
func userID(name string) (uint32, error) {
	if number, err := strconv.ParseUint(name, 10, 32); err == nil {
		return uint32(number), nil
	}
	uid, err := service.UserID(name)
	if err != nil {
		return 0, usage(err)
	}
	return uid, nil
}

func newVaultDrop(a *app) *cobra.Command {
	var where vaultFlags
	var agree consent
	cmd := &cobra.Command{
		Use:   "drop --dir DIR ID...",
		Short: "As the vault's owner, drop snapshots before their time",
		Long: `Drop snapshots from the vault in DIR, and give their space back. Only the account
that keeps the vault can do so. A session's id stands for all of its snapshots.
Clients do not send them again. drop shows its plan and asks.

` + dropExits,
		Example: `  snapguard vault drop --dir ~/vault kqztbd`,
		Args:    cobra.MinimumNArgs(1),
		RunE:    a.run(func(ctx context.Context, ids []string) error { return a.vaultDrop(ctx, &where, &agree, ids) }),
	}
	where.addDir(cmd)
	agree.addFlags(cmd)
	return cmd
}

// openOwnVault opens a vault for its owner.
func (a *app) openOwnVault(where *vaultFlags) (*vault.Server, error) {
	opts, err := a.vaultOptions(where)
	if err != nil {
		return nil, err
	}
	if err := vault.CheckOwner(opts.Dir); err != nil {
		return nil, err
	}
	return vault.Open(opts)
}

func (a *app) vaultDrop(ctx context.Context, where *vaultFlags, agree *consent, ids []string) error {
	server, err := a.openOwnVault(where)
	if err != nil {
		return err
	}
	going, err := server.Find(ids)
	if err != nil {
		return err
	}
	page := a.pageWithoutStore()
	if a.showsPlan(agree) {
		a.print(page.VaultDropPlan(going))
	}
	var freed int64
	var unreleased error
	if !agree.dryRun {
		if err := a.confirm(ctx, agree, text.AskToDrop); err != nil {
			return err
		}
		if freed, unreleased, err = server.Drop(ctx, going); err != nil {
			return err
		}
		a.print(text.VaultDropped(going, freed))
	}
	if a.json {
		err = jsonout.VaultDropped(a.stdout, going, freed, agree.dryRun)
	}
	if err == nil && unreleased != nil {
		a.say(page.VaultSpaceNotGivenBack(unreleased))
		return exitPartial
	}
	return err
}

func newVaultForget(a *app) *cobra.Command {
	var where vaultFlags
	var flags forgetFlags
	cmd := &cobra.Command{
		Use:   "forget --dir DIR {PATH... | --text}",
		Short: "As the vault's owner, take a path or a secret out of every snapshot",
		Long: `Do what snapguard forget does, in the vault in DIR. Only the account that keeps the
vault can do so. Give each PATH in full, as it is on the user's machine. Snapshots
that are sent later hold it again, unless the user has excluded or removed it.

Exit status: 0 done, 1 failed, 2 wrong usage, 3 done except for what is listed.`,
		Example: `  snapguard vault forget --dir ~/vault /home/ann/proj/.env`,
		Args: func(_ *cobra.Command, args []string) error {
			if flags.text == (len(args) > 0) || slices.Contains(args, "") {
				return errors.New("name the paths to forget, or give a secret on standard input with --text")
			}
			return nil
		},
		RunE: a.run(func(ctx context.Context, typed []string) error { return a.vaultForget(ctx, &where, &flags, typed) }),
	}
	where.addDir(cmd)
	flags.addFlags(cmd)
	cmd.Flags().BoolVar(&flags.text, "text", false, "forget a secret, which is read from standard input")
	return cmd
}

func (a *app) vaultForget(ctx context.Context, where *vaultFlags, flags *forgetFlags, typed []string) error {
	server, err := a.openOwnVault(where)
	if err != nil {
		return err
	}
	var what repo.Forgetting
	for _, path := range typed {
		what.Paths = append(what.Paths, a.ownersPath(path))
	}
	if flags.text {
		if what.Text, err = a.readSecret(ctx); err != nil {
			return err
		}
	}
	f, err := server.PlanForget(ctx, what)
	if err != nil {
		return err
	}
	page := a.pageWithoutStore()
	if a.showsPlan(&flags.consent) {
		a.print(page.ForgetPlan(f))
	}
	if !flags.dryRun {
		if f.Changes() {
			if err := a.confirm(ctx, &flags.consent, text.AskToForget); err != nil {
				return err
			}
		}
		if err := f.Apply(ctx, false); err != nil {
			return err
		}
		a.print(page.Forgotten(f))
	}
	if a.json {
		err = jsonout.Forgotten(a.stdout, f, flags.dryRun, time.Time{})
	}
	if err != nil || flags.dryRun || f.Complete() {
		return err
	}
	a.say(page.VaultNotForgotten(f))
	return exitPartial
}
