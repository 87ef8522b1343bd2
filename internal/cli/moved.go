package cli

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/ui/jsonout"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/snap"
)

func newMoved(a *app) *cobra.Command {
	var agree consent
	cmd := &cobra.Command{
		Use:     "moved OLD NEW",
		Short:   "Say that a directory has moved, so that it keeps its history",
		GroupID: groupUpkeep,
		Long: `Put the snapshots and sessions of OLD, and of every project below it, under NEW.
A project that is renamed within its filesystem is found without this. It is for
a copy, another disk or a new home. No file is touched, and all ids stay.

moved shows its plan and asks. Naming the two the other way round takes it back.
It refuses while a session runs in OLD, and if NEW has snapshots of its own from
before the last one of OLD.

Exit status: 0 done, 1 failed, 2 wrong usage.`,
		Example: `  snapguard moved ~/proj /mnt/big/proj
  snapguard moved /home/old ~          all that was in an earlier home`,
		Args: cobra.ExactArgs(2),
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			return a.completeMoved(args)
		},
		RunE: a.run(func(ctx context.Context, args []string) error { return a.moved(ctx, &agree, args[0], args[1]) }),
	}
	agree.addFlags(cmd)
	return cmd
}

func (a *app) moved(ctx context.Context, agree *consent, from, to string) error {
	if from == "" || to == "" {
		return usage(errors.New("a path cannot be empty; use . for the current directory"))
	}
	a.follow = followNothing
	e, err := a.open(strict)
	if err != nil {
		return err
	}
	timeline, err := history.Records(e.Repo)
	if err != nil {
		return err
	}
	move := snap.Move{
		Old: timeline.RecordedName(absolute(from, a.where.dir, a.where.home)),
		New: paths.Resolve(absolute(to, a.where.dir, a.where.home)),
	}
	if snap.Within(move.New, e.Repo.Path()) {
		return &history.InStoreError{Path: move.New}
	}
	plan, err := e.Repo.PlanMove(move)
	if err != nil {
		return err
	}
	if a.showsPlan(agree) {
		a.print(a.page(e).MovePlan(plan))
	}
	if len(plan.Roots) > 0 && !agree.dryRun {
		if err := a.confirm(ctx, agree, text.AskToMove); err != nil {
			return err
		}
		plan, err = e.Repo.Move(ctx, move)
		if err != nil {
			return err
		}
	}
	if a.json {
		return jsonout.Moved(a.stdout, plan, agree.dryRun)
	}
	a.print(a.page(e).Moved(plan, agree.dryRun))
	return nil
}

// completeMoved offers the recorded workspaces for OLD, which is often gone, and
// directories for NEW.
func (a *app) completeMoved(args []string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 1 {
		return nil, cobra.ShellCompDirectiveFilterDirs
	}
	where, err := a.place()
	if err != nil || len(args) > 1 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	e, err := env.Open(env.Env{Home: where.home}, where.store, "")
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	timeline, _ := history.Records(e.Repo) // With an error there is nothing to offer.
	return text.PathCompletions(timeline.Workspaces()), cobra.ShellCompDirectiveDefault
}

// A following says whether a command looks for projects that have been moved.
// With the zero value it always does.
type following int

const (
	// followUnlessNamed does not if the shell still goes by a path that is gone. That
	// is then the directory to bring back.
	followUnlessNamed following = iota + 1
	followNothing
)

// followMoves finds the history of the directories that the command is about, if
// they have been moved. Any argument may be a path, and one that is not finds nothing.
func (a *app) followMoves(e *env.Env) {
	shellDirIsGone := a.where.shellDir != "" && !paths.MayExist(a.where.shellDir)
	if a.follow == followNothing || a.follow == followUnlessNamed && shellDirIsGone {
		return
	}
	used := []string{a.where.dir}
	for _, word := range a.args {
		path := absolute(word, a.where.dir, a.where.home)
		if filepath.Dir(path) != a.where.dir || paths.MayExist(path) {
			used = append(used, path)
		}
	}
	e.Repo.Follow(repo.Search{At: used, For: used, Home: e.Home})
}
