package daemon

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/storage/counters"
	"github.com/snapguard/snapguard/internal/storage/store"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/internal/upkeep"
	"github.com/snapguard/snapguard/snap"
)

// oldNews is the age at which a mass deletion is no longer worth an alarm.
const oldNews = 24 * time.Hour

// reportMassDeletions tells of each one once, whichever process took the
// snapshot that shows it. Retention keeps the last good one by the same rule.
func (d *daemon) reportMassDeletions(ctx context.Context, now time.Time) {
	reader, err := d.env.Repo.Peek()
	if err != nil {
		return // The survey has told of it.
	}
	timeline := history.NewTimeline(reader.Snapshots, nil)
	deletions := upkeep.MassDeletions(ctx, d.env, reader)
	if ctx.Err() != nil {
		return // A comparison that was cut short counts as a loss, and would raise a false alarm.
	}
	for _, deletion := range deletions {
		name := string(deletion.After) + " " + counters.Label(deletion.Root)
		age := now.Sub(timeline.Snapshot(deletion.After).Time)
		if age > oldNews || slices.Contains(d.memory.Reported, name) {
			continue
		}
		reported := append(d.memory.Reported, name)
		d.memory.Reported = reported[max(len(reported)-maxReported, 0):]
		alarm := d.alarm(deletion)
		d.Log.Error("mass deletion", "root", deletion.Root, "files", deletion.Files, "last_good", deletion.Before, "restore", alarm.Command)
		d.env.Repo.Counters().MassDeletion()
		d.saveMemory()
		go func() {
			if err := notifyDesktop(ctx, alarm.Title, alarm.Body); err != nil && ctx.Err() == nil {
				d.warnings.warn("no desktop notification could be shown", "error", err)
			}
		}()
	}
}

// pageOf returns the means to word what the daemon tells. Its commands work from
// any directory and in any shell, so their paths are spelt out in full.
func pageOf(e *env.Env) text.Page {
	page := text.Page{Home: e.Home, Store: e.Repo.Path(), Now: e.Now()}
	usualStore, _ := store.Default(e.Home, os.Getenv) // With no default, the store must be named.
	if e.Repo.Path() != usualStore {
		page.Suggest.Store = e.Repo.Path()
	}
	return page
}

// alarm words a mass deletion. If that was of home, snapguard may have gone with
// it, and the command then runs the store's copy.
func (d *daemon) alarm(deletion snap.MassDeletion) text.Alarm {
	page := pageOf(d.env)
	if deletion.Root == d.env.Home {
		if _, err := exec.LookPath("snapguard"); err != nil {
			page.Suggest.Program = d.env.Repo.Binary()
		}
	}
	return page.MassDeletion(deletion)
}
