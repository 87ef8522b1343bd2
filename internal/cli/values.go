package cli

// Operations take values. These functions make them from what the user typed.

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/snap"
)

// locate finds the current directory and its workspace in an open history.
func (a *app) locate(h *history.History) history.Location {
	return h.Locate(a.where.dir, a.where.shellDir, h.Env.Home)
}

// location is locate for a command that opens no history.
func (a *app) location(e *env.Env) (history.Location, error) {
	return history.Locate(e, a.where.dir, a.where.shellDir)
}

// scope returns what some paths stand for or, with none, the workspace.
func (a *app) scope(h *history.History, typed ...string) (history.Scope, error) {
	at := a.locate(h)
	home := filepath.Clean(os.Getenv("HOME"))
	names := make([]history.Name, len(typed))
	for i, word := range typed {
		if word == "" {
			return history.Scope{}, usage(errors.New("a path cannot be empty; use . for the current directory"))
		}
		path := absolute(word, at.Dir, "")
		// A trailing slash asks for the directory that a symlink leads to.
		follow := strings.HasSuffix(word, "/") || filepath.Base(word) == "." || path == home
		names[i] = history.Name{Path: path, Follow: follow}
	}
	return h.ScopeOf(at, names), nil
}

func parseWhen(e *env.Env, typed string) (history.When, error) {
	when, err := snap.ParseWhen(typed, e.Now())
	if err != nil {
		return history.When{}, usage(err)
	}
	return history.When{When: when, Typed: typed}, nil
}

// parseOptionalWhen returns nil if nothing was typed.
func parseOptionalWhen(e *env.Env, typed string) (*history.When, error) {
	if typed == "" {
		return nil, nil
	}
	when, err := parseWhen(e, typed)
	return &when, err
}

// namedSnapshots reads the arguments of pin, unpin and delete.
func (a *app) namedSnapshots(e *env.Env, typed []string) (history.Location, []history.When, error) {
	at, err := a.location(e)
	if err != nil {
		return at, nil, err
	}
	whens := make([]history.When, len(typed))
	for i, word := range typed {
		whens[i], err = parseWhen(e, word)
		if err != nil {
			return at, nil, err
		}
	}
	return at, whens, nil
}

// parseID returns the prefix of a session's or a step's id, or "" if nothing was typed.
func (a *app) parseID(e *env.Env, typed string) (string, error) {
	if typed == "" {
		return "", nil
	}
	when, err := snap.ParseWhen(typed, e.Now())
	if err != nil || when.Kind != snap.ByID || when.Bound != 0 {
		return "", a.page(e).NotAnID(typed)
	}
	return when.Text, nil
}

// findWork returns the session or step that an id names or, with none, the scope's last session.
func (a *app) findWork(h *history.History, scope history.Scope, typedID string) (history.Work, error) {
	prefix, err := a.parseID(h.Env, typedID)
	if err != nil {
		return history.Work{}, err
	}
	return h.FindWork(scope, prefix)
}
