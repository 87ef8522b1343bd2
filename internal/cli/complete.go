package cli

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/snap"
)

// A momentKind says which words a command takes for a moment.
type momentKind uint8

const (
	// anyWhen is any id, a label or a time.
	anyWhen momentKind = iota
	sessionsOnly
	stepsOnly
	sessionsAndSteps
	pinnedOnly
	unpinnedOnly
)

// includes reports which of a snapshot's words a command takes.
func (k momentKind) includes(s *snap.Snapshot) text.SnapshotWords {
	isStep := s.Session.ID != "" && s.Trigger != snap.SessionEnd
	switch k {
	case sessionsOnly:
		return text.SnapshotWords{Session: true}
	case stepsOnly:
		return text.SnapshotWords{ID: isStep}
	case sessionsAndSteps:
		return text.SnapshotWords{Session: true, ID: isStep}
	case pinnedOnly:
		return text.SnapshotWords{Session: s.Pinned, Label: s.Pinned, ID: s.Pinned}
	case unpinnedOnly:
		return text.SnapshotWords{Session: !s.Pinned, Label: !s.Pinned, ID: !s.Pinned}
	default:
		return text.SnapshotWords{Session: true, Label: true, ID: true}
	}
}

// arguments says what a command takes: some moments, and then perhaps paths.
type arguments struct {
	moments int
	kind    momentKind
	paths   bool
}

const many = math.MaxInt

var argumentsOf = map[string]arguments{
	"restore": {moments: 1, paths: true},
	"show":    {moments: 1, paths: true},
	"ls":      {moments: 1, paths: true},
	"diff":    {moments: 2, paths: true},
	"undo":    {moments: many, kind: sessionsAndSteps, paths: true},
	"review":  {moments: 1, kind: sessionsAndSteps},
	"list":    {moments: 1, kind: sessionsOnly},
	"bisect":  {moments: 1, kind: sessionsOnly},
	"pin":     {moments: many},
	"unpin":   {moments: many, kind: pinnedOnly},
	"delete":  {moments: many, kind: unpinnedOnly},
	"log":     {paths: true},
	"blame":   {paths: true},
	"forget":  {paths: true},
	"du":      {paths: true},
}

// maxCompletions is how many words are offered, the newest snapshots first.
const maxCompletions = 50

// addCompletions lets shells complete ids, labels, deleted paths and backends.
// Registering a completion fails only for a flag that does not exist.
func (a *app) addCompletions(root *cobra.Command) {
	backends := cobra.FixedCompletions([]string{"auto", "zfs", "btrfs", "reflink", "copy"}, cobra.ShellCompDirectiveNoFileComp)
	_ = root.RegisterFlagCompletionFunc("backend", backends)

	const newestFirst = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	for _, cmd := range root.Commands() {
		takes, ok := argumentsOf[cmd.Name()]
		if !ok {
			continue
		}
		cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
			finishedWords := a.args[:len(a.args)-1]
			switch {
			case len(args) < takes.moments && !slices.Contains(finishedWords, "--"):
				return a.completeMoment(cmd.Context(), prefix, takes.kind), newestFirst
			case takes.paths:
				return a.completePath(cmd.Context(), prefix)
			default:
				return nil, cobra.ShellCompDirectiveDefault
			}
		}
		if cmd.Flag("step") != nil {
			_ = cmd.RegisterFlagCompletionFunc("step", func(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
				return a.completeMoment(cmd.Context(), prefix, stepsOnly), newestFirst
			})
		}
	}
}

func (a *app) completeMoment(ctx context.Context, prefix string, kind momentKind) []string {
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
	if kind == anyWhen || kind == pinnedOnly {
		offer(text.WhenCompletions())
	}
	if kind == anyWhen && prefix != "" {
		offer(text.DayCompletions())
	}
	if id, _, hasBound := strings.Cut(prefix, ":"); kind == anyWhen && hasBound && id != "" && !strings.ContainsAny(id, "@0123456789") {
		offer(text.BoundCompletions(id))
	}
	h := a.historyForCompletion(ctx)
	if h == nil {
		return words
	}
	defer h.Close()
	page := a.page(h.Env)
	for i := len(h.Snapshots) - 1; i >= 0 && len(words) < maxCompletions; i-- {
		offer(page.SnapshotCompletions(&h.Snapshots[i], kind.includes(&h.Snapshots[i])))
	}
	return words
}

// historyForCompletion changes and prints nothing. It returns nil on any failure, which
// only means that there are no snapshots to offer.
func (a *app) historyForCompletion(ctx context.Context) *history.History {
	var err error
	a.where, err = a.place()
	if err != nil {
		return nil
	}
	e, err := env.Open(env.Env{Home: a.where.home}, a.where.store, "")
	if err != nil {
		return nil
	}
	e.Warn = func(error) {}
	h, err := history.OpenReadOnly(ctx, e)
	if err != nil {
		return nil
	}
	return h
}
