package cli

import (
	"bytes"
	"context"
	"strings"
	"unicode"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/revert"
	"github.com/snapguard/snapguard/internal/risks"
	"github.com/snapguard/snapguard/internal/search"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/internal/ui/review"
)

// mostLinesInReview is how many of grep's matches the screen holds.
const mostLinesInReview = 10000

// pastReader answers review's questions about history. It holds the store's lock only while it reads.
func (a *app) pastReader(e *env.Env, workspace string) func(context.Context, review.Query) (review.Page, error) {
	at := history.Location{Dir: workspace, Workspace: workspace}
	return func(ctx context.Context, query review.Query) (review.Page, error) {
		h, err := history.OpenReadOnly(ctx, e)
		if err != nil {
			return review.Page{}, a.explain(err)
		}
		defer h.Close()
		var page review.Page
		switch query.Kind {
		case review.FindNames:
			page, err = a.namesInReview(ctx, h, at, query.Text)
		case review.FindLines:
			page, err = a.linesInReview(ctx, h, at, query)
		case review.OpenPlace:
			page, err = a.placeInReview(h, query)
		}
		if err != nil {
			return page, a.explain(err)
		}
		return page, nil
	}
}

func (a *app) namesInReview(ctx context.Context, h *history.History, at history.Location, typed string) (review.Page, error) {
	pattern, err := namePattern(typed, at.Dir, h.Env.Home)
	if err != nil {
		return review.Page{}, err
	}
	found, err := search.Find(ctx, h, search.FindRequest{Pattern: pattern, Location: at})
	if err != nil {
		return review.Page{}, err
	}
	return a.page(h.Env).NamesInReview(found, typed), nil
}

// linesInReview ignores letter case, unless the pattern has a capital.
func (a *app) linesInReview(ctx context.Context, h *history.History, at history.Location, query review.Query) (review.Page, error) {
	pattern, err := search.ParseLinePattern(query.Text, !strings.ContainsFunc(query.Text, unicode.IsUpper))
	if err != nil {
		return review.Page{}, err
	}
	found, err := search.Grep(ctx, h, search.GrepRequest{Pattern: pattern, Scope: at.Scope(), Secrets: query.Secrets, Limit: mostLinesInReview})
	if err != nil {
		return review.Page{}, err
	}
	return a.page(h.Env).LinesInReview(found, query.Text, at.Workspace), nil
}

func (a *app) placeInReview(h *history.History, query review.Query) (review.Page, error) {
	page, path := a.page(h.Env), query.Place.Path
	s := h.Snapshot(query.Place.Snapshot)
	if s == nil {
		return review.Page{}, &repo.DroppedError{Snapshot: query.Place.Snapshot}
	}
	listed, err := search.List(h, s, path)
	switch {
	case err != nil:
		return review.Page{}, err
	case listed.Self.IsDir():
		return page.DirectoryInReview(listed), nil
	case !query.Secrets && search.SecretNames(h).Has(path):
		return page.UnshownInReview(listed, true), nil
	case listed.Self.Size == 0 || listed.Self.Size > report.MaxPatchFile:
		return page.UnshownInReview(listed, false), nil
	}
	view, err := h.Reader.View(s, path)
	if err != nil {
		return review.Page{}, err
	}
	cursor := view.Cursor()
	defer cursor.Close()
	content, err := cursor.ReadFile(path, report.MaxPatchFile)
	if err != nil {
		return review.Page{}, err
	}
	if isKey := !query.Secrets && risks.HoldsKey(content); isKey || bytes.IndexByte(content, 0) >= 0 {
		return page.UnshownInReview(listed, isKey), nil
	}
	return page.FileInReview(s, query.Place, content), nil
}

// bringBack restores what the user picked from a page of history, as restore would.
func (a *app) bringBack(ctx context.Context, place review.Place, o *reviewOptions) error {
	return a.takeBack(ctx, &o.consent, func(h *history.History) (*revert.Plan, error) {
		req := revert.RestoreRequest{Options: revert.Options{Force: o.Force, Touch: o.Touch}}
		return a.planRestore(ctx, h, req, string(place.Snapshot), []string{place.Path})
	})
}
