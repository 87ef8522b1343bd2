package text

import (
	"cmp"
	"fmt"
	"time"

	"github.com/snapguard/snapguard/internal/textfmt"
)

// An InstalledVault is a vault that systemd runs on this machine.
type InstalledVault struct {
	// User is whose snapshots it holds, and Account what owns Dir.
	User, Account, Dir string
	LogCommand         string
}

// VaultInstalled is the page of vault install.
func (p Page) VaultInstalled(v InstalledVault, program string, hold time.Duration) string {
	var out lines
	out.addf("%s has a vault. What it receives, it keeps for %s, whatever %[1]s runs.", textfmt.Quote(v.User), textfmt.Span(hold))
	out.add("It is not encrypted, and root or sudo on this machine can still destroy it.")
	out.add("")
	out.add("  data     " + v.Dir)
	out.add("  account  " + v.Account)
	out.add("  log      " + v.LogCommand)
	out.add("")
	out.addf("wrap and the daemon send to it from now on. As %s:", textfmt.Quote(v.User))
	out.add("  Send what there is already: snapguard vault push")
	out.addf("  After the worst:            %s vault pull", textfmt.Shell(program))
	return out.String()
}

// VaultUninstalled is the page of vault uninstall.
func (p Page) VaultUninstalled(v InstalledVault, wasInstalled bool) string {
	if !wasInstalled {
		return fmt.Sprintf("No vault is installed for %s, so nothing was changed.\n", textfmt.Quote(v.User))
	}
	return fmt.Sprintf("The vault of %s is stopped. Its snapshots stay in %s.\nRemove them for good with: sudo rm -rf %[2]s && sudo userdel %s\n",
		textfmt.Quote(v.User), v.Dir, v.Account)
}

// VaultNeedsRoot names the program by its path, since sudo has a PATH of its own.
func (p Page) VaultNeedsRoot(program string, args []string) error {
	return failure(Usage, "that needs root, since the vault is another account's.\n  Run: sudo %s %s",
		textfmt.ShellPath(cmp.Or(program, "snapguard"), p.Home), textfmt.Command(args))
}

// VaultWithoutSystemd says how to run a vault where it cannot be installed.
func VaultWithoutSystemd(err error, user string) error {
	return failure(Failed, "%s, so nothing was changed.\n  Have another account run: snapguard vault serve --dir DIR --socket PATH --user %s\n"+
		"  and set vault.address to unix:PATH", err, textfmt.Shell(user))
}
