package jsonout

import (
	"io"
	"time"

	"github.com/snapguard/snapguard/internal/upkeep"
	"github.com/snapguard/snapguard/snap"
)

type forgetObject struct {
	DryRun     bool            `json:"dry_run"`
	Complete   bool            `json:"complete"`
	Paths      []pathFields    `json:"paths"`
	Versions   int             `json:"versions"`
	Bytes      int64           `json:"bytes"`
	Rewritten  []snap.ID       `json:"rewritten"`
	Blanked    []snap.ID       `json:"blanked"`
	Freed      int64           `json:"freed_bytes"`
	Native     []briefSnapshot `json:"native"`
	Dropped    []briefSnapshot `json:"dropped"`
	Copies     []pathFields    `json:"copies"`
	Recaptured []pathFields    `json:"recaptured"`
	Unsearched []pathFields    `json:"unsearched"`
	Leftovers  []pathFields    `json:"leftovers"`
	VaultUntil time.Time       `json:"vault_until,omitzero"`
}

// Forgotten writes what forget did or, in a dry run, would do.
func Forgotten(w io.Writer, f *upkeep.Forget, dryRun bool, inVaultUntil time.Time) error {
	shown := func(path string) pathFields { return newPath(f.Shown(path)) }
	return write(w, forgetObject{
		DryRun: dryRun, Complete: f.Complete() && !dryRun, Paths: listOf(f.Held, shown), Versions: f.Versions, Bytes: f.Bytes,
		Rewritten: append([]snap.ID{}, f.Rewritten...), Blanked: append([]snap.ID{}, f.Blanked...), Freed: f.Freed,
		Native: listOf(f.Fixed, newBriefSnapshot), Dropped: listOf(f.Dropped, newBriefSnapshot),
		Copies: listOf(f.Copies, shown), Unsearched: listOf(f.Unsearched, shown), Leftovers: listOf(f.Leftovers, shown),
		VaultUntil: inVaultUntil.UTC(),
		Recaptured: listOf(f.Recaptured, func(r upkeep.Recaptured) pathFields { return shown(r.Path) }),
	})
}
