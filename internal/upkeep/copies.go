package upkeep

import (
	"context"
	"errors"

	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/snap"
)

// KeepConfig makes a sound configuration the store's last good copy, or warns.
func KeepConfig(e *env.Env) {
	if err := keepConfig(e); err != nil {
		e.Warn(&NoCopyError{Copy: ConfigCopy, Err: err})
	}
}

// WarnOfLostRules warns if the configuration file is gone, and with it roots that
// were protected or paths that were kept out of the store.
func WarnOfLostRules(e *env.Env) {
	if e.Config.Source != nil || e.Config.Faulty {
		return
	}
	kept, err := config.Load(e.Repo.ConfigCopy(), e.Home, true)
	if err == nil && len(kept.Roots)+len(kept.Exclude)+len(kept.Home.Exclude) > 0 {
		e.Warn(&LostRulesError{Path: e.Config.Path, Copy: e.Repo.ConfigCopy()})
	}
}

func keepConfig(e *env.Env) error {
	switch {
	case snap.Within(e.Config.Path, e.Repo.Dir()):
		return nil // It is one of the copies.
	case e.Config.Named:
		return e.Repo.KeepConfig(e.Config.Path, e.Config.Source)
	default:
		return e.Repo.KeepConfig("", e.Config.Source)
	}
}

// KeepCopies puts this program and its configuration into the store, where the
// service finds them after the loss of home.
func KeepCopies(e *env.Env) error {
	space, err := Space(e)
	if err != nil {
		return err
	}
	return errors.Join(e.Repo.KeepBinary(space.Floor, false), keepConfig(e))
}

// PrepareHook makes the store and its copy of snapguard, which a permanent hook runs.
func PrepareHook(ctx context.Context, e *env.Env) error {
	if err := e.Repo.Create(ctx); err != nil {
		return err
	}
	reader, err := e.Repo.Read(ctx)
	if err != nil {
		return err
	}
	defer reader.Close()
	space, err := Space(e)
	if err != nil {
		return err
	}
	if err := e.Repo.KeepBinary(space.Floor, true); err != nil {
		return err
	}
	if !paths.MayExist(e.Repo.Binary()) {
		return &NoHookCopyError{Err: NoRoom(ctx, e, space)}
	}
	return nil
}

// renewCopies replaces the store's copies where they differ, if it ever had any.
func renewCopies(ctx context.Context, e *env.Env) {
	reader, err := e.Repo.Read(ctx)
	if err != nil {
		return // What follows meets the same failure.
	}
	defer reader.Close()
	space, err := Space(e)
	if err != nil {
		return
	}
	isStart := func(s *snap.Snapshot) bool { return s.Trigger == snap.SessionStart }
	if !paths.MayExist(e.Repo.Binary()) && history.NewTimeline(reader.Snapshots, nil).Last(isStart) == nil {
		return
	}
	if err := errors.Join(e.Repo.KeepBinary(space.Floor, true), keepConfig(e)); err != nil {
		e.Warn(&NoCopyError{Copy: BothCopies, Err: err})
	}
}
