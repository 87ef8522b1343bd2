package service

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"github.com/snapguard/snapguard/internal/textfmt"
)

var (
	//go:embed snapguard-vault@.socket
	vaultSocketUnit string
	//go:embed snapguard-vault@.service
	vaultServerUnit string
)

const vaultHeading = writtenByUs + "vault install`. Run that again to make changes.\n"

// A Vault is the socket, the service and the account that keep one user's vault.
// They are named by the user's id, which a renamed user keeps.
type Vault struct {
	User, UID      string
	socket, server Service
}

// VaultFor returns the vault of the given user.
func VaultFor(name string) (Vault, error) {
	uid, err := UserID(name)
	if err != nil {
		return Vault{}, err
	}
	if uid == 0 {
		return Vault{}, errors.New("no vault on this machine can resist root; name the user that the agent runs as, or keep root's vault on another machine, over ssh")
	}
	return vaultIn(systemUnits, name, fmt.Sprint(uid)), nil
}

func vaultIn(dir, name, uid string) Vault {
	unit := func(kind string) Service {
		return Service{User: name, dir: dir, name: "snapguard-vault@" + uid + "." + kind}
	}
	return Vault{User: name, UID: uid, socket: unit("socket"), server: unit("service")}
}

// Account returns the name of the account that owns the vault.
func (v Vault) Account() string { return "snapguard-vault-" + v.UID }

// Dir returns where the vault's data is.
func (v Vault) Dir() string { return "/var/lib/snapguard-vault/" + v.UID }

// Server returns the unit that runs the server.
func (v Vault) Server() Service { return v.server }

// Check reports why the vault cannot be installed or removed, and changes nothing.
func (v Vault) Check(ctx context.Context) error {
	if err := v.socket.Check(ctx); err != nil {
		return err
	}
	return v.server.Check(ctx)
}

// Install makes the account, writes the units and starts them. The flags are added
// to those of vault serve.
func (v Vault) Install(ctx context.Context, binary string, flags []string) error {
	account := fmt.Sprintf(`u %s - "snapguard vault" %s`, v.Account(), v.Dir())
	if out, err := exec.CommandContext(ctx, "systemd-sysusers", "--inline", account).CombinedOutput(); err != nil {
		return fmt.Errorf("the account %s cannot be made: %w: %s", v.Account(), err, textfmt.Clean(strings.TrimSpace(string(out))))
	}
	if err := v.writeUnits(binary, flags); err != nil {
		return err
	}
	if err := v.socket.systemctl(ctx, "enable", "--now", v.socket.Name()); err != nil {
		return err
	}
	if err := v.server.systemctl(ctx, "restart", v.server.Name()); err != nil {
		return fmt.Errorf("%s is installed, but did not start.\n  See why with: %s", v.server.Name(), v.server.LogCommand())
	}
	return nil
}

func (v Vault) writeUnits(binary string, flags []string) error {
	before, start, _ := strings.Cut(vaultServerUnit, "ExecStart="+packagedBinary)
	arguments, after, _ := strings.Cut(start, "\n")
	for _, flag := range flags {
		arguments += " " + quoteArgument(flag)
	}
	server := vaultHeading + before + "ExecStart=" + quoteArgument(binary) + arguments + "\n" + after
	if err := replaceFile(v.server.Path(), []byte(server), 0o644); err != nil {
		return err
	}
	return replaceFile(v.socket.Path(), []byte(vaultHeading+vaultSocketUnit), 0o644)
}

// Uninstall stops the vault and removes its units, and reports whether there were
// any. The data stays, and so does the account that owns it.
func (v Vault) Uninstall(ctx context.Context) (found bool, err error) {
	// The socket goes first, or a client could start the server again.
	hadSocket, err := v.socket.Uninstall(ctx)
	if err != nil {
		return true, err
	}
	hadServer, err := v.server.Uninstall(ctx)
	return hadSocket || hadServer, err
}
