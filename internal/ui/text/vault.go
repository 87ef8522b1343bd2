package text

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/upkeep"
	"github.com/snapguard/snapguard/internal/vault"
	"github.com/snapguard/snapguard/snap"
)

// The labels of the vault's progress bars.
const (
	SendingToTheVault   = "sending to the vault"
	PullingFromTheVault = "pulling from the vault"
)

// NoForcedCommand is what a client hears whose key may run any command.
const NoForcedCommand = `--stdio needs --dir. Over ssh, the key needs a forced command in authorized_keys: ` +
	`restrict,command="snapguard vault serve --dir DIR --stdio"`

// mostListed is how many snapshots one of the vault's lists shows.
const mostListed = 10

// vaultAddress returns an address as it is shown.
func (p Page) vaultAddress(address config.Address) string {
	if address.Kind == config.Directory {
		return p.path(address.Path)
	}
	return textfmt.Quote(address.String())
}

// vaultLine names a snapshot in one of the vault's lists.
func (p Page) vaultLine(s *snap.Snapshot) string {
	line := fmt.Sprintf("  %s  %s  %s in %s", s.ID, textfmt.Clock(s.Time, p.Now), textfmt.Quote(string(s.Trigger)), p.path(s.Roots[0].Path))
	if s.Label != "" {
		line += "  @" + textfmt.Quote(s.Label)
	}
	return line
}

// VaultStatus is the page of vault status.
func (p Page) VaultStatus(s *vault.Status) string {
	var out lines
	out.addf("The vault %s holds %s in %s, and has room for %s more.",
		p.vaultAddress(s.Address), count(len(s.Held), "snapshot"), textfmt.Size(s.Used), textfmt.Size(s.Room))
	out.addf("It keeps each for %s after receiving it, and the first of each week for 8 weeks more.", textfmt.Span(s.Hold))
	if s.Address.Kind == config.Directory {
		out.add("It is a plain directory, so whatever runs as you can delete it.")
	}
	held := slices.SortedStableFunc(slices.Values(s.Held), func(a, b vault.Held) int { return a.Time.Compare(b.Time) })
	if earlier := len(held) - mostListed; earlier > 0 {
		out.addf("  … %s, from %s on", count(earlier, "earlier snapshot"), textfmt.Clock(held[0].Time, p.Now))
		held = held[earlier:]
	}
	for i := range held {
		line := p.vaultLine(&held[i].Snapshot) + "  until " + textfmt.Clock(held[i].Until, p.Now)
		if vault.IsPartial(&held[i].Snapshot) {
			line += "  (only in part)"
		}
		out.add(line)
	}
	if len(s.Unsent) == 0 {
		out.add("Nothing is waiting to be sent.")
	} else {
		out.addf("Not sent: %s, the oldest of %s.", count(len(s.Unsent), "snapshot"), textfmt.Moment(s.OldestUnsent(), p.Now))
		out.addf("  Send with: %s", p.command("vault", "push"))
	}
	if len(s.Lost) > 0 {
		out.add("Note: " + p.VaultHasLost(s.Lost))
	}
	return out.String()
}

// VaultHasLost says that the vault holds snapshots that the store has lost.
func (p Page) VaultHasLost(lost []snap.Snapshot) string {
	newest := slices.MaxFunc(lost, func(a, b snap.Snapshot) int { return a.Time.Compare(b.Time) })
	return fmt.Sprintf("the vault holds %s that this store has lost, the newest of %s.\n  Refill the store with: %s",
		count(len(lost), "snapshot"), textfmt.Clock(newest.Time, p.Now), p.command("vault", "pull"))
}

// ButTheVault adds a hint to a failure. Advice to take a snapshot makes way for it.
func (p Page) ButTheVault(f *Failure, hint string) *Failure {
	return failure(f.Code, "%s\n  But %s", strings.TrimSuffix(f.Message, "\n  "+p.takeOneHint()), hint)
}

// VaultPushed is the page of vault push.
func (p Page) VaultPushed(pushed *vault.Pushed) string {
	var out lines
	switch {
	case len(pushed.Sent) > 0:
		out.addf("Sent %s to the vault %s (%s of new data).", count(len(pushed.Sent), "snapshot"), p.vaultAddress(pushed.Address), textfmt.Size(pushed.Bytes))
	case len(pushed.Failed) == 0:
		out.addf("There is nothing to send to the vault %s.", p.vaultAddress(pushed.Address))
	}
	for i := range pushed.Sent {
		if vault.IsPartial(&pushed.Sent[i]) {
			out.addf("Of %s it has only a part so far.", pushed.Sent[i].ID)
		}
	}
	if pushed.Renewed > 0 {
		out.addf("The hold of %s has begun again.", count(pushed.Renewed, "pinned snapshot"))
	}
	for _, s := range pushed.Relabelled {
		out.addf("The label of %s was taken there, so the vault has it as @%s.", s.ID, textfmt.Quote(s.Label))
	}
	if pushed.LeftOut > 0 {
		out.add("Note: " + VaultLeftOut(pushed.LeftOut) + ".")
	}
	p.listVaultFailures(&out, "NOT sent:", pushed.Failed)
	return out.String()
}

