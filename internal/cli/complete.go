package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/ui/text"
)

// momentArgs says what a command's leading arguments are. Paths follow them.
type momentArgs struct {
	// count is how many of them may name a snapshot or a session.
	count int
	// anyWhen is set if labels and times are offered as well as ids.
	anyWhen bool
}

var momentArgsOf = map[string]momentArgs{
	"restore": {count: 1, anyWhen: true},
	"show":    {count: 1, anyWhen: true},
	"ls":      {count: 1, anyWhen: true},
	"diff":    {count: 2, anyWhen: true},
	"undo":    {count: maxCompletions},
	"review":  {count: 1},
	"pin":     {count: maxCompletions, anyWhen: true},
	"unpin":   {count: maxCompletions, anyWhen: true},
	"delete":  {count: maxCompletions},
}

// maxCompletions is how many words are offered, the newest snapshots first.
const maxCompletions = 50

// addCompletions lets shells complete ids, labels and backends. Registering a
// completion fails only for a flag that does not exist.
func (a *app) addCompletions(root *cobra.Command) {
	backends := cobra.FixedCompletions([]string{"auto", "zfs", "btrfs", "reflink", "copy"}, cobra.ShellCompDirectiveNoFileComp)
	_ = root.RegisterFlagCompletionFunc("backend", backends)

	const newestFirst = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	for _, cmd := range root.Commands() {
		takes, ok := momentArgsOf[cmd.Name()]
		if !ok {
			continue
		}
		cmd.ValidArgsFunction = func(_ *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
			finishedWords := a.args[:len(a.args)-1]
			if len(args) >= takes.count || slices.Contains(finishedWords, "--") {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return a.completeMoment(prefix, takes.anyWhen), newestFirst
		}
		if cmd.Flag("step") != nil {
			_ = cmd.RegisterFlagCompletionFunc("step", func(_ *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
				return a.completeMoment(prefix, false), newestFirst
			})
		}
	}
}

func (a *app) completeMoment(prefix string, anyWhen bool) []string {
	var words []string
	offered := map[string]bool{}
	offer := func(completions []text.Completion) {
		for _, c := range completions {
			if strings.HasPrefix(c.Word, prefix) && !offered[c.Word] && len(words) < maxCompletions {
				offered[c.Word] = true
				words = append(words, cobra.CompletionWithDesc(c.Word, c.Description))
			}
		}
	}
	if anyWhen {
		offer(text.WhenCompletions())
	}
	if anyWhen && prefix != "" {
		offer(text.DayCompletions())
	}
	if id, _, hasBound := strings.Cut(prefix, ":"); anyWhen && hasBound && id != "" && !strings.ContainsAny(id, "@0123456789") {
		offer(text.BoundCompletions(id))
	}
	// A failure from here on only means that there are no snapshots to offer.
	where, err := a.place()
	if err != nil {
		return words
	}
	e, err := env.Open(env.Env{Home: where.home}, where.store, "")
	if err != nil {
		return words
	}
	snapshots, _ := e.Repo.Snapshots()
	page := a.page(e)
	for i := len(snapshots) - 1; i >= 0 && len(words) < maxCompletions; i-- {
		offer(page.SnapshotCompletions(&snapshots[i], anyWhen))
	}
	return words
}
