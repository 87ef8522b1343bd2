package text

import (
	"fmt"
	"strings"

	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/doctor"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/vault"
)

// vaultFinding words what doctor and status have found of the vault.
func (p Page) vaultFinding(f doctor.Finding) string {
	if f.Err != nil {
		message, _, _ := strings.Cut(p.Cause(f.Err), "\n")
		return message
	}
	v := f.Vault
	name := "the vault " + p.vaultAddress(v.Address)
	switch f.Kind {
	case doctor.VaultFull:
		return name + " is full, so it takes no new snapshots"
	case doctor.VaultBehind:
		return fmt.Sprintf("%s lacks %s, the oldest of %s", name, count(len(v.Unsent), "snapshot"), textfmt.Moment(v.OldestUnsent(), p.Now))
	case doctor.VaultHoldsLost:
		return fmt.Sprintf("%s holds %s that this store has lost", name, count(len(v.Lost), "snapshot"))
	default:
		return name + " holds " + p.vaultHoldings(v)
	}
}

func (p Page) vaultHoldings(v *vault.Status) string {
	words := count(len(v.Held), "snapshot")
	if len(v.Held) > 0 {
		words += ", the newest until " + textfmt.Clock(v.Held[len(v.Held)-1].Until, p.Now)
	}
	if len(v.Unsent) > 0 {
		words += "; " + number(len(v.Unsent)) + " not yet sent"
	}
	words += "; room for " + textfmt.Size(v.Room) + " more"
	if v.Address.Kind == config.Directory {
		words += ". It is a plain directory, which you or an agent can delete"
	}
	return words
}

// vault ends the status page of a user who has one.
func (p *statusPage) vault(st *doctor.Status) {
	if st.Vault == nil {
		return
	}
	p.out.add("")
	p.out.addf("%s  %s", p.Style.Bold("Vault"), p.vaultAddress(st.Vault.Address))
	if st.Vault.Status != nil {
		p.out.add("  " + p.vaultHoldings(st.Vault.Status))
	}
	for _, f := range st.Findings {
		if f.Check == doctor.CheckVault && f.Level != doctor.Good {
			command, _ := p.fix(f)
			p.alarm("%s.\n    Run: %s", textfmt.Clean(p.vaultFinding(f)), command)
		}
	}
}