// VaultLeftOut says that some paths are past the vault's limits.
func VaultLeftOut(paths int) string {
	return "the vault does NOT hold " + count(paths, "path") + " past its limits: 150,000 names in a directory, 4,096 levels, or about 80 GiB in a file"
}

func (p Page) listVaultFailures(out *lines, heading string, failed []vault.Failure) {
	if len(failed) > 0 {
		out.add(heading)
	}
	for i := range failed[:min(len(failed), mostListed)] {
		out.add(p.vaultLine(&failed[i].Snapshot) + ": " + textfmt.Clean(p.Cause(failed[i].Err)))
	}
	if len(failed) > mostListed {
		out.addf("  … and %s more", number(len(failed)-mostListed))
	}
}

// VaultPulled is the page of vault pull.
func (p Page) VaultPulled(pulled *vault.Pulled) string {
	var out lines
	address := p.vaultAddress(pulled.Address)
	back := slices.Concat(pulled.Added, pulled.Replaced)
	switch {
	case pulled.Held == 0:
		out.addf("The vault %s holds no snapshots.", address)
	case len(back) > 0:
		out.addf("Pulled %s from the vault %s (%s of data).", count(len(back), "snapshot"), address, textfmt.Size(pulled.Bytes))
	case pulled.Bytes > 0 && len(pulled.Failed) == 0:
		out.addf("Mended the store with %s of data from the vault %s.", textfmt.Size(pulled.Bytes), address)
	case len(pulled.Failed) == 0:
		out.addf("The store already has all that the vault %s holds.", address)
	}
	if len(pulled.Replaced) > 0 {
		out.addf("The store had %s with files missing or forgotten. Those files are back.", count(len(pulled.Replaced), "snapshot"))
	}
	if len(back) > 0 {
		out.add("Snapshots come back as they were sent: if you had used forget on them, use it again.")
	}
	if v := pulled.Verdict; v != nil && len(v.Salvaged) > 0 {
		out.addf("The store had lost its own records. What else they left behind is in %s, @salvaged.", count(len(v.Salvaged), "pinned snapshot"))
	}
	p.listVaultFailures(&out, "NOT pulled whole, since the vault's copy is damaged:", pulled.Failed)
	if len(pulled.Failed) > 0 {
		out.addf("  See which paths are lost with: %s", p.command("verify"))
	}
	if len(back) == 0 {
		return out.String()
	}
	out.addf("  See them with: %s", p.command("list", "--all"))
	if home := lastHomeIn(back); home != "" && p.Home != "" && !paths.Overlap([]string{home}, []string{p.Home}) {
		out.addf("  They are of another home. Make them this one's with: %s", p.command("moved").Paths(home, p.Home))
	}
	return out.String()
}

func lastHomeIn(snapshots []snap.Snapshot) (home string) {
	for i := range snapshots {
		for _, root := range snapshots[i].Roots {
			if root.Role == snap.Home {
				home = root.Path
			}
		}
	}
	return home
}

// VaultServing is what a server says once it is listening.
func (p Page) VaultServing(opts vault.Options, socket, user string) string {
	return fmt.Sprintf("keeping the vault of user %s in %s, with a hold of %s; its address is %s",
		textfmt.Quote(user), p.path(opts.Dir), textfmt.Span(opts.Hold), textfmt.Quote("unix:"+socket))
}

// VaultDropPlan is the plan of vault drop.
func (p Page) VaultDropPlan(going []snap.Snapshot) string {
	var out lines
	out.addf("Drop %s from the vault, for good:", count(len(going), "snapshot"))
	for i := range going {
		out.add(p.vaultLine(&going[i]))
	}
	return out.String()
}

// VaultDropped is the result of vault drop.
func VaultDropped(dropped []snap.Snapshot, freed int64) string {
	return fmt.Sprintf("Dropped %s, and freed %s.\n", count(len(dropped), "snapshot"), textfmt.Size(freed))
}

// VaultSpaceNotGivenBack says why the data of dropped snapshots is still in the vault.
func (p Page) VaultSpaceNotGivenBack(why error) string {
	return "their data is still in the vault, until it next tidies up: " + p.Cause(why)
}

// The codes of the vault's failures.
const (
	NoVault      Code = "no-vault"
	VaultAway    Code = "vault-away"
	VaultFull    Code = "vault-full"
	VaultRefused Code = "vault-refused"
)

