package cli

import (
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/ui/term"
)

// moments says, by command, how many leading arguments name a snapshot or a
// session, and whether any WHEN will do. Paths follow them.
var moments = map[string]struct {
	count int
	when  bool
}{
	"restore": {1, true}, "show": {1, true}, "diff": {2, true}, "undo": {1, false}, "review": {1, false},
	"pin": {maxCompletions, true}, "unpin": {maxCompletions, true}, "delete": {maxCompletions, false},
}

// maxCompletions is how many snapshots are offered, the newest first.
const maxCompletions = 50

// addCompletions lets shells complete ids, labels and backends.
func (a *app) addCompletions(root *cobra.Command) {
	backends := cobra.FixedCompletions([]string{"auto", "zfs", "btrfs", "reflink", "copy"}, cobra.ShellCompDirectiveNoFileComp)
	_ = root.RegisterFlagCompletionFunc("backend", backends) // It fails only for a flag that does not exist.
	for _, cmd := range root.Commands() {
		takes, ok := moments[cmd.Name()]
		if !ok {
			continue
		}
		cmd.ValidArgsFunction = func(_ *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
			if len(args) >= takes.count || slices.Contains(a.args[:len(a.args)-1], "--") {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return a.completeMoment(prefix, takes.when)
		}
		if cmd.Flag("step") != nil {
			_ = cmd.RegisterFlagCompletionFunc("step", func(_ *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
				return a.completeMoment(prefix, false)
			})
		}
	}
}

func (a *app) completeMoment(prefix string, when bool) (words []string, _ cobra.ShellCompDirective) {
	const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	seen := map[string]bool{}
	offer := func(word, description string) {
		if strings.HasPrefix(word, prefix) && !seen[word] && len(words) < maxCompletions {
			seen[word], words = true, append(words, cobra.CompletionWithDesc(word, description))
		}
	}
	if when {
		offer("start", "of the last session")
		offer("end", "of the last session")
		offer("5m-ago", "or any other time")
	}
	opts, err := a.place()
	if err != nil {
		return words, directive
	}
	opts.Warn = nil
	g, err := guard.Open(opts)
	if err != nil {
		return words, directive
	}
	snapshots, _ := g.Snapshots() // With none, there are none to offer.
	for _, s := range slices.Backward(snapshots) {
		if len(words) == maxCompletions {
			break
		}
		where := term.Path(s.Roots[0].Path, g.Home) + ", " + term.Moment(s.Time, g.Now())
		if s.Session.ID != "" {
			offer(string(s.Session.ID), "session in "+where)
		}
		if when && isWord(s.Label) {
			offer("@"+s.Label, where)
		}
		offer(string(s.ID), string(s.Trigger)+" of "+where)
	}
	return words, directive
}

// isWord reports whether a label is safe to hand to any shell's completion.
func isWord(label string) bool {
	return label != "" && !strings.ContainsFunc(label, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.", r)
	})
}
