package cli

// What people type by mistake gets the command that they meant.

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/search"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/snap"
)

// otherAgents have no hook, and can be wrapped all the same. Other programs get no such
// advice, since `snapguard rm FILE` must not lead to `snapguard wrap rm FILE`.
var otherAgents = []string{"aider", "amp", "cline", "crush", "cursor-agent", "droid", "goose", "kiro-cli"}

// explainUnknownCommand returns nil if it can do no better than the nearest name.
func (a *app) explainUnknownCommand(root *cobra.Command) error {
	flags := root.PersistentFlags()
	flags.SetInterspersed(false)
	if flags.Parse(a.args) != nil || flags.NArg() == 0 {
		return nil //nolint:nilerr // The bad flag is the first mistake, and has been reported.
	}
	words, page := flags.Args(), a.pageWithoutStore()
	if slices.Contains(agents.Names(), words[0]) || slices.Contains(otherAgents, words[0]) {
		return page.AgentIsNoCommand(words)
	}
	return page.OtherWordForCommand(words[0])
}

// setupTakesNoArguments names the flag, since other commands have uninstall as a word.
func setupTakesNoArguments(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return errors.New("setup takes no arguments. To turn protection off, give it --remove")
	}
	return nil
}

// withPathHint is for a path that was typed where a WHEN or an id belongs. Of the
// words, the first moments were taken for those.
func (a *app) withPathHint(ctx context.Context, err error, command text.PathCommand, words []string, moments int) error {
	if err == nil || a.env == nil {
		return err
	}
	_, noSuchID := errors.AsType[*history.NoIDError](err)
	if !noSuchID && a.explain(err).Code != text.Usage {
		return err
	}
	h, openErr := history.OpenReadOnly(ctx, a.env)
	if openErr != nil {
		return err // The hint is only a help.
	}
	defer h.Close()
	var meant text.MeantPaths
	for i, word := range words {
		switch {
		case word == "":
		case a.isMoment(h, word):
			meant.Moments = append(meant.Moments, word)
		case i >= moments && len(meant.Paths) == 0:
			return err
		case i >= moments || a.isPath(ctx, h, word):
			meant.Paths = append(meant.Paths, word)
		}
	}
	if len(meant.Paths) == 0 {
		return err
	}
	scope, scopeErr := a.scope(h)
	meant.HasSession = scopeErr == nil && h.LastSession(scope) != nil
	if scopeErr == nil && len(meant.Paths) == 1 {
		meant.LastHeld = a.lastHeldIfLacking(ctx, h, scope, meant)
	}
	return a.page(a.env).MeantAPath(err, command, meant)
}

// lastHeldIfLacking returns the last snapshot that has the path, unless the start of the
// last session has it or, with no session, the newest snapshot.
func (a *app) lastHeldIfLacking(ctx context.Context, h *history.History, scope history.Scope, meant text.MeantPaths) (last snap.ID) {
	path := absolute(meant.Paths[0], a.where.dir, h.Env.Home)
	usual := snap.When{Kind: snap.AtLatest}
	if meant.HasSession {
		usual.Kind = snap.AtStart
	}
	if moment, err := h.Resolve(scope, history.When{When: usual}); err == nil {
		if entry, err := h.Reader.Entry(moment.Snapshot, path); err == nil && entry.Present() {
			return ""
		}
	}
	// The walk ends at the path itself. After an error there is no better hint.
	_, _ = search.Walk(ctx, h, []string{path}, func(_ string, versions []search.Version) error {
		if held := search.LastHeld(versions); held != nil {
			last = held.Last.ID
		}
		return fs.SkipDir
	})
	return last
}

// isMoment reports whether a word is a time, or names what the store holds.
func (a *app) isMoment(h *history.History, word string) bool {
	if first, last, isRange := strings.Cut(word, ".."); isRange {
		return a.isMoment(h, first) && a.isMoment(h, last)
	}
	when, err := snap.ParseWhen(word, h.Env.Now())
	if err == nil && when.Kind == snap.ByID {
		_, _, err = h.ByID(when.Text)
	}
	return err == nil
}

// isPath reports whether a word names something on disk or in a snapshot.
func (a *app) isPath(ctx context.Context, h *history.History, word string) bool {
	path := absolute(word, a.where.dir, h.Env.Home)
	if _, err := os.Lstat(path); err == nil {
		return true
	}
	found := errors.New("found")
	_, err := search.Walk(ctx, h, []string{path}, func(string, []search.Version) error { return found })
	return errors.Is(err, found)
}
