package daemon

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"github.com/snapguard/snapguard/internal/storage/counters"
	"github.com/snapguard/snapguard/internal/storage/store"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/snap"
)

// oldNews is the age at which a mass deletion is no longer worth an alarm.
const oldNews = 24 * time.Hour

// reportMassDeletions tells of each one once, whichever process took the
// snapshot that shows it. Retention keeps the last good one by the same rule.
func (d *daemon) reportMassDeletions(ctx context.Context, snapshots []snap.Snapshot, reported []string, now time.Time) {
	for _, deletion := range d.g.MassDeletions(ctx, snapshots) {
		name := string(deletion.After) + " " + counters.Label(deletion.Root)
		if d.reported[name] || slices.Contains(reported, name) {
			continue
		}
		d.reported[name] = true // The tally may not be writable.
		after := snapshots[slices.IndexFunc(snapshots, func(s snap.Snapshot) bool { return s.ID == deletion.After })]
		if now.Sub(after.Time) > oldNews {
			continue
		}
		command := d.restoreCommand(deletion)
		d.Log.Error("mass deletion", "root", deletion.Root, "files", deletion.Files, "last_good", deletion.Before, "restore", command)
		d.tally.MassDeletion(name)
		body := fmt.Sprintf("%s gone from %s. To get them back:\n%s", term.Count(deletion.Files, "file"), term.Path(deletion.Root, d.g.Home), command)
		go func() {
			if err := notifyDesktop(ctx, "snapguard: mass deletion", body); err != nil && ctx.Err() == nil {
				d.warnings.warn("no desktop notification could be shown", "error", err)
			}
		}()
	}
}

// restoreCommand returns one that works from any directory.
func (d *daemon) restoreCommand(deletion snap.MassDeletion) string {
	words := []string{"snapguard", "restore", string(deletion.Before), deletion.Root}
	if deletion.Root == d.g.Home {
		// The user's other programs write there too, and snapguard may have lived there.
		words = append(words, "--missing")
		if _, err := exec.LookPath(words[0]); err != nil {
			words[0] = d.g.Binary()
		}
	}
	if usual, _ := store.Default(d.g.Home, d.g.Getenv); usual != d.g.Store { // With no default it must be named.
		words = append(words, "--store", d.g.Store)
	}
	return term.Command(words)
}
