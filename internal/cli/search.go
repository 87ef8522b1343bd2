package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/search"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/ui/jsonout"
	"github.com/snapguard/snapguard/internal/ui/text"
)

func newFind(a *app) *cobra.Command {
	var deleted, all bool
	cmd := &cobra.Command{
		Use:     "find [PATTERN]",
		Short:   "Find files by name in all history, deleted ones first",
		GroupID: groupLook,
		Long: `List the paths, in any snapshot of any root, whose name has PATTERN in it or fits it
as a glob, in any letter case. Each has the id of the last snapshot that holds it.
A PATTERN with a slash also says what comes before the name. The JSON holds every match.

Exit status: 0 done, 1 failed, 2 wrong usage, 3 some stored data is damaged.`,
		Example: `  snapguard find invoice
  snapguard find 'migrations/*.sql'
  snapguard find --deleted            all that is no longer on disk`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 {
				return errors.New("give one pattern, and put a glob in quotes, as in: snapguard find '*.sql'")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.runLooking(func(ctx context.Context, args []string) error {
			return a.find(ctx, strings.Join(args, ""), deleted, all)
		}),
	}
	cmd.Flags().BoolVar(&deleted, "deleted", false, "list only what is no longer on disk")
	cmd.Flags().BoolVarP(&all, "all", "a", false, "list every match, not just a screenful")
	return cmd
}

func (a *app) find(ctx context.Context, typed string, deleted, all bool) error {
	h, err := a.history(ctx, lenient)
	if err != nil {
		return err
	}
	defer h.Close()
	req := search.FindRequest{OnlyDeleted: deleted, Location: a.locate(h)}
	req.Pattern, err = namePattern(typed, req.Location.Dir, h.Env.Home)
	if err != nil {
		return err
	}
	stop := a.bar(text.SearchingSnapshots)
	found, err := search.Find(ctx, h, req)
	h.Close() // Before printing, since a pager may keep us waiting.
	stop()
	if err != nil {
		return err
	}
	if a.json {
		return a.endSearch(jsonout.Find(a.stdout, found), found.Unsearched)
	}
	return a.endSearch(a.answer(a.page(h.Env).Find(found, text.FindQuery{Pattern: typed, Deleted: deleted, All: all})), found.Unsearched)
}

func namePattern(typed, dir, home string) (search.NamePattern, error) {
	whole := typed
	if strings.HasPrefix(typed, "~/") || strings.HasPrefix(typed, "../") {
		whole = absolute(typed, dir, home)
	}
	pattern, err := search.ParseNamePattern(whole)
	if err != nil {
		return pattern, usage(fmt.Errorf("the pattern %s %w", textfmt.Quote(typed), err))
	}
	return pattern, nil
}

// endSearch gives the status of a search whose answer has been printed, with the given error.
func (a *app) endSearch(printErr error, unsearched *search.Unsearched) error {
	if printErr != nil || len(unsearched.Damaged) == 0 {
		return printErr
	}
	a.warn(a.page(a.env).DamageInSearch(unsearched.Damaged))
	return exitPartial
}

// withSimilarNames adds, to the error for a path that history does not know, the paths
// that have its name in theirs.
func (a *app) withSimilarNames(ctx context.Context, h *history.History, scope history.Scope, err error) error {
	_, neverSeen := errors.AsType[*history.NeverSeenError](err)
	_, noSnapshot := errors.AsType[*history.NoSnapshotError](err)
	if !neverSeen && !noSnapshot {
		return err
	}
	name := filepath.Base(scope.Paths[0])
	pattern, parseErr := search.ParseNamePattern(name)
	if parseErr != nil {
		pattern = search.NamePart(name)
	}
	defer a.bar(text.SearchingSnapshots)()
	found, findErr := search.Find(ctx, h, search.FindRequest{Pattern: pattern, Location: scope.Location})
	if findErr != nil {
		return err // The suggestion is only a help.
	}
	return a.page(h.Env).WithSimilarNames(err, name, found)
}

type grepOptions struct{ gone, ignoreCase, all, secrets bool }

func newGrep(a *app) *cobra.Command {
	var o grepOptions
	cmd := &cobra.Command{
		Use:     "grep REGEXP [-- PATH...]",
		Short:   "Find lines in every version of the workspace's files",
		GroupID: groupLook,
		Long: `Search every version of the text files in the workspace, or in each PATH. Each distinct
line of a path is listed once, with the last snapshot that has it. Lines that are gone from
the file on disk come first. REGEXP is as for grep -E. The JSON holds every match.

Exit status: 0 done, 1 failed, 2 wrong usage, 3 some stored data is damaged.`,
		Example: `  snapguard grep --gone 'func retry'
  snapguard grep -i 'todo|fixme' -- src
  snapguard grep -- --force            a REGEXP that begins with a dash`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("say what to look for, as in: snapguard grep 'func retry'")
			}
			return nil
		},
		ValidArgsFunction: func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return a.completePath(cmd.Context(), prefix)
		},
		RunE: a.runLooking(func(ctx context.Context, args []string) error { return a.grep(ctx, args[0], args[1:], o) }),
	}
	flags := cmd.Flags()
	flags.BoolVar(&o.gone, "gone", false, "list only the lines that are gone from their files")
	flags.BoolVarP(&o.ignoreCase, "ignore-case", "i", false, "match in any letter case")
	flags.BoolVarP(&o.all, "all", "a", false, "list every match, not just a screenful")
	flags.BoolVar(&o.secrets, "secrets", false, "show the lines of secrets too")
	return cmd
}

func (a *app) grep(ctx context.Context, typed string, typedPaths []string, o grepOptions) error {
	pattern, err := search.ParseLinePattern(typed, o.ignoreCase)
	if err != nil {
		return usage(fmt.Errorf("%w\n  To look for that very text, give: %s", err, textfmt.Shell(regexp.QuoteMeta(typed))))
	}
	h, err := a.history(ctx, lenient)
	if err != nil {
		return err
	}
	defer h.Close()
	req := search.GrepRequest{Pattern: pattern, OnlyGone: o.gone, Secrets: o.secrets}
	req.Scope, err = a.scope(h, typedPaths...)
	if err != nil {
		return err
	}
	if !o.all && !a.json {
		req.Limit = a.page(h.Env).MostRows()
	}
	stop := a.bar(text.SearchingSnapshots)
	found, err := search.Grep(ctx, h, req)
	h.Close() // Before printing, since a pager may keep us waiting.
	stop()
	if err != nil {
		return err
	}
	defer found.Close()
	if len(found.Unchecked) > 0 {
		a.warn(a.page(h.Env).UncheckedFiles(found.Unchecked))
	}
	if a.json {
		return a.endSearch(jsonout.Grep(a.stdout, found), found.Unsearched)
	}
	if o.all && found.Total > 0 {
		return a.endSearch(a.page(h.Env).GrepAll(a.forPeople(), found, req), found.Unsearched)
	}
	return a.endSearch(a.answer(a.page(h.Env).Grep(found, req)), found.Unsearched)
}
