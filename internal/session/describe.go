package session

import (
	"context"
	"slices"

	"github.com/snapguard/snapguard/internal/allclear"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/revert"
	"github.com/snapguard/snapguard/internal/risks"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/snap"
)

// Describe flags a comparison's changes, whoever made them, and readies them to be shown.
func Describe(ctx context.Context, e *env.Env, c *history.Comparison) *report.Changes {
	return describe(ctx, e, c, revert.Split{Own: c.Changes}, nil, nil)
}

// DescribeWork is Describe for a session or one of its steps. What other sessions
// and undos changed meanwhile is set apart.
func DescribeWork(ctx context.Context, h *history.History, session *history.Session, c *history.Comparison) (*report.Changes, error) {
	wanted := c.Named
	if len(wanted) == 0 {
		wanted = paths.Outermost(c.Roots)
	}
	ledger, err := revert.OpenLedger(ctx, h, session, c.Span, wanted)
	if err != nil {
		return nil, err
	}
	return describe(ctx, h.Env, c, ledger.Split(c.Span, c.Changes), h.OtherProjects(c.Span), nil), nil
}

func describe(ctx context.Context, e *env.Env, c *history.Comparison, split revert.Split, otherProjects []string, cache *risks.Cache) *report.Changes {
	own := snap.Diff{Changes: split.Own, Gaps: c.Gaps}
	changes := &report.Changes{
		Diff: own, Roots: history.Places(c.From, c.Roots), Named: c.Named, Workspace: c.Workspace, Home: e.Home, State: e.AppState,
		MovedTo: c.UnsavedMoves(), Known: allclear.Beyond(e, c),
	}
	changes.Gaps = slices.Concat(c.Gaps, changes.Known.SavedLate)
	own.Unsaved = slices.DeleteFunc(slices.Clone(changes.Known.Unsaved), func(change snap.Change) bool { return changes.MovedTo[change.Path] != "" })
	changes.Flags = risks.Check(ctx, risks.Input{
		Diff: own, Before: c.Before, After: c.After, Workspace: c.Workspace, Home: e.Home, Config: e.Config.Path,
		Shared: split.Shared, OtherProjects: otherProjects, Cache: cache,
	}, e.Agents)
	for _, other := range split.Others {
		at := slices.IndexFunc(changes.Others, func(o report.Others) bool { return o.Session == other.Session })
		if at < 0 {
			at = len(changes.Others)
			changes.Others = append(changes.Others, report.Others{Session: other.Session})
		}
		changes.Others[at].Changes = append(changes.Others[at].Changes, other.Change)
	}
	return changes
}

// A Steps tells what a session and each of its steps changed in the workspace. It
// works out whose the changes are just once. It can be used while its History is open.
type Steps struct {
	history *history.History
	session *history.Session
	ledger  *revert.Ledger
	cache   risks.Cache
}

// StepsOf returns the Steps of a session. It reads nothing yet.
func StepsOf(h *history.History, session *history.Session) *Steps {
	return &Steps{history: h, session: session}
}

// Describe is DescribeWork for the session's span or a step's, in the workspace alone.
func (s *Steps) Describe(ctx context.Context, span history.Span) (*report.Changes, error) {
	c, split, err := s.split(ctx, span)
	if err != nil {
		return nil, err
	}
	return describe(ctx, s.history.Env, c, split, nil, &s.cache), nil
}

func (s *Steps) split(ctx context.Context, span history.Span) (*history.Comparison, revert.Split, error) {
	c, err := s.history.CompareWorkspace(ctx, span)
	if err != nil || len(c.Changes) == 0 {
		return c, revert.Split{}, err
	}
	wanted := []string{s.session.Workspace}
	if s.ledger == nil {
		s.ledger, err = revert.OpenLedger(ctx, s.history, s.session, s.session.Span, wanted)
	}
	ledger := s.ledger
	if err != nil { // A snapshot that cannot be read spoils only the steps beside it.
		ledger, err = revert.OpenLedger(ctx, s.history, s.session, span, wanted)
	}
	if err != nil {
		return nil, revert.Split{}, err
	}
	return c, ledger.Split(span, c.Changes), nil
}