func (p Page) vaultFailure(err error) *Failure {
	if err == vault.ErrNoVault { //nolint:errorlint // reword unwraps.
		return failure(NoVault, "you have no vault.\n  Name one with --vault, SNAPGUARD_VAULT or vault.address, or install one with: sudo snapguard vault install")
	}
	switch e := err.(type) { //nolint:errorlint // reword unwraps.
	case *vault.AwayError:
		return failure(VaultAway, "the vault %s cannot be reached: %s", p.vaultAddress(e.Address), p.Cause(e.Err))
	case *vault.StartError:
		return p.vaultStartFailure(e)
	case *vault.LeftOutError:
		return failure(Failed, "%s", VaultLeftOut(e.Paths))
	case *vault.UnsentError:
		return failure(Failed, "snapshot %s is NOT in the vault: %s", e.Snapshot.ID, p.Cause(e.Err))
	case *vault.RefusedError:
		return vaultRefusal(e)
	case *vault.NotAVaultError:
		if e.IsStore {
			return failure(NoVault, "%s is an ordinary store; a vault needs a directory of its own", p.path(e.Dir))
		}
		return failure(NoVault, "there is no vault in %s", p.path(e.Dir))
	case *vault.UnusableError:
		cause := e.Err
		if creating, ok := errors.AsType[*repo.CreateError](cause); ok {
			cause = creating.Err
		}
		return failure(NoVault, "no vault can be kept in %s: %s\n  Name a directory that is yours, and new or empty", p.path(e.Dir), cause)
	case *vault.NotOwnerError:
		if !e.Known {
			return failure(VaultRefused, "only the account that keeps the vault in %s may work in that directory", p.path(e.Dir))
		}
		return failure(VaultRefused, "only the account that keeps the vault in %s may work in that directory.\n  Run the command after: sudo -u '#%d'", p.path(e.Dir), e.Owner)
	case *vault.UnknownIDError:
		return failure(NotFound, "the vault holds no snapshot or session %s; give a whole id, as snapguard vault status shows it", textfmt.Quote(e.ID))
	}
	return nil
}

func vaultRefusal(e *vault.RefusedError) *Failure {
	detail := textfmt.Clean(e.Detail)
	switch e.Reason {
	case vault.Full:
		return failure(VaultFull, "the vault is full: %s. It keeps what it has.\n  Its owner can give it more room, or use: snapguard vault drop", detail)
	case vault.Busy:
		return failure(Busy, "the vault is busy: %s; try again", detail)
	case vault.WrongUser:
		return failure(VaultRefused, "the vault refuses this user: %s", detail)
	case vault.BadVersion:
		return failure(VaultRefused, "%s, and this snapguard another; upgrade the older of the two", detail)
	case vault.Broken:
		return failure(VaultRefused, "the vault has failed: %s", detail)
	}
	return failure(VaultRefused, "the vault refuses it: %s", detail)
}

func (p Page) vaultStartFailure(e *vault.StartError) *Failure {
	lacks := "the vault does NOT have this session's start"
	if e.HasWorkspace {
		lacks = "the vault has the workspace, but NOT home or other roots"
	}
	if e.Err == nil {
		return failure(Failed, "%s yet: it is slow, and sending goes on after the wait of %s.\n  See how far it is with: %s",
			lacks, textfmt.Span(e.Waited), p.command("vault", "status"))
	}
	return failure(Failed, "%s, since %s", lacks, p.Cause(e.Err))
}

// VaultHasTheStart is for a session whose store has been destroyed.
func (p Page) VaultHasTheStart() string {
	return fmt.Sprintf("The vault has the session's start. Refill the store with: %s", p.command("vault", "pull"))
}

// VaultNotAsked says that the store is empty, and that the vault could not be asked.
func (p Page) VaultNotAsked(why error) string {
	return fmt.Sprintf("the store is empty, and what the vault holds is not known: %s\n  Once it answers, refill the store with: %s",
		p.vaultSilence(why), p.command("vault", "pull"))
}

func (p Page) vaultSilence(why error) string {
	if errors.Is(why, context.DeadlineExceeded) {
		return "it did not answer in time"
	}
	return p.Cause(why)
}

// VaultMayMend says that the vault may have what is damaged in the store.
func (p Page) VaultMayMend() string {
	return fmt.Sprintf("the vault may hold the data that this store has lost.\n  Mend the store with: %s", p.command("vault", "pull"))
}

// VaultKeepsItsCopy is for the user's forget. away is why the vault could not be asked, if it could not.
func (p Page) VaultKeepsItsCopy(until time.Time, away error) string {
	const advice = "\n  Only its owner can remove that, with snapguard vault forget. If it is a secret, change it"
	if away != nil {
		return "the vault keeps its copy of whatever it has been sent. Until when is not known: " + p.vaultSilence(away) + advice
	}
	return "the vault keeps its copy of whatever it has been sent, until " + textfmt.Clock(until, p.Now) + "." + advice
}

// VaultNotForgotten says what is left after vault forget.
func (p Page) VaultNotForgotten(f *upkeep.Forget) string {
	if f.Unreleased != nil {
		return "the bytes are still in the vault: " + p.Cause(f.Unreleased) + "\n  Run the same command again"
	}
	if len(f.Leftovers) > 0 {
		return "these files of the vault may still hold some of it: " + p.shownList(f, f.Leftovers, ", ")
	}
	return "some snapshots may still hold it, as the plan shows; be rid of them with snapguard vault drop"
}
